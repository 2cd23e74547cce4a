(** The theorems that a certificate from labels applies.

    Once a rival's v is scaled to +-1 at the pivot, Brackets.v turns its labels into answers, and
    Designs.v bounds it from those. *)

From ExactAttn Require Import Certified.Brackets.
From ExactAttn Require Certified.Designs Certified.Exactness Certified.Transcript Certified.Enclosure.
Open Scope R_scope.

(** Each bracket comes with the answer that it is to show.  A wrong plan can only make the check fail. *)
Record Plan := {
  rising : bool;  (* whether v is +1 at the pivot *)
  lone : list (nat * nat * Answer); size : Q; pairs : list (nat * nat * Q * Answer);
  design : Designs.Design }.

Definition sign (plan : Plan) : Z := if rising plan then 1 else -1.

Definition admissible d (s : Q) (bias : bool) (labels : list Label) (m : Model) : Prop :=
  let given := gives_labels d (with_scale (scale_of s) m) labels in
  length (heads m) = 1%nat /\ if bias then given else unbiased d m /\ given.

Lemma gain_keeps_labels d s gain m labels : 0 < gain ->
  gives_labels d (with_scale s m) labels -> gives_labels d (with_scale s (with_gain gain m)) labels.
Proof.
  intros positive. apply Forall_impl. intros l. generalize (input_of (labelled l)). intros X.
  replace (run d (with_scale s (with_gain gain m)) X) with (gain * run d (with_scale s m) X).
  - cbv zeta. destruct (above_zero l); nra.
  - unfold run. cbn [with_scale with_gain heads c]. rewrite !Sum_map, Rmult_plus_distr_l, <- Sum_scale. f_equal.
    apply Sum_ext. intros h _. unfold attend. rewrite <- Sum_scale. apply Sum_ext. intros x _.
    cbn [scale_head v]. rewrite (dot_comm d x (scale _ _)), dot_scale, (dot_comm d x). unfold score. cbn [scale_head W u]. ring.
Qed.

Definition check_enclosed d s bias pivot (plan : Plan) model labels radius : bool :=
  let table := lone_table (map snd (lone plan)) in
  (pivot <? d)%nat && negb (length (lone plan) =? 0)%nat &&
  forallb (check_lone d pivot (sign plan) labels) (lone plan) &&
  forallb (fun i => is_near d table [(1, axis d 1 i); (-1, axis d 1 d)]%Z 0 (big (size plan))) (seq 0 d) &&
  forallb (check_pair d (size plan) labels) (pairs plan) &&
  Designs.check_plain d s bias model (map snd (lone plan) ++ map snd (pairs plan)) radius (design plan).

Lemma scaled_sound d s bias pivot plan model labels radius h c :
  check_enclosed d s bias pivot plan model labels radius = true -> admissible d s bias labels (Build_Model [h] c) ->
  0 < IZR (sign plan) * v h pivot /\
  (IZR (sign plan) * v h pivot = 1 -> within d (Q2R radius) (Build_Model [h] c) (entries model)).
Proof.
  unfold check_enclosed. cbv zeta. rewrite !andb_true_iff, forallb_range, !forallb_forall, Nat.ltb_lt.
  intros [[[[[inside some] lones] sizes] probes] scores] [_ assumed]. set (g := scale_head (scale_of s) h).
  assert (given : head_labels d g c labels) by (destruct bias; apply assumed).
  pose proof (fun bracket there => lone_sound _ _ _ _ _ _ _ inside given (lones bracket there)) as each_lone.
  split; [destruct (lone plan) as [|first ?]; [easy | apply (each_lone first); now left]|].
  intros unit. assert (lone_answers : forall a, In a (map snd (lone plan)) -> answers_with d g c a).
  { intros a (bracket & <- & there)%in_map_iff. now apply each_lone. }
  assert (told : tells d (fun y => dot d y (v h) + c) (lone_table (map snd (lone plan)))).
  { apply lone_table_sound; [intros x y same; now rewrite (dot_ext_l _ _ _ _ same)|].
    intros a x Ha%lone_answers one. unfold answers_with in Ha. rewrite one in Ha. cbn [input_of map] in Ha.
    now rewrite attend_one in Ha. }
  apply (Designs.plain_sound _ _ _ _ _ _ _ scores); [reflexivity | intros ->; apply assumed |].
  apply Forall_forall. intros a there. unfold run. cbn [with_scale heads map Sum Model.c]. rewrite Rplus_0_r.
  apply in_app_or in there as [|(bracket & <- & there)%in_map_iff]; [now apply lone_answers|].
  apply (pair_sound d (size plan) labels bracket g c given); [|now apply probes].
  intros i Hi. pose proof (is_near_sound _ _ _ _ _ _ told (sizes i Hi)) as near. cbn [Sum fst snd] in near.
  rewrite !(dot_ext_l _ _ _ _ (real_axis _ _ _)), !dot_scale, dot_past_the_end, dot_basis, real_0, real_big in near by assumption.
  refine (Rle_trans _ _ _ (Req_le _ _ _) near). f_equal. cbn [g scale_head v]. ring.
Qed.

Theorem enclosed_sound d s bias pivot plan model labels radius :
  check_enclosed d s bias pivot plan model labels radius = true ->
  forall m, admissible d s bias labels m ->
  exists gain, 0 < gain /\ unit_at pivot (with_gain gain m) /\ within d (Q2R radius) (with_gain gain m) (entries model).
Proof.
  intros checked [[|h [|]] c] assumed; try (destruct assumed; discriminate).
  destruct (scaled_sound _ _ _ _ _ _ _ _ _ _ checked assumed) as [positive _].
  exists (/ (IZR (sign plan) * v h pivot)). pose proof (Rinv_0_lt_compat _ positive) as gains.
  pose proof (Rinv_l _ (Rgt_not_eq _ _ positive)) as unit. set (gain := / _) in *. clearbody gain.
  split; [exact gains|]. split.
  - repeat constructor. cbn [v]. unfold scale, sign in *. destruct (rising plan); split_Rabs; lra.
  - apply (scaled_sound _ _ _ _ _ _ _ _ _ _ checked); [|cbn [v]; unfold scale; lra].
    pose proof (gain_keeps_labels d (scale_of s) gain (Build_Model [h] c) labels gains) as keeps.
    destruct assumed as [_ assumed]. split; [reflexivity|]. destruct bias; [now apply keeps|].
    destruct assumed as [[no_c no_u%Forall_inv] given]. split; [|now apply keeps].
    cbn [Model.c] in *. split; [cbn [Model.c]; rewrite no_c; ring | now repeat constructor].
Qed.

(** * This one gives the labels *)

Definition check_labels d s (model : ModelData) (labels : list Label) : bool :=
  let m := Enclosure.ready d 0 (Transcript.rescaled s model) in
  let at_precision l bits :=
    match Enclosure.enclose d m (labelled l) bits with
    | Some (lower, upper) => if above_zero l then big_ltb 0 lower else big_leb upper 0
    | None => false
    end in
  forallb (fun l => if at_precision l 80%bigZ then true else at_precision l 320%bigZ) labels.

Lemma labels_sound d s model labels :
  check_labels d s model labels = true -> gives_labels d (with_scale (scale_of s) (entries model)) labels.
Proof.
  unfold check_labels. cbv zeta. rewrite forallb_forall, <- Transcript.output_rescaled. intros all.
  apply Forall_forall. intros l [shown|shown]%all%orb_prop; revert shown.
  all: destruct (Enclosure.enclose _ _ _ _) as [[lower upper]|] eqn:found; [|easy].
  all: apply Enclosure.enclose_sound in found as [above below]; cbn [fst snd] in *; cbv zeta.
  all: destruct (above_zero l); [intros H%big_ltb_true | intros H%big_leb_true]; rewrite real_0 in H; lra.
Qed.

Definition check_own d s (bias : bool) pivot (model : ModelData) labels : bool :=
  match data_heads model with
  | [h] => (pivot <? d)%nat && big_eqb (big_abs (at_ (big_row d (data_v h) 0) pivot)) 1
  | _ => false
  end && (bias || Exactness.check_unbiased d model) && check_labels d s model labels.

Lemma own_sound d s bias pivot model labels : check_own d s bias pivot model labels = true ->
  admissible d s bias labels (entries model) /\ unit_at pivot (entries model).
Proof.
  intros [[one plain]%andb_prop given%labels_sound]%andb_prop. unfold admissible, unit_at.
  replace (heads (entries model)) with (map (head_entries 0) (data_heads model)) by reflexivity.
  destruct (data_heads model) as [|h [|]]; try easy. apply andb_prop in one as [inside%Nat.ltb_lt unit%big_eqb_true].
  split; [split; [reflexivity|]; destruct bias; auto using Exactness.unbiased_sound|].
  repeat constructor. cbn [head_entries v]. rewrite <- (real_row d), <- real_1, <- unit by assumption. symmetry. apply real_abs.
Qed.

Definition all_near d s bias pivot model labels radius : Prop :=
  forall m, admissible d s bias labels m ->
  exists gain, 0 < gain /\ unit_at pivot (with_gain gain m) /\ within d (Q2R radius) (with_gain gain m) (entries model).

Theorem fitted_sound d s bias pivot plan model labels radius :
  check_enclosed d s bias pivot plan model labels radius && check_own d s bias pivot model labels = true ->
  all_near d s bias pivot model labels radius /\ admissible d s bias labels (entries model) /\ unit_at pivot (entries model).
Proof. intros [near own%own_sound]%andb_prop. exact (conj (enclosed_sound _ _ _ _ _ _ _ _ near) own). Qed.

Theorem exact_sound d s bias pivot plan model labels radius most :
  check_enclosed d s bias pivot plan model labels radius && check_own d s bias pivot model labels &&
  Exactness.check_exactness d model radius most = true ->
  all_near d s bias pivot model labels radius /\
  admissible d s bias labels (entries model) /\ unit_at pivot (entries model) /\
  denominators_at_most most d (entries model) /\
  (forall m, admissible d s bias labels m -> unit_at pivot m -> denominators_at_most most d m ->
             same_parameters d m (entries model)).
Proof.
  intros [fitted [fractions unique]%Exactness.exactness_sound]%andb_prop.
  destruct (fitted_sound _ _ _ _ _ _ _ _ fitted) as (near & own & unit). apply andb_prop in fitted as [checked _].
  refine (conj near (conj own (conj unit (conj fractions _)))).
  intros [[|h [|]] c] assumed; try (destruct assumed; discriminate). intros one%Forall_inv. apply unique.
  destruct (scaled_sound _ _ _ _ _ _ _ _ _ _ checked assumed) as [positive bounded]. apply bounded.
  revert positive one. unfold sign. destruct (rising plan); split_Rabs; lra.
Qed.

(** With v = 1, the lone token 2 is above 0. *)
Example a_wrong_label_is_refused :
  let model := Build_ModelData [Build_HeadData (Dense []) [] (Dense [[1%Q]]) 1] [] in
  map (fun above => check_labels 1 1 model [label [[2%Q]] above]) [true; false] = [true; false].
Proof. now vm_compute. Qed.
