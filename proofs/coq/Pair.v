(** Two tokens are not enough to tell models apart. *)

From Coq Require Import Classical_Prop.
From ExactAttn Require Export Reduced.

Lemma score_scaled_W d A x x' k a b :
  score d {| W := fun i => scale k (A i); u := zero; v := x' |} a b
  = k * score d {| W := A; u := zero; v := x |} a b.
Proof.
  unfold score, dot at 1 3. rewrite <- Sum_scale. apply Sum_ext. intros i _. simpl.
  rewrite dot_scale. unfold zero. ring.
Qed.

Lemma score_uniform d x a b : score d {| W := fun _ => zero; u := zero; v := x |} a b = 0.
Proof. apply Sum_zero. intros i _. simpl. rewrite dot_zero. unfold zero. ring. Qed.

(** Each token gets the weights sigmoid(t) and sigmoid(-t), which add up to 1. *)
Lemma pair_agrees d A x : agree_up_to 2 d (opposite_pair A x) (uniform_head x).
Proof.
  assert (double : forall y, dot d y (scale 2 x) = 2 * dot d y x).
  { intros y. now rewrite dot_comm, dot_scale, dot_comm. }
  intros [|y [|z [|]]] HX; simpl in HX; try lia; unfold run; simpl.
  - rewrite !attend_one. simpl. rewrite double. ring.
  - unfold attend, softmax. simpl. rewrite !double, !score_uniform, !(score_scaled_W d A x), exp_0.
    set (s := score d _ y z). set (t := score d _ z z).
    replace (-1 * s) with (- s) by ring. replace (-1 * t) with (- t) by ring. rewrite !exp_Ropp.
    pose proof (exp_pos s). pose proof (exp_pos t). field. lra.
Qed.

(** At the scores of the first head, the pair sums to x and the uniform head to 0. *)
Lemma pair_forms_differ d A x : (exists i, (i < d)%nat /\ nonzero d (A i)) -> nonzero d x ->
  ~ same_canonical_form d (opposite_pair A x) (uniform_head x).
Proof.
  intros (i & Hi & j & Hj & HA) (k & Hk & Hx) [_ H].
  specialize (H {| W := A; u := zero; v := x |} k Hk). cbn [heads opposite_pair uniform_head] in H.
  rewrite summed_v_first, summed_v_unlike in H; try easy; repeat constructor;
    intros [HW _]; specialize (HW i Hi j Hj); unfold scale, zero in HW; simpl in HW; lra.
Qed.

Lemma pair_differs d A x : (exists i, (i < d)%nat /\ nonzero d (A i)) -> nonzero d x ->
  exists X, length X = 3%nat /\ run d (opposite_pair A x) X <> run d (uniform_head x) X.
Proof.
  intros HA Hx. apply NNPP. intros none.
  apply (pair_forms_differ d A x HA Hx), three_tokens_give_canonical. intros X HX.
  destruct (Nat.eq_dec (length X) 3); [|apply pair_agrees; lia].
  apply NNPP. eauto.
Qed.
