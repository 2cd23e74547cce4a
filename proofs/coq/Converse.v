(** The function determines the canonical form. *)

From Coq Require Import Classical_Prop.
From ExactAttn Require Export Rewriting Independence Separation.

(** At a separating pair, the heads that share the score of [g] are exactly its
    class.  So what cancels there is a . (summed v), which was chosen non-zero. *)
Lemma cancelling_classes d hs :
  (forall a b, cancels hs (fun h => dot d a (v h)) (fun h => score d h a b)) ->
  forall g, vec_eq d (summed_v d hs g) zero.
Proof.
  intros H g i Hi. apply NNPP. intros Hv.
  destruct (separating_pair d hs g (summed_v d hs g)) as (a & b & visible & apart); [now exists i|].
  apply visible. rewrite <- (H a b (fun t => if eqb (score d g a b) t then 1 else 0)).
  unfold summed_v. rewrite dot_Sum, Sum_filter. apply Sum_ext. intros h Hh.
  destruct (same_scoresb_spec d g h) as [same|other], (eqb_spec (score d g a b) (score d h a b)) as [E|E].
  - apply eq_sym, Rmult_1_r.
  - destruct E. now apply same_scores_iff.
  - destruct other. now apply apart.
  - ring.
Qed.

Lemma run_zero d m : run d m [zero] = c m.
Proof. unfold run. rewrite Sum_zero; [ring|]. intros. now rewrite attend_one, dot_zero. Qed.

Lemma canonical_from_cancelling d m m' : run d m [zero] = run d m' [zero] ->
  (forall a b, cancels (difference m m') (fun h => dot d a (v h)) (fun h => score d h a b)) ->
  same_canonical_form d m m'.
Proof.
  rewrite !run_zero. intros Hc H. split; [exact Hc|]. intros g i Hi.
  apply Rminus_diag_uniq. rewrite <- summed_v_difference. now apply cancelling_classes.
Qed.

(** The many-copies probe, less the answer to [b] alone. *)
Lemma copies_relation d m m' a b n : (1 <= n)%nat -> agree_up_to (S n) d m m' ->
  Sum (difference m m')
      (fun h => dot d a (v h) * (exp (score d h a b) / (exp (score d h a b) + INR n))) = 0.
Proof.
  intros Hn H.
  assert (Hc : c m = c m') by (rewrite <- !(run_zero d); apply H; simpl; lia).
  rewrite (Sum_linear _ 1 (fun h => attend d h (add a b :: repeat b n)) (-1) (fun h => attend d h [b])).
  - rewrite !run_difference, !H, Hc by (simpl; rewrite ?repeat_length; lia). ring.
  - intros h _. rewrite attend_copies, attend_one by assumption. ring.
Qed.

Lemma function_gives_canonical d m m' : same_function d m m' -> same_canonical_form d m m'.
Proof.
  intros H. apply canonical_from_cancelling; [now apply H|].
  intros a b. apply copies_independent. intros n. apply copies_relation; [lia|].
  intros X HX. apply H, HX.
Qed.

(** The same from two copies only, by varying the length of [a] instead. *)
Lemma three_tokens_give_canonical d m m' : agree_up_to 3 d m m' -> same_canonical_form d m m'.
Proof.
  intros H. apply canonical_from_cancelling; [apply H; simpl; lia|].
  intros a b. apply weights_independent. intros s Hs.
  apply (Rmult_eq_reg_l s); [|exact Hs].
  rewrite Rmult_0_r, <- Sum_scale, <- (copies_relation d m m' (scale s a) b 2) by auto.
  apply Sum_ext. intros h _. rewrite dot_scale, score_scale. unfold weight.
  replace (INR 2) with 2 by (simpl; ring). ring.
Qed.

Lemma three_tokens_give_function d m m' : agree_up_to 3 d m m' -> same_function d m m'.
Proof. intros H. now apply canonical_gives_function, three_tokens_give_canonical. Qed.

(** From one copy, the form is determined only once each head's mirror image is taken away. *)
Lemma two_tokens_give_mirrored d m m' : agree_up_to 2 d m m' ->
  same_canonical_form d (odd_part m) (odd_part m').
Proof.
  intros H. apply canonical_from_cancelling.
  { rewrite !run_zero. cbn [odd_part c]. rewrite <- !(run_zero d). apply H. simpl. lia. }
  intros a b phi.
  rewrite <- (sigmoids_independent (difference m m') (fun h => dot d a (v h)) (fun h => score d h a b)) with (phi := phi).
  - assert (mirrored : forall h, score d (mirror_head h) a b = - score d h a b).
    { intros h. replace (- _) with (-1 * score d h a b + 0 * score d h a b) by ring. apply Sum_linear. intros i _.
      cbn [mirror_head W u]. rewrite dot_scale. unfold scale. ring. }
    assert (signal : forall x, dot d a (scale (-1) x) = - dot d a x).
    { intros x. rewrite dot_comm, dot_scale, dot_comm. ring. }
    assert (each : forall h, score d (negate h) a b = score d h a b) by reflexivity.
    unfold difference. cbn [odd_part heads]. rewrite map_app, !Sum_app, !Sum_map, <- !Sum_plus.
    f_equal; apply Sum_ext; intros h _; rewrite ?each, mirrored; cbn [negate mirror_head v]; rewrite !signal; ring.
  - intros s Hs. apply (Rmult_eq_reg_l s); [|exact Hs].
    rewrite Rmult_0_r, <- Sum_scale, <- (copies_relation d m m' (scale s a) b 1) by auto.
    apply Sum_ext. intros h _. rewrite dot_scale, score_scale, sigmoid_exp. simpl INR. ring.
Qed.
