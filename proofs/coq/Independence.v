(** The two families of weights that probes produce are linearly independent:
    z / (z + n) as a function of n, and e^(st) / (e^(st) + 2) as one of s. *)

From ExactAttn Require Export Algebra.

(** The coefficients [a] add up to zero at each value of [t].  Saying it with
    an arbitrary test function [phi] lets values repeat, so no list has to be
    grouped or sorted first. *)
Definition cancels {A} (l : list A) (a t : A -> R) : Prop :=
  forall phi : R -> R, Sum l (fun k => a k * phi (t k)) = 0.

(** * Limits *)

Lemma limit_const x : Un_cv (fun _ => x) x.
Proof. intros eps Heps. exists 0%nat. intros. now rewrite R_dist_eq. Qed.

Lemma limit_Sum {A} (l : list A) a f lim : (forall k, In k l -> Un_cv (f k) (lim k)) ->
  Un_cv (fun n => Sum l (fun k => a k * f k n)) (Sum l (fun k => a k * lim k)).
Proof.
  induction l as [|k l IH]; simpl; intros H; [apply limit_const|].
  apply CV_plus; [apply CV_mult|]; auto using limit_const.
Qed.

Lemma limit_unique f x y : Un_cv f x -> (forall n, f n = y) -> x = y.
Proof.
  intros Hx Hy. apply (UL_sequence f); [exact Hx|].
  intros eps Heps. exists 0%nat. intros. now rewrite Hy, R_dist_eq.
Qed.

(** Every limit needed here is of a sequence that is O(1/n). *)
Lemma limit_decay f M : (forall n, 0 <= f n /\ f n * INR (S n) <= M) -> Un_cv f 0.
Proof.
  intros H eps Heps. exists (Z.to_nat (up (M / eps))). intros n Hn.
  assert (large : M / eps < INR (S n)).
  { apply (Rlt_le_trans _ _ _ (proj1 (archimed _))). rewrite INR_IZR_INZ. apply IZR_le. lia. }
  apply (Rmult_lt_compat_r eps) in large; [|exact Heps].
  replace (M / eps * eps) with M in large by (field; lra).
  destruct (H n). pose proof (pos_INR (S n)).
  unfold R_dist. rewrite Rminus_0_r, Rabs_pos_eq by assumption. nra.
Qed.

(** * Many copies *)

(** Multiplying by z_0 + n turns a relation among the fractions into a constant
    plus a relation among one fraction fewer.  Large n shows the constant is 0. *)
Lemma fractions_independent {A} (z : A -> R) l : (forall k, 0 < z k) ->
  forall a, (forall n, Sum l (fun k => a k / (z k + INR (S n))) = 0) -> cancels l a z.
Proof.
  intros Hz. induction l as [|k0 l IH]; intros a H phi; [reflexivity|].
  assert (pos : forall k n, 0 < z k + INR (S n)).
  { intros k n. pose proof (Hz k). pose proof (pos_INR (S n)). lra. }
  set (b k := a k * (z k0 - z k)).
  assert (shorter : forall n, Sum l (fun k => b k * / (z k + INR (S n))) = - (a k0 + Sum l a)).
  { intros n. specialize (H n). cbn [Sum] in H. pose proof (pos k0 n).
    rewrite (Sum_linear l (z k0 + INR (S n)) (fun k => a k / (z k + INR (S n))) (-1) a).
    - apply Rplus_opp_r_uniq in H. rewrite H. field. lra.
    - intros k _. pose proof (pos k n). unfold b. field. lra. }
  assert (constant : Sum l (fun k => b k * 0) = - (a k0 + Sum l a)).
  { refine (limit_unique _ _ _ (limit_Sum l b _ (fun _ => 0) _) shorter).
    intros k _. apply (limit_decay _ 1). intros n.
    pose proof (Hz k). pose proof (Rinv_0_lt_compat _ (pos k n)).
    pose proof (Rinv_l _ (Rgt_not_eq _ _ (pos k n))). split; nra. }
  rewrite Sum_zero in constant by (intros; ring). rewrite <- constant in shorter.
  (* The divided difference of phi is the test function for the shorter relation. *)
  set (psi y := (phi y - phi (z k0)) / (z k0 - y)).
  cbn [Sum]. rewrite (Sum_linear l (phi (z k0)) a 1 (fun k => b k * psi (z k))).
  - rewrite (IH b shorter psi). nra.
  - intros k _. unfold b, psi. destruct (Req_dec (z k) (z k0)) as [->|]; [ring | field; lra].
Qed.

Lemma copies_independent {A} (l : list A) a t :
  (forall n, Sum l (fun k => a k * (exp (t k) / (exp (t k) + INR (S n)))) = 0) -> cancels l a t.
Proof.
  intros H phi.
  assert (C : cancels l (fun k => a k * exp (t k)) (fun k => exp (t k))).
  { apply fractions_independent; [intros; apply exp_pos|].
    intros n. rewrite <- (H n). apply Sum_ext. intros. unfold Rdiv. ring. }
  rewrite <- (C (fun z => phi (ln z) / z)). apply Sum_ext. intros k _.
  rewrite ln_exp. field. apply Rgt_not_eq, exp_pos.
Qed.

(** * Three tokens *)

(** On x >= 0, [K x] is e^(-x) to within a constant factor. *)
Definition decays (K : R -> R) : Prop := forall x, 0 <= x -> 1 <= K x * exp x <= 9.

Lemma decays_pos K x : decays K -> 0 <= x -> 0 < K x.
Proof. intros HK Hx. specialize (HK x Hx). pose proof (exp_pos x). nra. Qed.

Lemma faster_decay K r r' : decays K -> 0 <= r < r' ->
  Un_cv (fun n => K (INR (S n) * r') / K (INR (S n) * r)) 0.
Proof.
  intros HK Hr. apply (limit_decay _ (9 / (r' - r))). intros n.
  pose proof (pos_INR (S n)) as Hs. set (s := INR (S n)) in *.
  assert (Hx : 0 <= s * r) by nra. assert (Hx' : 0 <= s * r') by nra.
  pose proof (decays_pos K _ HK Hx). pose proof (decays_pos K _ HK Hx').
  set (q := K (s * r') / K (s * r)). assert (0 < q) by now apply Rdiv_lt_0_compat.
  split; [lra|].
  assert (ratio : q * exp (s * (r' - r)) * (K (s * r) * exp (s * r)) = K (s * r') * exp (s * r')).
  { replace (exp (s * r')) with (exp (s * (r' - r) + s * r)) by (f_equal; ring).
    rewrite exp_plus. unfold q. field. lra. }
  assert (q * exp (s * (r' - r)) <= 9) by (pose proof (HK _ Hx); pose proof (HK _ Hx'); nra).
  pose proof (exp_ineq1_le (s * (r' - r))).
  apply (Rmult_le_reg_r (r' - r)); [lra|].
  replace (9 / (r' - r) * (r' - r)) with 9 by (field; lra). nra.
Qed.

Lemma least {A} (r : A -> R) l : l = [] \/ exists k0, In k0 l /\ forall k, In k l -> r k0 <= r k.
Proof.
  induction l as [|x l [->|(y & Hy & min)]]; [now left | right | right].
  - exists x. split; [now left|]. intros k [->|[]]. lra.
  - destruct (Rle_dec (r x) (r y)); [exists x | exists y]; (split; [simpl; auto|]);
      intros k [->|Hk%min]; lra.
Qed.

(** The slowest terms outlast the rest, so they cancel among themselves. *)
Lemma decays_independent {A} K (a r : A -> R) l : decays K -> (forall k, 0 <= r k) ->
  (forall n, Sum l (fun k => a k * K (INR (S n) * r k)) = 0) -> cancels l a r.
Proof.
  intros HK Hr. induction l as [l IH] using removal_ind. intros H.
  destruct (least r l) as [->|(k0 & Hk0 & min)]; [now intro|].
  set (slowest k := eqb (r k) (r k0)).
  assert (pos : forall n, K (INR (S n) * r k0) <> 0).
  { intros n. apply Rgt_not_eq, decays_pos, Rmult_le_pos; auto using pos_INR. }
  assert (class : Sum l (fun k => a k * if slowest k then 1 else 0) = 0).
  { eapply limit_unique.
    - apply (limit_Sum l a (fun k n => K (INR (S n) * r k) / K (INR (S n) * r k0))).
      intros k Hk%min. unfold slowest. destruct (eqb_spec (r k) (r k0)) as [->|].
      + intros eps Heps. exists 0%nat. intros. unfold Rdiv. now rewrite Rinv_r, R_dist_eq.
      + apply faster_decay; [exact HK|]. pose proof (Hr k0). lra.
    - intros n. rewrite <- (Rmult_0_r (/ K (INR (S n) * r k0))), <- (H n), <- Sum_scale.
      apply Sum_ext. intros. now field. }
  assert (remove : forall phi : R -> R,
    Sum (filter (fun k => negb (slowest k)) l) (fun k => a k * phi (r k))
    = Sum l (fun k => a k * phi (r k))).
  { intros phi. rewrite Sum_filter.
    rewrite (Sum_linear l 1 (fun k => a k * phi (r k))
                        (- phi (r k0)) (fun k => a k * if slowest k then 1 else 0)), class; [ring|].
    intros k _. unfold slowest. destruct (eqb_spec (r k) (r k0)) as [->|]; simpl; ring. }
  intros phi. rewrite <- remove. apply (IH slowest k0 Hk0).
  - unfold slowest. now destruct (eqb_spec (r k0) (r k0)).
  - intros n. now rewrite (remove (fun y => K (INR (S n) * y))).
Qed.

(** A constant is one more term, of rate 0. *)
Lemma decays_independent_of_constant {A} K (a r : A -> R) l C : decays K -> (forall k, 0 <= r k) ->
  (forall n, Sum l (fun k => a k * K (INR (S n) * r k)) = C) ->
  forall phi, phi 0 = 0 -> Sum l (fun k => a k * phi (r k)) = 0.
Proof.
  intros HK Hr H phi Hphi.
  set (a' o := match o with Some k => a k | None => - C / K 0 end).
  set (r' o := match o with Some k => r k | None => 0 end).
  assert (all : cancels (None :: map Some l) a' r').
  { apply (decays_independent K); [exact HK | intros [k|]; simpl; auto; lra |].
    intros n. cbn [Sum]. rewrite Sum_map. cbn [a' r']. rewrite H, Rmult_0_r.
    field. apply Rgt_not_eq, decays_pos; [exact HK | lra]. }
  specialize (all phi). simpl in all. rewrite Sum_map, Hphi in all. simpl in all. lra.
Qed.

(** The weight of the first of three tokens.  Unlike the sigmoid's, its even
    part is not constant, and that is why three tokens tell t from -t. *)
Definition weight (x : R) : R := exp x / (exp x + 2).
Definition even_gap (x : R) : R := 3 * (1 - (weight x + weight (- x))).
Definition odd_gap (x : R) : R := 1 - (weight x - weight (- x)).

Lemma gaps_decay : decays even_gap /\ decays odd_gap.
Proof.
  assert (between : forall y q r, 1 <= y -> let D := (y + 2) * (2 * y + 1) in
                    r = q / D -> D <= q <= 9 * D -> 1 <= r <= 9).
  { intros y q r Hy D -> Hq. assert (0 < D) by (unfold D; nra).
    assert (q / D * D = q) by (field; lra). split; nra. }
  split; intros x Hx; unfold even_gap, odd_gap, weight; rewrite exp_Ropp;
    pose proof (exp_ineq1_le x); set (y := exp x) in *.
  - apply (between y (9 * y * y)); [lra | field; lra | nra].
  - apply (between y (5 * y * y + 4 * y)); [lra | field; lra | nra].
Qed.

Definition sign (t : R) : R := if Rle_dec 0 t then 1 else -1.

Lemma by_sign t : Rabs t = t /\ sign t = 1 \/ Rabs t = - t /\ sign t = -1.
Proof. unfold sign, Rabs. destruct (Rle_dec 0 t), (Rcase_abs t); lra. Qed.

(** The even part of the relation fixes a(t) + a(-t), the odd part a(t) - a(-t). *)
Lemma weights_independent {A} (l : list A) a t :
  (forall s, s <> 0 -> Sum l (fun k => a k * weight (s * t k)) = 0) -> cancels l a t.
Proof.
  intros H.
  assert (both : forall n j j',
    Sum l (fun k => a k * (j * weight (INR (S n) * t k) + j' * weight (- (INR (S n) * t k)))) = 0).
  { intros n j j'. assert (0 < INR (S n)) by (apply lt_0_INR; lia).
    rewrite (Sum_linear l j (fun k => a k * weight (INR (S n) * t k))
                        j' (fun k => a k * weight (- INR (S n) * t k))), !H; try lra.
    intros. rewrite Ropp_mult_distr_l. ring. }
  assert (even : forall phi, phi 0 = 0 -> Sum l (fun k => a k * phi (Rabs (t k))) = 0).
  { apply (decays_independent_of_constant even_gap _ _ _ (3 * Sum l a + 1 * 0));
      [apply gaps_decay | intros; apply Rabs_pos |].
    intros n. rewrite <- (both n (-3) (-3)). apply Sum_linear. intros k _. unfold even_gap.
    destruct (by_sign (t k)) as [[-> _]|[-> _]];
      rewrite <- ?Ropp_mult_distr_r, ?Ropp_involutive; ring. }
  assert (odd : forall phi, phi 0 = 0 -> Sum l (fun k => a k * sign (t k) * phi (Rabs (t k))) = 0).
  { apply (decays_independent_of_constant odd_gap _ _ _ (1 * Sum l (fun k => a k * sign (t k)) + 1 * 0));
      [apply gaps_decay | intros; apply Rabs_pos |].
    intros n. rewrite <- (both n (-1) 1). apply Sum_linear. intros k _. unfold odd_gap.
    destruct (by_sign (t k)) as [[-> ->]|[-> ->]];
      rewrite <- ?Ropp_mult_distr_r, ?Ropp_involutive; ring. }
  assert (only_zero : forall phi, Sum l (fun k => a k * phi (t k)) = phi 0 * Sum l a).
  { intros phi.
    set (e y := (phi y + phi (- y)) / 2 - phi 0). set (o y := (phi y - phi (- y)) / 2).
    rewrite (Sum_linear l (phi 0) a
      1 (fun k => a k * e (Rabs (t k)) + a k * sign (t k) * o (Rabs (t k)))).
    - rewrite Sum_plus, even, odd; unfold e, o; rewrite ?Ropp_0; field.
    - intros k _. unfold e, o.
      destruct (by_sign (t k)) as [[-> ->]|[-> ->]]; rewrite ?Ropp_involutive; field. }
  (* What is left sits at t = 0, where the weight is 1/3. *)
  pose proof (H 1 R1_neq_R0) as rest. rewrite (only_zero (fun y => weight (1 * y))) in rest.
  unfold weight in rest. rewrite Rmult_0_r, exp_0 in rest.
  intros phi. rewrite only_zero. replace (Sum l a) with 0 by lra. ring.
Qed.

(** * On two tokens, only the odd part shows *)

Definition sigmoid_gap (x : R) : R := 1 - (sigmoid x - sigmoid (- x)).

Lemma sigmoid_mirror x : sigmoid (- x) = 1 - sigmoid x.
Proof. unfold sigmoid. rewrite !exp_Ropp. pose proof (exp_pos x). field. lra. Qed.

Lemma sigmoid_gap_decays : decays sigmoid_gap.
Proof.
  intros x Hx. unfold sigmoid_gap. rewrite sigmoid_mirror. unfold sigmoid. rewrite exp_Ropp.
  pose proof (exp_ineq1_le x). set (y := exp x) in *.
  match goal with |- _ <= ?r <= _ => assert (r * (y + 1) = 2 * y) by (field; lra); generalize dependent r end.
  intros. split; nra.
Qed.

(** Sigmoids of scores that differ up to sign are linearly independent: a(t) - a(-t) is 0 at each t. *)
Lemma sigmoids_independent {A} (l : list A) a t :
  (forall s, s <> 0 -> Sum l (fun k => a k * sigmoid (s * t k)) = 0) ->
  forall phi, Sum l (fun k => a k * (phi (t k) - phi (- t k))) = 0.
Proof.
  intros H phi.
  transitivity (Sum l (fun k => a k * sign (t k) * (phi (Rabs (t k)) - phi (- Rabs (t k))))).
  { apply Sum_ext. intros k _. destruct (by_sign (t k)) as [[-> ->]|[-> ->]]; rewrite ?Ropp_involutive; ring. }
  apply (decays_independent_of_constant sigmoid_gap _ _ _ (1 * Sum l (fun k => a k * sign (t k)) + 1 * 0))
    with (phi := fun y => phi y - phi (- y));
    [apply sigmoid_gap_decays | intros; apply Rabs_pos | | rewrite Ropp_0; ring].
  intros n. assert (0 < INR (S n)) by (apply lt_0_INR; lia).
  assert (odd : Sum l (fun k => a k * (sigmoid (- (INR (S n) * t k)) - sigmoid (INR (S n) * t k))) = 0).
  { rewrite (Sum_linear l 1 (fun k => a k * sigmoid (- INR (S n) * t k))
                        (-1) (fun k => a k * sigmoid (INR (S n) * t k))), !H; try lra.
    intros. rewrite Ropp_mult_distr_l. ring. }
  rewrite <- odd at 1. apply Sum_linear. intros k _. unfold sigmoid_gap.
  destruct (by_sign (t k)) as [[-> ->]|[-> ->]]; rewrite <- ?Ropp_mult_distr_r, ?Ropp_involutive; ring.
Qed.
