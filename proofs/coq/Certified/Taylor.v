(** The series of exp u, 1 / (1 + u) and ln (1 + u).  For |u| <= 1/2, n terms leave at most 2 |u|^n. *)

From ExactAttn Require Export Certified.Numbers.
Open Scope R_scope.

(** n terms, from coefficient k on. *)
Fixpoint horner (g : nat -> bigQ) (n k : nat) (u : R) : R :=
  match n with O => 0 | S m => real (g k) + u * horner g m (S k) u end.

Definition expands (f : R -> R) (g : nat -> bigQ) (n : nat) : Prop :=
  forall u, Rabs u <= / 2 -> Rabs (f u - horner g n 0 u) <= 2 * Rabs u ^ n.

Fixpoint of_exp (k : nat) : bigQ := match k with O => 1 | S j => of_exp j / big_nat k end%bigQ.
Fixpoint of_reciprocal (k : nat) : bigQ := match k with O => 1 | S j => - of_reciprocal j end%bigQ.
Definition of_log (k : nat) : bigQ := match k with O => 0 | S j => of_reciprocal j / big_nat k end%bigQ.

Lemma horner_last g u n : forall k, horner g (S n) k u = horner g n k u + real (g (n + k)%nat) * u ^ n.
Proof.
  induction n as [|n IH]; intros k; [cbn; ring|].
  change (horner g (S (S n)) k u) with (real (g k) + u * horner g (S n) (S k) u).
  rewrite IH, Nat.add_succ_r. cbn. ring.
Qed.

Lemma horner_slope g g' n u : (forall k, real (g (S k)) = real (g' k) / INR (S k)) ->
  derivable_pt_lim (horner g (S n) 0) u (horner g' n 0 u).
Proof.
  intros H. induction n as [|n IH].
  - apply (derivable_pt_lim_ext (fun _ => real (g O))); [intros; cbn; ring | apply derivable_pt_lim_const].
  - apply (derivable_pt_lim_ext (fun u => horner g (S n) 0 u + real (g (S n)) * u ^ S n)).
    { intros z. now rewrite (horner_last g z (S n)), Nat.add_0_r. }
    rewrite (horner_last g'), Nat.add_0_r. apply (derivable_pt_lim_plus _ _ _ _ _ IH).
    replace (real (g' n) * u ^ n) with (real (g (S n)) * (INR (S n) * u ^ Nat.pred (S n))).
    + apply (derivable_pt_lim_scal (fun u => u ^ S n)), derivable_pt_lim_pow.
    + rewrite H. cbn [Nat.pred]. field. now apply not_0_INR.
Qed.

(** By the mean value theorem, a function has one term more than its derivative. *)
Lemma integrated f f' g g' n : f 0 = real (g O) -> (forall k, real (g (S k)) = real (g' k) / INR (S k)) ->
  (forall u, Rabs u <= / 2 -> derivable_pt_lim f u (f' u)) -> expands f' g' n -> expands f g (S n).
Proof.
  intros at_zero coefficients slope H u small.
  assert (inner : forall c, Rmin 0 u <= c <= Rmax 0 u -> Rabs c <= Rabs u).
  { intros c. unfold Rmin, Rmax, Rabs. destruct (Rle_dec 0 u), (Rcase_abs c), (Rcase_abs u); lra. }
  destruct (MVT_abs (fun u => f u - horner g (S n) 0 u) (fun u => f' u - horner g' n 0 u) 0 u) as (c & E & Hc).
  { intros c Hc%inner. apply (derivable_pt_lim_minus f); [apply slope; lra | now apply horner_slope]. }
  replace (f 0 - horner g (S n) 0 0) with 0 in E by (rewrite at_zero; cbn; ring).
  rewrite !Rminus_0_r in E. rewrite E. apply inner in Hc. specialize (H c ltac:(lra)).
  pose proof (pow_incr _ _ n (conj (Rabs_pos c) Hc)). pose proof (Rabs_pos u). cbn [pow]. nra.
Qed.

Lemma exp_expands n : expands exp of_exp n.
Proof.
  induction n as [|n IH].
  - intros u small. cbn. rewrite Rminus_0_r, Rabs_pos_eq by apply Rlt_le, exp_pos.
    assert (exp u * exp (- u) = 1) by (rewrite <- exp_plus, Rplus_opp_r; apply exp_0).
    pose proof (exp_ineq1_le (- u)). pose proof (exp_pos u). pose proof (Rle_abs u). nra.
  - apply (integrated exp exp _ of_exp); trivial.
    + cbn. now rewrite real_1, exp_0.
    + intros k. cbn [of_exp]. now autorewrite with real.
    + intros u _. apply derivable_pt_lim_exp.
Qed.

Lemma above_a_half u : Rabs u <= / 2 -> / 2 <= 1 + u.
Proof. unfold Rabs. destruct (Rcase_abs u); lra. Qed.

Lemma reciprocal_expands n : expands (fun u => / (1 + u)) of_reciprocal n.
Proof.
  intros u small%above_a_half.
  assert (left : / (1 + u) - horner of_reciprocal n 0 u = real (of_reciprocal n) * u ^ n * / (1 + u)
                 /\ Rabs (real (of_reciprocal n)) = 1).
  { induction n as [|n [IH size]]; [cbn; rewrite real_1, Rabs_R1; split; [ring | easy]|].
    rewrite horner_last, Nat.add_0_r. cbn [of_reciprocal pow]. rewrite real_opp, Rabs_Ropp. split; trivial.
    replace (horner of_reciprocal n 0 u) with (/ (1 + u) - real (of_reciprocal n) * u ^ n * / (1 + u)) by lra.
    field. lra. }
  destruct left as [-> size]. assert (0 < / (1 + u) <= 2).
  { split; [apply Rinv_0_lt_compat; lra|]. rewrite <- (Rinv_inv 2). apply Rinv_le_contravar; lra. }
  rewrite !Rabs_mult, size, <- RPow_abs, (Rabs_pos_eq (/ _)) by lra.
  pose proof (pow_le _ n (Rabs_pos u)). nra.
Qed.

Lemma log_expands n : expands (fun u => ln (1 + u)) of_log (S n).
Proof.
  apply (integrated _ (fun u => / (1 + u)) _ of_reciprocal); [| | |apply reciprocal_expands].
  - cbn. now rewrite real_0, Rplus_0_r, ln_1.
  - intros k. cbn [of_log]. now autorewrite with real.
  - intros u small%above_a_half. replace (/ (1 + u)) with (/ (1 + u) * (0 + 1)) by ring.
    apply (derivable_pt_lim_comp (fun u => 1 + u) ln); [|apply derivable_pt_lim_ln; lra].
    apply (derivable_pt_lim_plus (fun _ => 1) id); [apply derivable_pt_lim_const | apply derivable_pt_lim_id].
Qed.
