(** The inequalities that the lessons' prover may use.  exactattn/prover/facts.py hands them to z3. *)

From ExactAttn Require Export Probes.

Lemma squares_not_negative d x : 0 <= dot d x x.
Proof. unfold dot. induction (seq 0 d); simpl; nra. Qed.

Lemma cauchy_schwarz d x y : dot d x y * dot d x y <= dot d x x * dot d y y.
Proof.
  assert (square : forall s t, 0 <= s * s * dot d x x + 2 * s * t * dot d x y + t * t * dot d y y).
  { intros s t. pose proof (squares_not_negative d (add (scale s x) (scale t y))) as H.
    rewrite dot_add, !dot_scale, !(dot_comm d _ (add _ _)), !dot_add, !dot_scale, (dot_comm d y x) in H. lra. }
  destruct (squares_not_negative d x) as [positive | vanishes].
  - specialize (square (- dot d x y) (dot d x x)). apply Rmult_le_reg_l with (1 := positive). lra.
  - specialize (square (- dot d y y - 1) (dot d x y)). pose proof (squares_not_negative d y).
    rewrite <- vanishes in *. nra.
Qed.

Lemma largest_square d x : (1 <= d)%nat -> exists i, (i < d)%nat /\ dot d x x <= INR d * (x i * x i).
Proof.
  induction 1 as [|d _ (i & Hi & IH)].
  - exists 0%nat. split; [lia | unfold dot; simpl; lra].
  - unfold dot in *. rewrite seq_S, Sum_app, S_INR. cbn [Sum plus]. pose proof (pos_INR d).
    destruct (Rle_dec (x d * x d) (x i * x i)); [exists i | exists d]; (split; [lia | nra]).
Qed.

Lemma sigmoid_range t : 0 < sigmoid t < 1.
Proof.
  unfold sigmoid. pose proof (exp_pos (- t)). split; [apply Rdiv_lt_0_compat; lra|].
  apply Rmult_lt_reg_r with (1 + exp (- t)); [lra|]. field_simplify; lra.
Qed.

Lemma sigmoid_slope t : derivable_pt_lim sigmoid t (sigmoid t * (1 - sigmoid t)).
Proof.
  pose proof (exp_pos (- t)).
  replace (sigmoid t * _) with ((0 * (1 + exp (- t)) - (0 + exp (- t) * - (1)) * 1) / (1 + exp (- t))²)
    by (unfold sigmoid, Rsqr; field; lra).
  apply (derivable_pt_lim_div (fct_cte 1) (fct_cte 1 + comp exp (- id))%F); [apply derivable_pt_lim_const | |].
  - apply derivable_pt_lim_plus; [apply derivable_pt_lim_const|].
    apply (derivable_pt_lim_comp (- id)%F exp); [apply derivable_pt_lim_opp, derivable_pt_lim_id | apply derivable_pt_lim_exp].
  - apply Rgt_not_eq. change (0 < 1 + exp (- t)). lra.
Qed.

Lemma sigmoid_moves_less s t : Rabs (sigmoid s - sigmoid t) <= Rabs (s - t) / 4.
Proof.
  destruct (MVT_abs sigmoid _ t s (fun x _ => sigmoid_slope x)) as (x & -> & _).
  pose proof (sigmoid_range x). pose proof (Rabs_pos (s - t)). pose proof (Rle_0_sqr (2 * sigmoid x - 1)) as square.
  unfold Rsqr in square. rewrite Rabs_pos_eq by nra. nra.
Qed.
