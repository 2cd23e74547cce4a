(** The theorems that a Transformer's certificate applies.

    Lines.v bounds the network.  Between its kinks the model is one head, so there a rival's answers are
    nearly those of a head with the rival's W (step 5), and Designs.v bounds that. *)

From ExactAttn Require Import Certified.Outputs.
From ExactAttn Require Certified.Designs Certified.Exactness.
Open Scope R_scope.

(** A wrong plan can only make the check fail. *)
Record Plan := {
  start : list Q; step : list Q;  (* of the lines *)
  misfit : Q; network_radius : Q;
  sides : list bool; slope : list Q;  (* of the piece, and the gradient in it *)
  widening : Q; design : Designs.Design }.

Definition admissible d (s : Q) (count : nat) (answers : list Answer) (t : Transformer) : Prop :=
  (length (kinks t) <= count)%nat /\ transformer_gives d (scale_of s) t answers.

(** * Step 5: in one piece, the network is linear *)

Definition on_sides d (sided : list (bool * BigKink)) (x : list bigQ) : bool :=
  forallb (fun '(side, k) => big_leb 0 (big_signed side (big_dot d x (snd k)))) sided.

Definition gradient (v : list bigQ) (sided : list (bool * BigKink)) (i : nat) : bigQ :=
  ((at_ v i + big_sum sided (fun '(side, k) => big_signed (fst k) (big_signed side (at_ (snd k) i)))) / big_Z 2)%bigQ.

Lemma linear_in_a_piece d t v sided z :
  linear t = real_vec v -> kinks t = map real_kink (map snd sided) ->
  (forall side k, In (side, k) sided -> 0 <= signed side (dot d z (real_vec (snd k)))) ->
  network d t z = dot d z (fun i => real (gradient v sided i)).
Proof.
  intros Hv Hkinks inside. unfold network. rewrite Hv, Hkinks, !Sum_map.
  set (part := fun (e : bool * BigKink) i => signed (fst (snd e)) (signed (fst e) (real_vec (snd (snd e)) i))).
  rewrite (Sum_ext _ _ (fun e => dot d z (part e))), <- dot_Sum.
  - unfold Rdiv. rewrite Rmult_comm, Rmult_plus_distr_l. symmetry. apply Sum_linear. intros i _.
    unfold gradient. rewrite real_div, real_add, real_Z, real_sum, (Sum_ext _ _ (fun e => part e i)).
    + unfold real_vec. field.
    + intros [side k] _. now rewrite !real_signed.
  - intros [side k] own%inside. unfold part. rewrite !dot_signed. cbn [fst snd real_kink upward across]. f_equal.
    revert own. destruct side; cbn [signed]; split_Rabs; lra.
Qed.

Definition is_pair (a : Answer) : bool := (length (tokens a) =? 2)%nat.

(** What the head with v = [slope] and a rival's W must answer. *)
Definition derived d (plan : Plan) (answers : list Answer) : list Answer :=
  tabulate d (fun i => let y := nth i (slope plan) 0%Q in
                       answer [tabulate d (fun k => if Nat.eq_dec k i then 1 else 0)%Q] y y) ++
  map (fun a => answer (tokens a) (low a - widening plan) (high a + widening plan)) (filter is_pair answers).

Definition check_piece d (model : TransformerData) (plan : Plan) (answers : list Answer) : bool :=
  let sided := combine (sides plan) (big_kinks model) in
  let count := length (data_kinks model) in
  (length (sides plan) =? count)%nat &&
  forallb (fun i => big_eqb (gradient (big_vec (data_linear model)) sided i) (at_ (big_vec (slope plan)) i)) (seq 0 d) &&
  forallb (fun a => forallb (fun x => let x := big_vec x in
      on_sides d sided x &&
      big_leb ((1 + big_nat count) * (big (network_radius plan) * sum_norm d x) / big_Z 2) (big (widening plan)))
    (tokens a)) (filter is_pair answers).

Definition head_in_piece (plan : Plan) (t : Transformer) : Model :=
  {| heads := [{| W := attention t; u := zero; v := vec_of (slope plan) |}]; c := 0 |}.

Definition network_within d radius (t t' : Transformer) : Prop :=
  (forall i, (i < d)%nat -> Rabs (linear t i - linear t' i) <= radius) /\
  exists sorted, Permutation (kinks t) sorted /\ Forall2 (kink_within d radius) sorted (kinks t').

Lemma seconds_of_combine {A B} (l : list A) (m : list B) : length l = length m -> map snd (combine l m) = m.
Proof. revert m. induction l; intros [|y m] H; try easy. cbn. f_equal. auto. Qed.

Lemma pair_is_near d h model plan answers t a x b :
  check_piece d model plan answers = true -> network_within d (Q2R (network_radius plan)) t (transformer_of model) ->
  In a (filter is_pair answers) -> tokens a = [x; b] ->
  let z := mean_token d h [vec_of x; vec_of b] in
  Rabs (network d t z - dot d z (vec_of (slope plan))) <= Q2R (widening plan).
Proof.
  intros [[counted%Nat.eqb_eq slopes]%andb_prop pairs]%andb_prop [linears bent] Ha tokens_are z.
  rewrite forallb_range in slopes. rewrite forallb_forall in pairs. specialize (pairs a Ha).
  rewrite tokens_are in pairs. cbn [forallb] in pairs. rewrite !andb_true_iff in pairs. unfold on_sides in pairs.
  destruct pairs as ([x_inside x_short%big_leb_true] & [b_inside b_short%big_leb_true] & _).
  rewrite forallb_forall in x_inside, b_inside.
  destruct (mean_of_two d h (vec_of x) (vec_of b)) as (p & weight & mixed). fold z in mixed.
  rewrite (dot_ext d z _ (fun i => real (gradient (big_vec (data_linear model)) (combine (sides plan) (big_kinks model)) i)))
    by (intros i Hi; rewrite (big_eqb_true _ _ (slopes i Hi)); symmetry; apply real_big_vec).
  rewrite <- (linear_in_a_piece d (transformer_of model)).
  - rewrite real_div, !real_mul, real_add, real_1, real_nat, !real_big, real_Z in x_short, b_short.
    set (r := Q2R (network_radius plan)) in *.
    eapply Rle_trans; [apply (networks_near d r
      (p * (r * real (sum_norm d (big_vec x))) + (1 - p) * (r * real (sum_norm d (big_vec b))))); trivial|].
    + intros y y' close. rewrite <- Norms.dot_minus_r, mixed, <- !big_vec_is.
      apply Rle_trans with (1 := Rabs_triang _ _). rewrite !Rabs_mult, (Rabs_pos_eq p), (Rabs_pos_eq (1 - p)) by lra.
      apply Rplus_le_compat; apply Rmult_le_compat_l; try lra; now apply dot_at_most.
    + cbn [transformer_of kinks]. rewrite map_length. nra.
  - symmetry. apply big_vec_is.
  - rewrite seconds_of_combine, real_kinks; [reflexivity|]. unfold big_kinks. now rewrite map_length.
  - intros side k there. pose proof (big_leb_true _ _ (x_inside _ there)) as for_x. apply b_inside, big_leb_true in there.
    rewrite real_0, real_signed, real_dot, big_vec_is in for_x, there. rewrite mixed.
    destruct side; cbn [signed] in *; nra.
Qed.

Lemma derived_sound d s model plan answers t :
  check_piece d model plan answers = true -> network_within d (Q2R (network_radius plan)) t (transformer_of model) ->
  transformer_gives d s t answers -> gives d (with_scale s (head_in_piece plan t)) (derived d plan answers).
Proof.
  intros checked near given. apply Forall_app. split; apply Forall_map, Forall_forall; unfold run;
    cbn [with_scale head_in_piece heads c map Sum tokens low high]; intros a Ha; rewrite !Rplus_0_r.
  - apply in_range in Ha. cbn [input_of map]. rewrite attend_one, (dot_ext_l d _ (basis a)), dot_basis; trivial.
    + split; apply Rle_refl.
    + intros k Hk. unfold vec_of, basis. rewrite nth_tabulate by assumption.
      destruct Nat.eq_dec; [apply RMicromega.Q2R_1 | apply RMicromega.Q2R_0].
  - destruct (proj1 (filter_In _ _ _) Ha) as [asked two]. apply (proj1 (Forall_forall _ _) given) in asked.
    unfold is_pair in two. destruct (tokens a) as [|x [|b [|]]] eqn:tokens_are; try easy.
    pose proof (pair_is_near d (scale_head s (Build_Head (attention t) zero zero)) _ _ _ _ _ _ _ checked near Ha tokens_are)
      as close. cbv zeta in close. rewrite dot_mean in close. rewrite Q2R_minus, Q2R_plus.
    unfold run_transformer, with_v, scale_head in *. cbn [input_of map W u v] in *. revert close. split_Rabs; lra.
Qed.

(** * Every admissible Transformer is near this one *)

Definition check_enclosed d s plan (model : TransformerData) answers (radius : Q) : bool :=
  let table := lone_table answers in
  let own := big (network_radius plan) in
  check_linear d table own (big_vec (data_linear model)) &&
  check_kinks d table (big_vec (start plan)) (big_vec (step plan)) (big (misfit plan)) own (big_kinks model) &&
  big_leb own (big radius) && check_piece d model plan answers &&
  Designs.check_plain d s false (Build_ModelData [head_data s model (slope plan)] []) (derived d plan answers)
                      radius (design plan).

Theorem enclosed_sound d s plan model answers radius : check_enclosed d s plan model answers radius = true ->
  forall t, admissible d s (length (data_kinks model)) answers t ->
            transformer_within d (Q2R radius) t (transformer_of model).
Proof.
  unfold check_enclosed. cbv zeta. rewrite !andb_true_iff.
  intros [[[[linears bent] small%big_leb_true] piece] scores] t [few given]. rewrite !real_big in small.
  assert (told : tells d (network d t) (lone_table answers)).
  { apply lone_table_sound; [apply network_ext|]. intros a x Ha%(proj1 (Forall_forall _ _) given) lone.
    rewrite lone in Ha. now rewrite <- (run_on_one d (scale_of s)). }
  assert (near : network_within d (Q2R (network_radius plan)) t (transformer_of model)).
  { unfold network_within. rewrite <- real_big, <- real_kinks. split.
    - cbn [transformer_of linear]. rewrite <- big_vec_is. now apply (linear_sound _ _ _ _ _ told).
    - refine (kinks_sound _ _ _ _ _ _ _ _ told _ bent). unfold big_kinks. now rewrite map_length. }
  destruct (Designs.plain_sound _ _ _ _ _ _ _ scores (head_in_piece plan t)) as (_ & one & order & heads_near).
  - reflexivity.
  - intros _. split; [reflexivity | now repeat constructor].
  - exact (derived_sound _ _ _ _ _ _ piece near given).
  - apply Permutation_length_1_inv in order as ->. inversion_clear heads_near as [|? ? ? ? head_near _].
    destruct near as (v_near & sorted & order & paired). split.
    + intros i Hi. split; [specialize (v_near i Hi); lra | now apply head_near].
    + exists sorted. split; [exact order|]. apply (Forall2_weaken _ _ _ _ paired).
      intros k k' _ _ (sign & same & close). split; [exact sign|]. exists same. intros i Hi%close. lra.
Qed.

Theorem fitted_sound d s plan model answers radius :
  check_enclosed d s plan model answers radius && check_outputs d s model answers = true ->
  (forall t, admissible d s (length (data_kinks model)) answers t ->
             transformer_within d (Q2R radius) t (transformer_of model)) /\
  admissible d s (length (data_kinks model)) answers (transformer_of model).
Proof.
  intros [near given%outputs_sound]%andb_prop. split; [exact (enclosed_sound _ _ _ _ _ _ near)|].
  split; [cbn [transformer_of kinks]; now rewrite map_length | exact given].
Qed.

(** * It is the only one of small fractions *)

Definition check_fractions d (model : TransformerData) (radius : Q) (most : Z) : bool :=
  let small := Exactness.small_denominators most d in
  big_ltb (big radius * (big_Z most * big_Z most)) 1 && small (big_vec (data_linear model)) &&
  forallb (fun i => small (big_row d (data_attention model) i)) (seq 0 d) &&
  forallb (fun k => small (big_vec (snd k))) (data_kinks model).

Lemma fractions_sound d model radius most : check_fractions d model radius most = true ->
  transformer_fractions most d (transformer_of model) /\
  forall t, transformer_within d (Q2R radius) t (transformer_of model) -> transformer_fractions most d t ->
            transformer_within d 0 t (transformer_of model).
Proof.
  unfold check_fractions. cbv zeta. rewrite !andb_true_iff, forallb_range, forallb_forall.
  intros [[[small%big_ltb_true of_v] of_W] of_kinks]. rewrite !real_mul, real_Z, real_big, real_1 in small.
  assert (own : transformer_fractions most d (transformer_of model)).
  { split; [intros i Hi; split; [|intros j Hj] | apply Forall_map, Forall_forall; intros k Hk i Hi];
      cbn [transformer_of linear attention kink_of across];
      [rewrite <- real_big_vec | rewrite <- (real_row d) | rewrite <- real_big_vec];
      eauto using Exactness.small_denominators_sound. }
  assert (equal : forall x y, fraction most x -> fraction most y -> Rabs (x - y) <= Q2R radius -> Rabs (x - y) <= 0).
  { intros x y Hx Hy <-%(Exactness.near_fractions_equal _ _ _ _ small Hx Hy). split_Rabs; lra. }
  split; [exact own|]. intros t (near & sorted & order & paired) [entries of_rival]. destruct own as [own_entries own_kinks].
  split.
  - intros i Hi. split; [|intros j Hj]; apply equal; now (apply entries || apply own_entries || apply near).
  - exists sorted. split; [exact order|]. apply (Permutation_Forall order) in of_rival.
    rewrite Forall_forall in of_rival, own_kinks. apply (Forall2_weaken _ _ _ _ paired).
    intros k k' Hk Hk' (sign & same & close). split; [exact sign|]. exists same. intros i Hi. apply equal; auto.
    destruct same; [now apply of_rival|]. destruct (of_rival k Hk i Hi) as (p & q & bound & ->).
    exists (- p)%Z, q. split; [exact bound|]. rewrite opp_IZR. cbn [signed]. unfold Rdiv. ring.
Qed.

Theorem exact_sound d s plan model answers radius most :
  check_enclosed d s plan model answers radius && check_outputs d s model answers &&
  check_fractions d model radius most = true ->
  let admissible := admissible d s (length (data_kinks model)) answers in
  (forall t, admissible t -> transformer_within d (Q2R radius) t (transformer_of model)) /\
  admissible (transformer_of model) /\ transformer_fractions most d (transformer_of model) /\
  (forall t, admissible t -> transformer_fractions most d t -> transformer_within d 0 t (transformer_of model)).
Proof.
  intros [[near own]%fitted_sound [fractions unique]%fractions_sound]%andb_prop.
  split; [exact near|]. split; [exact own|]. split; auto.
Qed.
