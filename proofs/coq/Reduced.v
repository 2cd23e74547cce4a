(** The canonical form as a list: every model has a reduced form, and only one
    up to the order of its heads. *)

From Coq Require Import Classical_Prop.
From ExactAttn Require Export Converse.

Definition unlike (d : nat) (g : Head) (hs : list Head) : Prop :=
  Forall (fun h => ~ same_scores d g h) hs.

Lemma reduced_nil d : reduced d [].
Proof. split; constructor. Qed.

Lemma reduced_cons d h hs : reduced d (h :: hs) <-> unlike d h hs /\ nonzero d (v h) /\ reduced d hs.
Proof.
  split.
  - intros [pairs values]. inversion_clear pairs. inversion_clear values. now repeat split.
  - intros (? & ? & ? & ?). split; now constructor.
Qed.

Lemma reduced_permute d hs hs' : Permutation hs hs' -> reduced d hs -> reduced d hs'.
Proof.
  induction 1 as [|h l l' P IH|g h l|]; auto; rewrite !reduced_cons; unfold unlike.
  - rewrite P at 1. tauto.
  - rewrite !Forall_cons_iff. pose proof (same_scores_sym d g h). tauto.
Qed.

Lemma unlike_same d g h hs : same_scores d g h -> unlike d h hs -> unlike d g hs.
Proof. intros H. apply Forall_impl. eauto using same_scores_trans, same_scores_sym. Qed.

Lemma find_scores d g hs :
  unlike d g hs \/ exists h rest, same_scores d g h /\ Permutation hs (h :: rest).
Proof.
  induction hs as [|f hs IH]; [left; constructor|].
  destruct (same_scoresb_spec d g f); [right; now exists f, hs|].
  destruct IH as [none|(h & rest & same & P)]; [left; now constructor | right].
  exists h, (f :: rest). split; [exact same|]. rewrite P. apply perm_swap.
Qed.

(** * Existence *)

Lemma keep_or_drop d h hs : unlike d h hs -> reduced d hs ->
  exists hs', reduced d hs' /\
    forall X, attend d h X + Sum hs (fun g => attend d g X) = Sum hs' (fun g => attend d g X).
Proof.
  intros new red. destruct (classic (nonzero d (v h))) as [Hv|Hv].
  - exists (h :: hs). now rewrite reduced_cons.
  - exists hs. split; [exact red|]. intros X. rewrite attend_zero; [ring|].
    intros i Hi. apply NNPP. intros ?. apply Hv. now exists i.
Qed.

Lemma reduce_heads d hs : exists hs', reduced d hs' /\
  forall X, Sum hs (fun h => attend d h X) = Sum hs' (fun h => attend d h X).
Proof.
  induction hs as [|g hs (l & red & E)]; [exists []; auto using reduced_nil|].
  destruct (find_scores d g l) as [new|(h & rest & same & P)].
  - destruct (keep_or_drop d g l new red) as (l' & red' & E').
    exists l'. split; [exact red'|]. intros X. simpl. now rewrite E.
  - apply (reduced_permute _ _ _ P), reduced_cons in red as (new & _ & red).
    destruct (keep_or_drop d (merge g h) rest (unlike_same d g h _ same new) red) as (l' & red' & E').
    exists l'. split; [exact red'|]. intros X. simpl.
    rewrite E, <- E', (Sum_permute _ _ _ P), attend_merge by assumption. simpl. ring.
Qed.

Lemma reduce_model d m : exists m', reduced d (heads m') /\ same_function d m m'.
Proof.
  destruct (reduce_heads d (heads m)) as (hs & red & E).
  exists {| heads := hs; c := c m |}. split; [exact red|]. intros X _. unfold run. now rewrite E.
Qed.

(** * Uniqueness *)

Lemma summed_v_cons d h hs g i :
  summed_v d (h :: hs) g i = (if same_scoresb d g h then v h i else 0) + summed_v d hs g i.
Proof. unfold summed_v. now rewrite !Sum_filter. Qed.

Lemma summed_v_permute d hs hs' g i : Permutation hs hs' -> summed_v d hs g i = summed_v d hs' g i.
Proof. unfold summed_v. rewrite !Sum_filter. apply Sum_permute. Qed.

Lemma summed_v_unlike d hs g i : unlike d g hs -> summed_v d hs g i = 0.
Proof.
  induction 1 as [|h hs other _ IH]; [reflexivity|].
  rewrite summed_v_cons, IH. destruct (same_scoresb_spec d g h); [contradiction | ring].
Qed.

Lemma summed_v_first d h hs g i : same_scores d g h -> unlike d h hs -> summed_v d (h :: hs) g i = v h i.
Proof.
  intros same new. rewrite summed_v_cons, summed_v_unlike by now apply (unlike_same d g h).
  destruct (same_scoresb_spec d g h); [ring | contradiction].
Qed.

Lemma reduced_lists_match d hs : forall hs', reduced d hs -> reduced d hs' ->
  (forall g, vec_eq d (summed_v d hs g) (summed_v d hs' g)) -> same_up_to_order d hs hs'.
Proof.
  induction hs as [|h hs IH]; intros hs' red red' H.
  - destruct hs' as [|h' rest]; [now exists []|].
    apply reduced_cons in red' as (new & (i & Hi & Hv) & _).
    destruct Hv. now rewrite <- (summed_v_first d h' rest h'), <- H.
  - apply reduced_cons in red as (new & (i & Hi & Hv) & red).
    destruct (find_scores d h hs') as [none|(h' & rest & same & P)].
    { destruct Hv. now rewrite <- (summed_v_first d h hs h), H, summed_v_unlike. }
    apply (reduced_permute _ _ _ P), reduced_cons in red' as (new' & _ & red').
    assert (values : vec_eq d (v h) (v h')).
    { intros j Hj.
      now rewrite <- (summed_v_first d h hs h), H, (summed_v_permute _ _ _ _ _ P), summed_v_first. }
    destruct (IH rest red red') as (sorted & P' & matched).
    + intros g j Hj. specialize (H g j Hj).
      rewrite (summed_v_permute _ _ _ _ _ P), !summed_v_cons, values in H by assumption.
      destruct (same_scoresb_spec d g h), (same_scoresb_spec d g h'); try lra;
        exfalso; eauto using same_scores_trans, same_scores_sym.
    + exists (h' :: sorted). split; [now rewrite P, P' | now constructor].
Qed.

Lemma reduced_unique d m m' : reduced d (heads m) -> reduced d (heads m') -> same_function d m m' ->
  c m = c m' /\ same_up_to_order d (heads m) (heads m').
Proof. intros red red' [Hc Hv]%function_gives_canonical. auto using reduced_lists_match. Qed.
