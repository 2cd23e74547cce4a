(** Labels, steps 1 and 2: two labels on either side of the boundary make one answer. *)

From Coq Require Import FunctionalExtensionality.
From ExactAttn Require Export Probes Certified.Claims Certified.Lone.
From ExactAttn Require Import Inequalities.
From ExactAttn Require Certified.Enclosure.
Open Scope R_scope.

(** * k sigma(k z) has a slope of at most 2 in k, whatever z is *)

Lemma slope_times_logit t : Rabs (t * (sigmoid t * (1 - sigmoid t))) <= 1.
Proof.
  pose proof (sigmoid_range t). pose proof (exp_ineq1_le t). pose proof (exp_ineq1_le (- t)). pose proof (exp_pos t).
  assert (exp t * (1 - sigmoid t) = sigmoid t) by (rewrite sigmoid_exp; field; lra).
  assert (exp (- t) * sigmoid t = 1 - sigmoid t) by (rewrite exp_Ropp, sigmoid_exp; field; lra).
  assert (t * (1 - sigmoid t) <= 1 /\ - t * sigmoid t <= 1) as [] by (split; nra). apply Rabs_le. nra.
Qed.

Lemma stretched k z : Rabs (k * sigmoid (k * z) - sigmoid z) <= 2 * Rabs (k - 1).
Proof.
  set (slope := fun x => 1 * sigmoid (x * z) + x * (sigmoid (x * z) * (1 - sigmoid (x * z)) * (1 * z + x * 0))).
  destruct (MVT_abs (fun x => x * sigmoid (x * z)) slope 1 k) as (x & moves & _).
  - intros x _. apply (derivable_pt_lim_mult id (comp sigmoid (id * fct_cte z)%F)); [apply derivable_pt_lim_id|].
    apply derivable_pt_lim_comp; [|apply sigmoid_slope].
    apply (derivable_pt_lim_mult id (fct_cte z)); [apply derivable_pt_lim_id | apply derivable_pt_lim_const].
  - rewrite !Rmult_1_l in moves. rewrite moves. apply Rmult_le_compat_r; [apply Rabs_pos|].
    generalize (slope_times_logit (x * z)), (sigmoid_range (x * z)). unfold slope. split_Rabs; lra.
Qed.

Lemma attend_pair d h x b :
  attend d h [x; b] = dot d b (v h) + sigmoid (score d h (fun i => x i - b i) b) * dot d (fun i => x i - b i) (v h).
Proof. rewrite <- attend_two. do 2 f_equal. extensionality i. unfold add. ring. Qed.

(** * Brackets *)

(** Two labels by their places: the one at or below 0, and the one above. *)
Definition inputs_of (labels : list Label) (places : nat * nat) : option (list (list Q) * list (list Q)) :=
  match nth_error labels (fst places), nth_error labels (snd places) with
  | Some (label below false), Some (label above true) => Some (below, above)
  | _, _ => None
  end.

Definition head_labels d (h : Head) (c : R) : list Label -> Prop := gives_labels d (Build_Model [h] c).

Lemma inputs_sound d h c labels places below above : head_labels d h c labels ->
  inputs_of labels places = Some (below, above) ->
  attend d h (input_of below) + c <= 0 < attend d h (input_of above) + c.
Proof.
  unfold inputs_of, head_labels, gives_labels. rewrite Forall_forall. intros given.
  destruct (nth_error labels (fst places)) as [[X [|]]|] eqn:first; try easy.
  destruct (nth_error labels (snd places)) as [[Y [|]]|] eqn:second; try easy. intros [= <- <-].
  apply nth_error_In, given in first, second. unfold run in *.
  cbn [labelled above_zero heads Model.c Sum] in first, second. lra.
Qed.

(** The t with x = y + t sign e_pivot, if there is one. *)
Definition offset d pivot (sign : Z) (y x : list Q) : option bigQ :=
  let t := (big_Z sign * (at_ (big_vec x) pivot - at_ (big_vec y) pivot))%bigQ in
  if same_token d (big_vec x) (moved d (big_vec y) t (axis d sign pivot)) then Some t else None.

Lemma offset_sound d pivot sign y x t w : (pivot < d)%nat -> offset d pivot sign y x = Some t ->
  dot d (vec_of x) w = dot d (vec_of y) w + real t * (IZR sign * w pivot).
Proof.
  unfold offset. cbv zeta. generalize (big_Z sign * (at_ (big_vec x) pivot - at_ (big_vec y) pivot))%bigQ.
  intros t' inside. destruct (same_token _ _ _) eqn:same; [|easy]. intros ->%Some_inj. apply same_token_sound in same.
  rewrite <- (dot_basis d pivot w inside), <- !dot_scale, <- dot_add. apply dot_ext_l. intros i Hi.
  rewrite <- real_big_vec, same, real_moved by assumption. unfold add, scale. now rewrite real_axis, real_big_vec.
Qed.

(** Step 1: moving a lone token along the pivot adds to its output just as much. *)
Definition check_lone d pivot sign labels (bracket : nat * nat * Answer) : bool :=
  let (places, a) := bracket in
  match inputs_of labels places, tokens a with
  | Some ([below], [above]), [y] =>
      match offset d pivot sign y below, offset d pivot sign y above with
      | Some t, Some t' => big_ltb t t' && big_leb (big (low a)) (- t') && big_leb (- t) (big (high a))
      | _, _ => false
      end
  | _, _ => false
  end.

Definition answers_with d h c (a : Answer) : Prop := Q2R (low a) <= attend d h (input_of (tokens a)) + c <= Q2R (high a).

Lemma lone_sound d pivot sign labels bracket h c : (pivot < d)%nat -> head_labels d h c labels ->
  check_lone d pivot sign labels bracket = true ->
  0 < IZR sign * v h pivot /\ (IZR sign * v h pivot = 1 -> answers_with d h c (snd bracket)).
Proof.
  intros inside given. destruct bracket as [places a]. unfold check_lone, answers_with. cbn [snd].
  destruct (inputs_of _ _) as [[[|below [|]] [|above [|]]]|] eqn:signs; try easy.
  destruct (tokens a) as [|y [|]]; try easy.
  destruct (offset _ _ _ _ below) as [t|] eqn:first; [|easy].
  destruct (offset _ _ _ _ above) as [t'|] eqn:second; [|easy].
  intros [[ordered%big_ltb_true lower%big_leb_true]%andb_prop upper%big_leb_true]%andb_prop.
  apply (inputs_sound _ _ _ _ _ _ _ given) in signs. cbn [input_of map] in *. rewrite !attend_one in *.
  rewrite (offset_sound _ _ _ _ _ _ _ inside first), (offset_sound _ _ _ _ _ _ _ inside second) in signs.
  rewrite real_opp, real_big in lower, upper. split; [nra | intros unit; rewrite unit in signs; lra].
Qed.

(** Step 2: stretching a by k in the probe [a + b; b] moves the output by at most 2 |k - 1| |a . v|.
    No entry of v is above [size]. *)
Definition check_pair d (size : Q) labels (bracket : nat * nat * Q * Answer) : bool :=
  let '(places, k, shown) := bracket in
  match inputs_of labels places with
  | Some ([x; b], [x'; b']) =>
      let a := moved d (big_vec x) (- big_Z 1) (big_vec b) in
      (if list_eq_dec Enclosure.token_eq_dec (tokens shown) [x; b] then true else false) &&
      (if Enclosure.token_eq_dec b b' then true else false) &&
      same_token d (big_vec x') (moved d (big_vec b) (big k) a) &&
      big_leb (big (low shown)) (- (big_Z 2 * big_abs (big k - 1) * (big size * sum_norm d a))) &&
      big_leb 0 (big (high shown))
  | _ => false
  end.

Lemma pair_sound d size labels bracket h c : head_labels d h c labels ->
  (forall i, (i < d)%nat -> Rabs (v h i) <= Q2R size) ->
  check_pair d size labels bracket = true -> answers_with d h c (snd bracket).
Proof.
  intros given small. destruct bracket as [[places k] shown]. unfold check_pair, answers_with. cbn [snd].
  destruct (inputs_of _ _) as [[[|x [|b [|]]] [|x' [|b' [|]]]]|] eqn:signs; try discriminate.
  destruct (list_eq_dec _ _ _) as [->|]; [|discriminate]. destruct (Enclosure.token_eq_dec b b') as [<-|]; [|discriminate].
  set (a := moved d (big_vec x) _ _). cbv zeta. rewrite !andb_true_iff.
  intros [[[_ longer%same_token_sound] lower%big_leb_true] upper%big_leb_true].
  apply (inputs_sound _ _ _ _ _ _ _ given) in signs. cbn [input_of map] in *. rewrite !attend_pair in *.
  assert (short : vec_eq d (fun i => vec_of x i - vec_of b i) (real_vec a)).
  { intros i Hi. unfold a. rewrite real_moved, real_opp, real_Z by assumption. unfold add, scale. rewrite !real_big_vec. ring. }
  assert (long : vec_eq d (fun i => vec_of x' i - vec_of b i) (scale (Q2R k) (real_vec a))).
  { intros i Hi. rewrite <- real_big_vec, longer, real_moved, real_big by assumption. unfold add. rewrite real_big_vec. ring. }
  unfold score in *. rewrite !(dot_ext_l _ _ _ _ short) in *. rewrite !(dot_ext_l _ _ _ _ long), !dot_scale in signs.
  set (z := dot d (real_vec a) (fun i => _ + u h i)) in *.
  pose proof (Rmult_le_compat _ _ _ _ (Rabs_pos _) (Rabs_pos _) (stretched (Q2R k) z) (dot_at_most d a _ _ small)) as moves.
  rewrite <- Rabs_mult in moves. apply (Rle_trans _ _ _ (Rle_abs _)) in moves.
  rewrite real_opp, !real_mul, real_abs, real_sub, real_1, real_Z, !real_big in lower. rewrite real_0, real_big in upper. lra.
Qed.
