(** What one head answers to the probes, and how the answers give it back. *)

From ExactAttn Require Export Algebra.

(** * Scores *)

Lemma score_add d h x y q : score d h (add x y) q = score d h x q + score d h y q.
Proof. apply dot_add. Qed.

Lemma score_scale d h s x q : score d h (scale s x) q = s * score d h x q.
Proof. apply dot_scale. Qed.

Lemma score_entry d h i j : (i < d)%nat -> (j < d)%nat ->
  score d h (basis i) (basis j) = W h i j + u h i.
Proof. intros. unfold score. now rewrite dot_basis, dot_comm, dot_basis. Qed.

Lemma score_bias d h i : (i < d)%nat -> score d h (basis i) zero = u h i.
Proof. intros. unfold score. rewrite dot_basis, dot_comm, dot_zero by assumption. ring. Qed.

Lemma same_scores_iff d g h : same_scores d g h <-> forall x q, score d g x q = score d h x q.
Proof.
  split.
  - intros [HW Hu] x q. apply dot_ext. intros i Hi.
    now rewrite Hu, !(dot_comm d _ q), (dot_ext d q _ _ (HW i Hi)).
  - intros H.
    assert (Hu : vec_eq d (u g) (u h)) by (intros i Hi; now rewrite <- !(score_bias d)).
    split; [|exact Hu]. intros i Hi j Hj. specialize (H (basis i) (basis j)).
    rewrite !score_entry, Hu in H by assumption. lra.
Qed.

(** * Answers *)

Lemma attend_one d h x : attend d h [x] = dot d x (v h).
Proof. unfold attend, softmax. simpl. field. apply Rgt_not_eq, exp_pos. Qed.

Lemma last_copy {A} (x b : A) n default : last (x :: repeat b (S n)) default = b.
Proof. revert x. induction n as [|n IH]; intros x; [reflexivity | exact (IH b)]. Qed.

(** The factor exp(score b b) is common to all tokens, and cancels. *)
Lemma attend_copies d h a b n : (1 <= n)%nat ->
  attend d h (add a b :: repeat b n) =
  dot d b (v h) + exp (score d h a b) / (exp (score d h a b) + INR n) * dot d a (v h).
Proof.
  intros Hn. assert (0 < INR n) by now apply lt_0_INR.
  unfold attend, softmax.
  replace (last (add a b :: repeat b n) zero) with b by (destruct n; [lia | now rewrite last_copy]).
  cbn [Sum]. rewrite !Sum_repeat, score_add, dot_add, exp_plus.
  pose proof (exp_pos (score d h a b)). pose proof (exp_pos (score d h b b)).
  field. split; nra.
Qed.

Lemma sigmoid_exp t : sigmoid t = exp t / (exp t + 1).
Proof. unfold sigmoid. rewrite exp_Ropp. pose proof (exp_pos t). field. lra. Qed.

Lemma attend_two d h a b :
  attend d h [add a b; b] = dot d b (v h) + sigmoid (score d h a b) * dot d a (v h).
Proof. rewrite sigmoid_exp. now apply (attend_copies d h a b 1). Qed.

(** * Recovery *)

Lemma logit_sigmoid t : logit (sigmoid t) = t.
Proof.
  unfold logit. rewrite sigmoid_exp. rewrite <- ln_exp. f_equal.
  pose proof (exp_pos t). field. lra.
Qed.

Lemma read_score d h a b : dot d a (v h) <> 0 ->
  logit ((attend d h [add a b; b] - dot d b (v h)) / dot d a (v h)) = score d h a b.
Proof. intros H. rewrite attend_two, <- logit_sigmoid. f_equal. now field. Qed.

Lemma short_answers_v d h : vec_eq d (short_answers (attend d h)) (v h).
Proof. intros i Hi. unfold short_answers. now rewrite attend_one, dot_basis. Qed.

Lemma dot_direction d p s i x : (p < d)%nat -> (i < d)%nat ->
  dot d (direction p s i) x = x i + s i * x p.
Proof. intros. unfold direction. now rewrite dot_add, dot_scale, !dot_basis. Qed.

Lemma recover_with_shifts d h p s :
  vec_eq d (u h) zero -> (p < d)%nat -> good_shifts d p s (v h) ->
  mat_eq d (recover_W p s (short_answers (attend d h)) (long_answers (attend d h) p s)) (W h).
Proof.
  intros Hu Hp [Hs Hgood] i Hi j Hj.
  assert (read : forall k, (k < d)%nat ->
    logit ((long_answers (attend d h) p s k j - v h j) / (v h k + s k * v h p))
    = W h k j + s k * W h p j).
  { intros k Hk. unfold long_answers.
    rewrite <- (dot_direction d p s k (v h)), <- (dot_basis d j (v h)), read_score
      by (rewrite ?dot_direction; auto).
    unfold direction. rewrite score_add, score_scale, !score_entry, !Hu by assumption.
    unfold zero. ring. }
  unfold recover_W. rewrite !short_answers_v, !read, Hs by assumption. ring.
Qed.

Lemma shift_zeros_good d p x y : vec_eq d x y -> (p < d)%nat -> y p <> 0 ->
  good_shifts d p (shift_zeros x) y.
Proof.
  intros Hxy Hp Hy. unfold shift_zeros. split; [|intros i Hi];
    rewrite Hxy by assumption; destruct (Req_EM_T _ 0); lra.
Qed.

Lemma recover_head d h p : vec_eq d (u h) zero -> (p < d)%nat -> v h p <> 0 ->
  let short := short_answers (attend d h) in
  let s := shift_zeros short in
  let long := long_answers (attend d h) p s in
  vec_eq d short (v h) /\ mat_eq d (recover_W p s short long) (W h).
Proof.
  intros Hu Hp Hv. split; [apply short_answers_v|].
  apply recover_with_shifts, shift_zeros_good; auto using short_answers_v.
Qed.

(** * Uniqueness *)

Lemma head_unique_by_two_tokens d g h : nonzero d (v g) ->
  (forall X, (1 <= length X <= 2)%nat -> attend d g X = attend d h X) -> same_head d g h.
Proof.
  intros (p & Hp & Hv) H.
  assert (values : forall x, dot d x (v g) = dot d x (v h)).
  { intros x. rewrite <- !attend_one. apply H. simpl. lia. }
  assert (visible : forall a b, dot d a (v g) <> 0 -> score d g a b = score d h a b).
  { intros a b Ha. rewrite <- (read_score d g), <- (read_score d h), <- !values, H;
      rewrite <- ?values; simpl; auto. }
  split.
  - apply same_scores_iff. intros a b.
    destruct (Req_dec (dot d a (v g)) 0) as [Ha|Ha]; [|now apply visible].
    (* An a orthogonal to v is the difference of two that are not. *)
    pose proof (visible (basis p) b) as pivot.
    pose proof (visible (add a (basis p)) b) as shifted.
    rewrite dot_add, !score_add in shifted. rewrite dot_basis in pivot, shifted by assumption. lra.
  - intros i Hi. now rewrite <- (dot_basis d i (v g)), values, dot_basis.
Qed.

Lemma head_unique d g h : nonzero d (v g) ->
  (forall X, (1 <= length X)%nat -> attend d g X = attend d h X) -> same_head d g h.
Proof. intros Hv H. apply head_unique_by_two_tokens; [exact Hv|]. intros X HX. apply H, HX. Qed.
