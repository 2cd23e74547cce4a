(** Two heads that given tokens, or given answers, do not tell apart. *)

From Coq Require Import Bool Lia.
From ExactAttn Require Import Certified.Numbers.
From ExactAttn Require Certified.Transcript Certified.Recovery.
From ExactAttn Require Export Certified.Claims.
Open Scope R_scope.

(** * Both give the answers *)

Definition check_gives d s model answers : bool :=
  match Transcript.compare d s model answers with Some (_, inside) => inside | None => false end.

Theorem gives_sound d s model answers :
  check_gives d s model answers = true -> gives d (with_scale (scale_of s) (entries model)) answers.
Proof.
  unfold check_gives. destruct (Transcript.compare _ _ _ _) as [[exchanges inside]|] eqn:E; [|easy].
  apply (Transcript.compare_sound _ _ _ _ _ _ E).
Qed.

(** * They differ *)

Definition same_row (d : nat) (x y : list bigQ) : bool := forallb (fun i => big_eqb (at_ x i) (at_ y i)) (seq 0 d).

Lemma same_row_iff d x y : same_row d x y = true <-> vec_eq d (real_vec x) (real_vec y).
Proof.
  unfold same_row. rewrite forallb_range.
  split; intros H i Hi%H; now destruct (big_eqb_spec (at_ x i) (at_ y i)).
Qed.

Definition same_values (d : nat) (left right : ModelData) (g h : HeadData) : bool :=
  big_eqb (big (nth 0 (data_c left) 0%Q)) (big (nth 0 (data_c right) 0%Q)) &&
  same_row d (big_row d (data_v g) 0) (big_row d (data_v h) 0).

Lemma same_values_iff d left right g h : same_values d left right g h = true <->
  c (entries left) = c (entries right) /\ vec_eq d (v (head_entries 0 g)) (v (head_entries 0 h)).
Proof.
  unfold same_values. rewrite andb_true_iff, same_row_iff, <- (reflect_iff _ _ (big_eqb_spec _ _)), !real_big.
  split; intros [Hc Hv]; (split; [exact Hc|]); intros i Hi; specialize (Hv i Hi); now rewrite !real_row in *.
Qed.

Definition check_differ (d : nat) (left right : ModelData) : bool :=
  match data_heads left, data_heads right with
  | [g], [h] =>
      negb (same_values d left right g h && same_row d (big_vec (data_u g)) (big_vec (data_u h)) &&
            forallb (fun i => same_row d (big_row d (data_W g) i) (big_row d (data_W h) i)) (seq 0 d))
  | _, _ => false
  end.

Theorem differ_sound d left right :
  check_differ d left right = true -> ~ same_parameters d (entries left) (entries right).
Proof.
  unfold check_differ. intros checked (Hc & sorted & order & same). cbn [entries heads] in order, same.
  destruct (data_heads left) as [|g [|? ?]]; try easy. destruct (data_heads right) as [|h [|? ?]]; try easy.
  apply Permutation_length_1_inv in order as ->. inversion_clear same as [|? ? ? ? [[HW Hu] Hv] _].
  apply negb_true_iff, not_true_iff_false in checked. apply checked.
  rewrite !andb_true_iff, same_values_iff, same_row_iff, forallb_range. repeat split; trivial.
  - intros i Hi. symmetry. now apply Hv.
  - intros i Hi. rewrite !real_big_vec. symmetry. now apply Hu.
  - intros i Hi. apply same_row_iff. intros j Hj. rewrite !real_row by assumption. symmetry. now apply HW.
Qed.

(** * They agree on a plane

    If each column of W, and u, changes by a multiple of the normal, then all the scores of an input
    change by one number, which softmax does not see. *)

Lemma shifted_scores d g h X shift : vec_eq d (v g) (v h) ->
  (forall x, In x X -> score d h x (last X zero) = score d g x (last X zero) + shift) -> attend d g X = attend d h X.
Proof.
  intros Hv H. apply Sum_ext. intros x Hx. rewrite (dot_ext _ _ _ _ Hv). f_equal. unfold softmax.
  rewrite (Sum_linear X (exp shift) (fun y => exp (score d g y (last X zero))) 0 (fun _ => 0) (fun y => exp (score d h y _)))
    by (intros y Hy; rewrite H, exp_plus by assumption; ring).
  rewrite H, exp_plus, Rmult_0_l, Rplus_0_r by assumption. unfold Rdiv. rewrite Rinv_mult.
  generalize (/ Sum X (fun y => exp (score d g y (last X zero)))). intros r. field. apply exp_neq_0.
Qed.

Definition moved (d : nat) (x : list bigQ) (t : Q) (along : list Q) : list bigQ :=
  tabulate d (fun j => at_ x j + big t * big (nth j along 0%Q))%bigQ.

Lemma moved_sound d x t along y : same_row d y (moved d x t along) = true ->
  vec_eq d (real_vec y) (add (real_vec x) (scale (Q2R t) (vec_of along))).
Proof.
  intros H%same_row_iff j Hj. rewrite H by assumption. unfold moved.
  now rewrite real_tabulate, real_add, real_mul, !real_big.
Qed.

(** The right W is the left plus normal times [of_W], and likewise for u. *)
Definition check_plane (d : nat) (left right : ModelData) (normal of_W : list Q) (of_u : Q) : bool :=
  match data_heads left, data_heads right with
  | [g], [h] =>
      same_values d left right g h && same_row d (big_vec (data_u h)) (moved d (big_vec (data_u g)) of_u normal) &&
      forallb (fun i => same_row d (big_row d (data_W h) i) (moved d (big_row d (data_W g) i) (nth i normal 0%Q) of_W))
              (seq 0 d)
  | _, _ => false
  end.

Theorem plane_sound d s left right normal level of_W of_u : check_plane d left right normal of_W of_u = true ->
  agree_on_plane d (vec_of normal) level (with_scale s (entries left)) (with_scale s (entries right)).
Proof.
  unfold check_plane, agree_on_plane, run. intros checked X inside. rewrite Forall_forall in inside.
  cbn [with_scale heads c]. unfold entries at 1 3. cbn [heads].
  destruct (data_heads left) as [|g [|? ?]]; try easy. destruct (data_heads right) as [|h [|? ?]]; try easy.
  rewrite !andb_true_iff, same_values_iff, forallb_range in checked. destruct checked as [[[-> Hv] Hu%moved_sound] HW].
  cbn [map Sum]. do 2 f_equal. set (b := last X zero). set (k := s * (dot d (vec_of of_W) b + Q2R of_u)).
  apply shifted_scores with (k * level); [exact Hv|]. fold b. intros x <-%inside. unfold score.
  symmetry. rewrite <- (Rmult_1_l (dot d x _)) at 1. symmetry. apply Sum_linear. intros i Hi%in_range.
  cbn [scale_head head_entries W u]. rewrite !dot_scale.
  assert (row : vec_eq d (mat_of (data_W h) i) (add (mat_of (data_W g) i) (scale (vec_of normal i) (vec_of of_W)))).
  { intros j Hj. pose proof (moved_sound _ _ _ _ _ (HW i Hi) j Hj) as E. unfold add in E. now rewrite !real_row in E. }
  rewrite (dot_ext_both _ _ _ b b row), dot_add, dot_scale by easy.
  specialize (Hu i Hi). unfold add, scale in *. rewrite !real_big_vec in Hu. rewrite Hu. unfold k. ring.
Qed.
