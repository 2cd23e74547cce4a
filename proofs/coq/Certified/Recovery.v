(** The theorems that a recovery certificate applies.

    The answers bound how far a rival's outputs are from the model's (Transcript.v).  From that, the
    argument that fits the plan bounds how far its entries are.  For an exact claim, that distance
    leaves room for only one set of fractions (Exactness.v). *)

From Coq Require Import Bool Lia.
From ExactAttn Require Import Certified.Exchanges.
From ExactAttn Require Certified.Transcript Certified.Exactness.
From ExactAttn Require Certified.OneHead Certified.Cross Certified.Ranks Certified.ManyHeads Certified.Designs.
Open Scope R_scope.

(** How the queries were laid out.  A wrong plan can only make the check fail. *)
Inductive Plan :=
| ProbePlan (pivot : nat) (signs : list Z)
| CrossPlan (pivot : nat) (signs : list Z) (r : nat) (rows columns : list nat) (inverse : list (list Q))
| GridPlan (H : nat) (a b a_inverse b_inverse : list (list Q)) (line : Q)
| DesignPlan (design : Designs.Design).

Definition zeros_and d (rows columns : list nat) m (P : Prop) : Prop :=
  match rows ++ columns with [] => P | _ => zero_in d rows columns m /\ P end.

Lemma with_zeros d rows columns m P : zeros_and d rows columns m P <-> zero_in d rows columns m /\ P.
Proof.
  destruct rows, columns; try reflexivity. split; [split; [now apply Forall_forall | assumption] | now intros []].
Qed.

(** For given data this unfolds to the definition that a certificate's file spells out. *)
Definition admissible (d : nat) (s : Q) (bias : bool) (plan : Plan) (answers : list Answer) (m : Model) : Prop :=
  let gives_answers := gives d (with_scale (scale_of s) m) answers in
  let rest := if bias then gives_answers else unbiased d m /\ gives_answers in
  match plan with
  | ProbePlan _ _ => length (heads m) = 1%nat /\ rest
  | CrossPlan _ _ r _ _ _ => length (heads m) = 1%nat /\ rank_at_most r d m /\ rest
  | GridPlan H _ _ _ _ _ => (length (heads m) <= H)%nat /\ rest
  | DesignPlan design =>
      length (heads m) = 1%nat /\ zeros_and d (Designs.zero_rows design) (Designs.zero_columns design) m rest
  end.

(** * Every admissible model is near this one *)

Definition check_radius d s bias plan model answers exchanges radius : bool :=
  match plan with
  | ProbePlan pivot signs => OneHead.check_one_head d s bias model exchanges radius pivot signs
  | CrossPlan pivot signs r rows columns inverse =>
      Cross.check_cross d s bias model exchanges radius pivot signs r rows columns inverse
  | GridPlan H a b a_inverse b_inverse line =>
      ManyHeads.check_many_heads d s bias model exchanges radius H a b a_inverse b_inverse line
  | DesignPlan design => Designs.check_design d s bias model answers radius design
  end.

Lemma radius_sound d s bias plan model answers exchanges inside radius :
  Transcript.compare d s model answers = Some (exchanges, inside) ->
  check_radius d s bias plan model answers exchanges radius = true ->
  forall m, admissible d s bias plan answers m -> within d (Q2R radius) m (entries model).
Proof.
  intros compared checked m assumed.
  destruct (Transcript.compare_sound _ _ _ _ _ _ compared) as [fit _]. specialize (fit m).
  unfold admissible in assumed. destruct plan; cbv beta iota delta [check_radius] in checked.
  - eapply OneHead.one_head_sound; [exact checked | ..]; destruct bias; try discriminate; tauto.
  - eapply Cross.cross_sound; [exact checked | ..]; destruct bias; try discriminate; tauto.
  - eapply ManyHeads.many_heads_sound; [exact checked | ..]; destruct bias; try discriminate; tauto.
  - destruct assumed as [one assumed%with_zeros].
    eapply Designs.design_sound; [exact checked | ..]; destruct bias; try discriminate; tauto.
Qed.

Definition check_enclosed d s bias plan model answers radius : bool :=
  match Transcript.compare d s model answers with
  | Some (exchanges, _) => check_radius d s bias plan model answers exchanges radius
  | None => false
  end.

Theorem enclosed_sound d s bias plan model answers radius :
  check_enclosed d s bias plan model answers radius = true ->
  forall m, admissible d s bias plan answers m -> within d (Q2R radius) m (entries model).
Proof.
  unfold check_enclosed.
  destruct (Transcript.compare d s model answers) as [[exchanges inside] |] eqn:compared; [| discriminate].
  exact (radius_sound _ _ _ _ _ _ _ _ _ compared).
Qed.

(** * This one is admissible, and the only such model of small fractions *)

Definition check_class d (bias : bool) plan model : bool :=
  let count := length (data_heads model) in
  (if bias then true else Exactness.check_unbiased d model) &&
  match plan with
  | ProbePlan _ _ => Nat.eqb count 1
  | CrossPlan _ _ r _ _ _ => Nat.eqb count 1 && Ranks.check_rank r d model
  | GridPlan H _ _ _ _ _ => Nat.leb count H
  | DesignPlan design =>
      Nat.eqb count 1 &&
      forallb (Designs.check_zeros d (Designs.zero_rows design) (Designs.zero_columns design)) (data_heads model)
  end.

Lemma class_sound d s bias plan model answers :
  check_class d bias plan model = true ->
  gives d (with_scale (scale_of s) (entries model)) answers ->
  admissible d s bias plan answers (entries model).
Proof.
  unfold check_class, admissible. intros [biases shape]%andb_true_iff given.
  pose proof (Exactness.unbiased_sound d model) as no_bias.
  replace (length (heads (entries model))) with (length (data_heads model)) by (symmetry; apply map_length).
  destruct plan.
  - apply Nat.eqb_eq in shape. destruct bias; auto.
  - apply andb_true_iff in shape as [count%Nat.eqb_eq rank%Ranks.rank_sound]. destruct bias; auto.
  - apply Nat.leb_le in shape. destruct bias; auto.
  - apply andb_true_iff in shape as [count%Nat.eqb_eq zeros]. split; [exact count|]. apply with_zeros.
    split; [|destruct bias; auto]. apply Forall_map, Forall_forall. rewrite forallb_forall in zeros.
    now intros h [H _]%zeros%Designs.zeros_sound.
Qed.

Definition check_fitted d s bias plan model answers radius : bool :=
  match Transcript.compare d s model answers with
  | Some (exchanges, true) => check_radius d s bias plan model answers exchanges radius && check_class d bias plan model
  | _ => false
  end.

Theorem fitted_sound d s bias plan model answers radius :
  check_fitted d s bias plan model answers radius = true ->
  (forall m, admissible d s bias plan answers m -> within d (Q2R radius) m (entries model)) /\
  admissible d s bias plan answers (entries model).
Proof.
  unfold check_fitted.
  destruct (Transcript.compare d s model answers) as [[exchanges [|]] |] eqn:compared; try discriminate.
  intros [near in_class]%andb_true_iff. destruct (Transcript.compare_sound _ _ _ _ _ _ compared) as [_ given].
  split; [exact (radius_sound _ _ _ _ _ _ _ _ _ compared near) | apply class_sound; auto].
Qed.

Definition check_exact d s bias plan model answers radius most : bool :=
  check_fitted d s bias plan model answers radius && Exactness.check_exactness d model radius most.

Theorem exact_sound d s bias plan model answers radius most :
  check_exact d s bias plan model answers radius most = true ->
  (forall m, admissible d s bias plan answers m -> within d (Q2R radius) m (entries model)) /\
  admissible d s bias plan answers (entries model) /\ denominators_at_most most d (entries model) /\
  (forall m, admissible d s bias plan answers m -> denominators_at_most most d m ->
             same_parameters d m (entries model)).
Proof.
  intros [[enclosed own]%fitted_sound [fractions unique]%Exactness.exactness_sound]%andb_true_iff.
  split; [exact enclosed |]. split; [exact own |]. split; auto.
Qed.
