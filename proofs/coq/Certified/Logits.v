(** Recovery, step 3: a weight that is known well, and is not near 0 or 1, fixes its logit. *)

From ExactAttn Require Export Inequalities Certified.Numbers.
Open Scope R_scope.

(** * The slope of the logit *)

Definition log_odds (p : R) : R := ln p - ln (1 - p).

Lemma log_odds_sigmoid t : log_odds (sigmoid t) = t.
Proof.
  rewrite <- logit_sigmoid. pose proof (sigmoid_range t). unfold log_odds, logit, Rdiv.
  rewrite ln_mult, ln_Rinv; try apply Rinv_0_lt_compat; lra.
Qed.

Lemma log_odds_slope p : 0 < p < 1 -> derivable_pt_lim log_odds p (/ (p * (1 - p))).
Proof.
  intros Hp. replace (/ (p * (1 - p))) with (/ p - / (1 - p) * (0 - 1)) by (field; lra).
  apply (derivable_pt_lim_minus ln (comp ln (fct_cte 1 - id)%F)); [apply derivable_pt_lim_ln; lra|].
  apply derivable_pt_lim_comp.
  - apply derivable_pt_lim_minus; [apply derivable_pt_lim_const | apply derivable_pt_lim_id].
  - apply (derivable_pt_lim_ln (1 - p)). lra.
Qed.

Lemma log_odds_moves e p q : 0 < e -> e <= p <= 1 - e -> e <= q <= 1 - e ->
  Rabs (log_odds q - log_odds p) <= Rabs (q - p) / (e * (1 - e)).
Proof.
  intros He Hp Hq.
  assert (between : forall x, Rmin p q <= x <= Rmax p q -> e <= x <= 1 - e).
  { intros x. unfold Rmin, Rmax. destruct (Rle_dec p q); lra. }
  destruct (MVT_abs log_odds (fun x => / (x * (1 - x))) p q) as (x & -> & Hx%between).
  { intros x Hx%between. apply log_odds_slope. lra. }
  assert (0 < e * (1 - e) <= x * (1 - x)) by (split; nra).
  rewrite Rmult_comm, (Rabs_pos_eq (/ _)) by (apply Rlt_le, Rinv_0_lt_compat; lra).
  apply Rmult_le_compat_l; [apply Rabs_pos | now apply Rinv_le_contravar].
Qed.

(** * How near a weight can be to 0 or 1

    exp(-x) is at least (1 - x/2^k)^(2^k).  The k squarings are rounded down, in units of 2^-120. *)

Definition halvings : nat := 56.
Definition fixed_one : bigZ := Eval vm_compute in (2 ^ 120)%bigZ.
Definition whole (n : bigZ) : bigQ := BigQ.Qz n.

Lemma real_whole n : real (whole n) = IZR (BigZ.to_Z n).
Proof. unfold real, whole, Q2R. cbn [BigQ.to_Q Qnum Qden]. lra. Qed.

Lemma fixed_one_pos : 0 < real (whole fixed_one).
Proof. rewrite real_whole. now apply IZR_lt. Qed.

Definition square_down (y : bigZ) : bigZ := BigZ.shiftr (y * y) 120.

Definition below (y : bigZ) (x : R) : Prop := 0 <= real (whole y) <= x * real (whole fixed_one).

Lemma square_down_below y x : below y x -> below (square_down y) (x * x).
Proof.
  unfold below, square_down. pose proof fixed_one_pos as Hone. rewrite !real_whole in *.
  rewrite BigZ.spec_shiftr, BigZ.spec_mul, Z.shiftr_div_pow2 by easy.
  change (2 ^ BigZ.to_Z 120)%Z with (BigZ.to_Z fixed_one).
  set (one := BigZ.to_Z fixed_one) in *. set (n := BigZ.to_Z y). clearbody one n. intros Hn.
  pose proof (lt_IZR _ _ Hone) as Hpos. split.
  - apply IZR_le, Z.div_pos; [apply Z.square_nonneg | exact Hpos].
  - pose proof (IZR_le _ _ (Z.mul_div_le (n * n) one Hpos)) as Hfloor. rewrite !mult_IZR in Hfloor.
    apply Rmult_le_reg_l with (1 := Hone), Rle_trans with (1 := Hfloor).
    replace (IZR one * _) with (x * IZR one * (x * IZR one)) by ring. now apply Rmult_le_compat.
Qed.

Lemma squarings_below k y x : below y (exp (x / 2 ^ k)) -> below (Nat.iter k square_down y) (exp x).
Proof.
  revert x. induction k as [|k IH]; intros x H.
  - now replace x with (x / 2 ^ 0) by (simpl; field).
  - replace x with (x / 2 + x / 2) by field. rewrite exp_plus. apply square_down_below, IH.
    replace (x / 2 / 2 ^ k) with (x / 2 ^ S k); [exact H|]. simpl. field. apply pow_nonzero. lra.
Qed.

Definition floor_guess (x : bigQ) : bigZ :=
  match x with BigQ.Qz n => n | BigQ.Qq top bottom => (top / BigZ.Pos bottom)%bigZ end.

Definition pieces : bigQ := big_pow (big_Z 2) halvings.

Definition first_factor (size : bigQ) : bigZ :=
  let exact := ((1 - size / pieces) * whole fixed_one)%bigQ in
  let y := floor_guess exact in
  if big_leb 0 (whole y) && big_leb (whole y) exact then y else 0%bigZ.

Lemma first_factor_below size : below (first_factor size) (exp (- real size / 2 ^ halvings)).
Proof.
  unfold first_factor, below. cbv zeta. generalize (floor_guess ((1 - size / pieces) * whole fixed_one)).
  intros y. pose proof fixed_one_pos as Hone. destruct (_ && _) eqn:E.
  - apply andb_true_iff in E as [Hlow%big_leb_true Hhigh%big_leb_true]. rewrite real_0 in Hlow.
    unfold pieces in Hhigh. rewrite real_mul, real_sub, real_div, real_pow, real_Z, real_1 in Hhigh.
    split; [exact Hlow|]. apply Rle_trans with (1 := Hhigh), Rmult_le_compat_r; [lra|].
    eapply Rle_trans; [|apply exp_ineq1_le]. unfold Rdiv. lra.
  - change (whole 0) with 0%bigQ. rewrite real_0. split; [lra|].
    apply Rlt_le, Rmult_lt_0_compat; [apply exp_pos | exact Hone].
Qed.

(** At most the distance from 0 and 1 of a weight whose logit is at most [size] in size. *)
Definition margin (size : bigQ) : bigQ :=
  let y := whole (Nat.iter halvings square_down (first_factor size)) in (y / (y + whole fixed_one))%bigQ.

Lemma margin_sound size t : Rabs t <= real size -> real (margin size) <= sigmoid t <= 1 - real (margin size).
Proof.
  intros Ht. unfold margin. cbv zeta. rewrite real_div, real_add.
  destruct (squarings_below _ _ _ (first_factor_below size)) as [Hlow Hhigh].
  pose proof fixed_one_pos as Hone. revert Hlow Hhigh Hone.
  generalize (real (whole (Nat.iter halvings square_down (first_factor size)))), (real (whole fixed_one)).
  intros y one Hlow Hhigh Hone.
  assert (lower : forall x, - real size <= x -> y / (y + one) <= sigmoid x).
  { intros x Hx. rewrite sigmoid_exp. pose proof (exp_pos x).
    assert (exp (- real size) <= exp x) by (destruct Hx as [Hx%exp_increasing| ->]; lra).
    apply Rmult_le_reg_r with ((y + one) * (exp x + 1)); [nra|]. field_simplify; [nra | lra | lra]. }
  assert (mirror : sigmoid (- t) = 1 - sigmoid t).
  { rewrite sigmoid_exp. unfold sigmoid. field. pose proof (exp_pos (- t)). lra. }
  pose proof (lower t). pose proof (lower (- t)). revert Ht. split_Rabs; lra.
Qed.

(** * The radius of a logit *)

(** g / (e (1 - e)), for two weights at most [g] apart. *)
Definition logit_radius (size g : bigQ) : option bigQ :=
  let e := round_down (margin size - g) in
  if big_ltb 0 e then Some (g / (e * (1 - e)))%bigQ else None.

Theorem logit_radius_sound size g radius t t' :
  logit_radius size g = Some radius -> Rabs t <= real size -> Rabs (sigmoid t' - sigmoid t) <= real g ->
  Rabs (t' - t) <= real radius.
Proof.
  unfold logit_radius. cbv zeta. pose proof (round_down_le (margin size - g)) as He. rewrite real_sub in He.
  generalize (margin_sound size t). revert He.
  generalize (round_down (margin size - g)), (real (margin size)).
  intros e room He Hroom E Ht%Hroom Hg.
  destruct (big_ltb_spec 0 e) as [Hpos|]; [|discriminate]. apply Some_inj in E as <-. rewrite real_0 in Hpos.
  rewrite real_div, real_mul, real_sub, real_1.
  assert (real e <= sigmoid t <= 1 - real e /\ real e <= sigmoid t' <= 1 - real e) as [Hp Hq]
    by (revert Hg; split_Rabs; lra).
  pose proof (log_odds_moves _ _ _ Hpos Hp Hq) as H. rewrite !log_odds_sigmoid in H.
  apply Rle_trans with (1 := H), Rmult_le_compat_r; [|exact Hg]. apply Rlt_le, Rinv_0_lt_compat. nra.
Qed.

Example a_saturated_weight_bounds_nothing : logit_radius (big_Z 10) (big (1 # 1000)) = None.
Proof. now vm_compute. Qed.
