(** Recovery, step 5: from the radii of some linear equations A x to those of their unknowns.

    For any Z, x = Z (A x) + (I - Z A) x.  If the rows of I - Z A sum to at most 1/2, the largest entry
    of x is at most twice that of the first term. *)

From Coq Require Import Bool Lia.
From ExactAttn Require Export Certified.Inverses.
Open Scope R_scope.

Definition bounds_row (n : nat) (x : vec) (row : list bigQ) (radius : bigQ) : Prop :=
  Rabs (dot n (real_vec row) x) <= real radius.

Definition bounded_by (n : nat) (x : vec) (radii : list bigQ) : Prop :=
  forall i, (i < n)%nat -> Rabs (x i) <= real_vec radii i.

(** The sum of |z_k| r_k. *)
Definition weighted (n : nat) (z radii : list bigQ) : bigQ := round_up (big_dot n (map big_abs z) radii).

Lemma weighted_sound n z y radii : bounded_by n y radii -> Rabs (dot n (real_vec z) y) <= real (weighted n z radii).
Proof.
  intros H. eapply Rle_trans; [|apply round_up_ge]. rewrite real_dot.
  apply Rle_trans with (1 := Sum_abs _ _), Sum_le. intros i Hi%in_range.
  unfold real_vec at 2, at_. change 0%bigQ with (big_abs 0). rewrite map_nth, real_abs, Rabs_mult.
  apply Rmult_le_compat_l; auto using Rabs_pos.
Qed.

Definition defects (n : nat) (Z A : list (list bigQ)) : list bigQ :=
  let columns := tabulate n (fun j => tabulate n (fun k => at_ (nth k A []) j)) in
  tabulate n (fun i => round_up (big_sum (seq 0 n) (fun j =>
    big_abs ((if Nat.eq_dec j i then 1 else 0) - big_dot n (nth i Z []) (nth j columns []))%bigQ))).

Lemma defects_sound n Z A i : (i < n)%nat ->
  row_sum n (defect n (real_mat Z) (real_mat A) i) <= real_vec (defects n Z A) i.
Proof.
  intros Hi. unfold defects. cbv zeta. rewrite real_tabulate by assumption.
  eapply Rle_trans; [|apply round_up_ge]. rewrite real_sum. apply Req_le, Sum_ext. intros j Hj%in_range.
  rewrite real_abs, real_sub, real_dot, nth_tabulate by assumption. unfold defect, basis. do 2 f_equal.
  - destruct Nat.eq_dec; [now rewrite real_1 | now rewrite real_0].
  - apply dot_ext. intros k Hk. now rewrite real_tabulate.
Qed.

(** The function from the radii of the equations to those of the unknowns, if Z is near enough. *)
Definition solver (n : nat) (inverse : list (list Q)) (A : list (list bigQ)) : option (list bigQ -> list bigQ) :=
  let Z := big_rows inverse in
  let sums := defects n Z A in
  if forallb (fun i => at_most_half (at_ sums i)) (seq 0 n) then
    Some (fun radii =>
      let first := tabulate n (fun i => weighted n (nth i Z []) radii) in
      let most := largest (seq 0 n) (at_ first) in
      tabulate n (fun i => round_up (at_ first i + at_ sums i * (most + most))))
  else None.

Lemma rows_bounded n x A radii : Forall2 (bounds_row n x) A radii ->
  forall k, Rabs (dot n (real_mat A k) x) <= real_vec radii k.
Proof.
  induction 1 as [|row radius A radii first _ IH]; intros k; [|now destruct k; [exact first | apply IH]].
  rewrite real_vec_nil. unfold dot. rewrite Sum_zero, Rabs_R0; [lra|].
  intros j _. unfold real_mat. destruct k; cbn [nth]; rewrite real_vec_nil; ring.
Qed.

Theorem solver_sound n inverse A solve x radii :
  solver n inverse A = Some solve -> Forall2 (bounds_row n x) A radii -> bounded_by n x (solve radii).
Proof.
  unfold solver. cbv zeta. set (Z := big_rows inverse). destruct (forallb _ _) eqn:small; [|easy].
  intros <-%Some_inj equations. rewrite forallb_range in small.
  set (first := tabulate n (fun i => weighted n (nth i Z []) radii)). set (most := largest _ _).
  assert (split : forall i m, (i < n)%nat -> bounded n x m ->
            Rabs (x i) <= real_vec first i + real_vec (defects n Z A) i * m).
  { intros i m Hi Hm.
    replace (x i) with (dot n (real_mat Z i) (fun k => dot n (real_mat A k) x)
                        + dot n (defect n (real_mat Z) (real_mat A) i) x)
      by (unfold defect; rewrite dot_minus_l, dot_basis, dot_assoc by assumption; ring).
    apply Rle_trans with (1 := Rabs_triang _ _), Rplus_le_compat.
    - unfold first. rewrite real_tabulate by assumption. apply weighted_sound.
      intros k _. now apply rows_bounded.
    - apply dot_bounded; eauto using bounded_nonneg, defects_sound. }
  intros i Hi. destruct (largest_entry n x) as (p & Hp & top); [lia|].
  assert (twice : Rabs (x p) <= real most + real most).
  { pose proof (split p _ Hp top). pose proof (at_most_half_true _ (small p Hp)). pose proof (Rabs_pos (x p)).
    pose proof (largest_ge (seq 0 n) (at_ first) p (proj2 (in_range n p) Hp)). unfold real_vec, most in *. nra. }
  rewrite real_tabulate by assumption. eapply Rle_trans; [|apply round_up_ge].
  rewrite real_add, real_mul, real_add. apply split; [exact Hi|]. intros k Hk%top. lra.
Qed.

(** * Entries that are assumed to be 0 are further equations *)

Definition units (n : nat) (places : list nat) : list (list bigQ) :=
  map (fun k => tabulate n (fun j => if Nat.eq_dec j k then 1 else 0)%bigQ) places.

Definition noughts (places : list nat) : list bigQ := map (fun _ => 0%bigQ) places.

Lemma units_sound n x places : (forall k, In k places -> (k < n)%nat -> x k = 0) ->
  Forall2 (bounds_row n x) (units n places) (noughts places).
Proof.
  induction places as [|k places IH]; intros H; constructor; [|apply IH; auto with datatypes].
  unfold bounds_row, dot. rewrite Sum_zero, Rabs_R0, real_0; [lra|]. intros j Hj%in_range.
  rewrite real_tabulate by assumption. destruct Nat.eq_dec as [->|]; [rewrite H; auto with datatypes | rewrite real_0]; ring.
Qed.

Example a_singular_system_is_refused : solver 2 [[1; 0]; [0; 1]]%Q (big_rows [[1; 1]; [1; 1]]%Q) = None.
Proof. now vm_compute. Qed.
