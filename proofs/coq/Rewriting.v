(** Changes to a model that keep its function: the easy direction. *)

From ExactAttn Require Export Probes.

(** * A head is linear in v, and sees (W, u) only through the scores *)

(** The attention-weighted mean of the tokens. *)
Definition mean (d : nat) (h : Head) (X : list vec) : vec :=
  fun i => Sum X (fun x => softmax (fun y => score d h y (last X zero)) X x * x i).

Lemma attend_mean d g h X : same_scores d g h -> attend d h X = dot d (v h) (mean d g X).
Proof.
  rewrite same_scores_iff. intros H. unfold mean. rewrite dot_Sum. apply Sum_ext. intros x _.
  rewrite <- dot_scale, dot_comm. apply dot_ext. intros i _. unfold scale, softmax.
  rewrite H. do 2 f_equal. apply Sum_ext. intros. now rewrite H.
Qed.

Lemma attend_merge d g h X : same_scores d g h -> attend d (merge g h) X = attend d g X + attend d h X.
Proof. intros H. rewrite !(attend_mean d g) by easy. apply dot_add. Qed.

Lemma attend_zero d h X : vec_eq d (v h) zero -> attend d h X = 0.
Proof.
  intros H. rewrite (attend_mean d h), dot_comm, (dot_ext _ _ _ _ H), dot_comm by easy.
  apply dot_zero.
Qed.

(** * The three steps *)

Lemma merge_same d g h rest k : same_scores d g h ->
  same_function d {| heads := g :: h :: rest; c := k |} {| heads := merge g h :: rest; c := k |}.
Proof. intros H X _. unfold run. simpl. rewrite attend_merge by assumption. ring. Qed.

Lemma drop_same d h rest k : vec_eq d (v h) zero ->
  same_function d {| heads := h :: rest; c := k |} {| heads := rest; c := k |}.
Proof. intros H X _. unfold run. simpl. rewrite attend_zero by assumption. ring. Qed.

Lemma permute_same d hs hs' k : Permutation hs hs' ->
  same_function d {| heads := hs; c := k |} {| heads := hs'; c := k |}.
Proof. intros H X _. unfold run. simpl. now rewrite (Sum_permute _ _ _ H). Qed.

(** * Comparing two models is comparing their difference with zero *)

Definition negate (h : Head) : Head := {| W := W h; u := u h; v := scale (-1) (v h) |}.
Definition difference (m m' : Model) : list Head := heads m ++ map negate (heads m').

Lemma run_difference d m m' X :
  Sum (difference m m') (fun h => attend d h X) = (run d m X - c m) - (run d m' X - c m').
Proof.
  unfold difference, run. rewrite Sum_app, Sum_map.
  rewrite (Sum_ext (heads m') _ (fun h => -1 * attend d h X)), Sum_scale; [ring|].
  intros h _. rewrite !(attend_mean d h) by easy. apply dot_scale.
Qed.

Lemma summed_v_difference d m m' g i :
  summed_v d (difference m m') g i = summed_v d (heads m) g i - summed_v d (heads m') g i.
Proof.
  unfold summed_v, difference. rewrite !Sum_filter, Sum_app, Sum_map.
  rewrite (Sum_ext (heads m') _ (fun h => -1 * if same_scoresb d g h then v h i else 0)), Sum_scale;
    [ring|].
  intros h _. change (same_scoresb d g (negate h)) with (same_scoresb d g h).
  destruct (same_scoresb d g h); [reflexivity | ring].
Qed.

(** * The canonical form determines the function *)

Lemma attend_class d hs g X :
  Sum (filter (same_scoresb d g) hs) (fun h => attend d h X) = dot d (mean d g X) (summed_v d hs g).
Proof.
  unfold summed_v. rewrite dot_Sum. apply Sum_ext. intros h [_ H%same_scoresb_true]%filter_In.
  rewrite dot_comm. now apply attend_mean.
Qed.

Lemma classes_vanish d X hs : (forall g, In g hs -> vec_eq d (summed_v d hs g) zero) ->
  Sum hs (fun h => attend d h X) = 0.
Proof.
  induction hs as [hs IH] using removal_ind. intros H.
  destruct hs as [|g rest] eqn:E; [reflexivity|].
  assert (Hg : In g hs) by (rewrite E; now left). rewrite <- E in *. clear E.
  rewrite (Sum_split (same_scoresb d g)), attend_class, (dot_ext _ _ _ _ (H g Hg)), dot_comm, dot_zero.
  rewrite (IH _ g Hg); [ring | now apply same_scoresb_true |].
  (* Removing the class of g leaves every other class whole. *)
  intros f [Hf other%negb_true_iff]%filter_In i Hi. rewrite <- (H f Hf i Hi).
  unfold summed_v. rewrite !Sum_filter. apply Sum_ext. intros h _.
  destruct (same_scoresb_spec d g f) as [|Hgf], (same_scoresb_spec d g h), (same_scoresb_spec d f h);
    try easy.
  exfalso. eauto using same_scores_trans, same_scores_sym.
Qed.

Lemma canonical_gives_function d m m' : same_canonical_form d m m' -> same_function d m m'.
Proof.
  intros [Hc Hv] X _. pose proof (run_difference d m m' X) as H.
  rewrite classes_vanish in H; [lra|].
  intros g _ i Hi. rewrite summed_v_difference, Hv by assumption. unfold zero. ring.
Qed.
