(** A proved enclosure of a Transformer's output.  The weights are found once, for all its kinks. *)

From Coq Require Import FunctionalExtensionality.
From ExactAttn Require Import Certified.Exponential Certified.Enclosure.
From ExactAttn Require Certified.Slopes.
From ExactAttn Require Export Certified.Lines.
Open Scope R_scope.

(** * The model's numbers *)

Definition big_kinks (t : TransformerData) : list BigKink := map (fun k => (fst k, big_vec (snd k))) (data_kinks t).

Lemma big_vec_is x : real_vec (big_vec x) = vec_of x.
Proof. extensionality i. apply real_big_vec. Qed.

Lemma real_kinks t : map real_kink (big_kinks t) = kinks (transformer_of t).
Proof. unfold big_kinks. rewrite map_map. apply map_ext. intros k. unfold real_kink. cbn [fst snd]. now rewrite big_vec_is. Qed.

(** The head with the Transformer's scores and this v. *)
Definition head_data (s : Q) (t : TransformerData) (y : list Q) : HeadData :=
  {| data_W := data_attention t; data_u := []; data_v := Dense [y]; data_scale := s |}.

Lemma no_entries : vec_of [] = zero.
Proof. extensionality i. destruct i; apply RMicromega.Q2R_0. Qed.

(** * One token, exactly *)

Definition big_network d (v : list bigQ) (model : list BigKink) (x : list bigQ) : bigQ :=
  ((big_dot d x v + big_sum model (fun k => big_signed (fst k) (big_abs (big_dot d x (snd k))))) / big_Z 2)%bigQ.

Lemma real_network d t x :
  real (big_network d (big_vec (data_linear t)) (big_kinks t) (big_vec x)) = network d (transformer_of t) (vec_of x).
Proof.
  unfold big_network, network. rewrite real_div, real_add, real_Z, real_dot, real_sum, <- real_kinks, Sum_map, !big_vec_is.
  do 2 f_equal. apply Sum_ext. intros k _. now rewrite real_signed, real_abs, real_dot, big_vec_is.
Qed.

(** * More tokens, in intervals *)

Definition interval_network p d s (t : TransformerData) (X : list (list Q)) : I.type :=
  let seen := see d (ready_head d 0 (head_data s t [])) (last X []) in
  let runs := runs_of X in
  let shift := highest s (map seen runs) in
  let terms := map (fun run => (interval_weight p (around_scale p s) shift (seen run), big_vec (snd run))) runs in
  let total := interval_sum p terms fst in
  let along y := let y := big_vec y in
    I.div p (interval_sum p terms (fun term => I.mul p (fst term) (around p (big_dot d (snd term) y)))) total in
  let bent (k : bool * list Q) := if fst k then I.abs (along (snd k)) else I.neg (I.abs (along (snd k))) in
  I.div p (I.add p (along (data_linear t)) (interval_sum p (data_kinks t) bent)) (around p (big_Z 2)).

Lemma holds_network p d s t X :
  holds (interval_network p d s t X) (run_transformer d (scale_of s) (transformer_of t) (input_of X)).
Proof.
  unfold run_transformer, network. set (z := mean_token _ _ _). cbv beta delta [interval_network].
  set (shift := highest s (map (see d (ready_head d 0 (head_data s t [])) (last X [])) (runs_of X))).
  cbv zeta. fold shift. set (terms := map _ (runs_of X)).
  assert (along : forall y, holds (I.div p (interval_sum p terms (fun term => I.mul p (fst term)
                    (around p (big_dot d (snd term) (big_vec y))))) (interval_sum p terms fst)) (dot d z (vec_of y))).
  { intros y. unfold z. rewrite dot_mean, <- no_entries.
    change (with_v _ _) with (head_of 0 (head_data s t y)). rewrite (attend_is_mean _ _ _ _ (real shift)).
    unfold mean. rewrite !Sum_map.
    apply holds_div; apply holds_sum; intros run; cbn [fst snd]; [apply holds_mul; [|apply holds_around]|];
      exact (holds_weight p s shift (see d (ready_head d 0 (head_data s t [])) (last X []) run)). }
  apply holds_div; [apply holds_add; [apply along|] | rewrite <- (real_Z 2); apply holds_around].
  cbn [transformer_of kinks]. induction (data_kinks t) as [|[plus B] l IH]; [apply holds_zero|].
  apply holds_add; [|exact IH]. destruct plus; [|apply Slopes.holds_neg]; apply Slopes.holds_abs, along.
Qed.

(** * The model gives an answer *)

(** About log2 of the largest entry, but not below 0. *)
Definition size_bits (rows : list (list Q)) : bigZ :=
  BigZ.max 0 (magnitude (largest (concat rows) (fun x => big_abs (big x)))).

Definition check_outputs d s (t : TransformerData) (answers : list Answer) : bool :=
  let on_one := big_network d (big_vec (data_linear t)) (big_kinks t) in
  let spare := (size_bits (data_linear t :: map snd (data_kinks t)) + 48)%bigZ in
  forallb (fun a =>
    let low := big (low a) in
    let high := big (high a) in
    match tokens a with
    | [x] => let y := on_one (big_vec x) in lies_in low high (y, y)
    | X => match ends_of (interval_network (bits_for low high + size_bits (map snd (runs_of X)) + spare)%bigZ d s t X) with
           | Some ends => lies_in low high ends
           | None => false
           end
    end) answers.

Lemma run_on_one d s t x : run_transformer d s t [x] = network d t x.
Proof. apply network_ext, mean_of_one. Qed.

Theorem outputs_sound d s t answers :
  check_outputs d s t answers = true -> transformer_gives d (scale_of s) (transformer_of t) answers.
Proof.
  unfold check_outputs. cbv zeta. rewrite forallb_forall. intros all. apply Forall_forall. intros a Ha%all.
  destruct (tokens a) as [|x [|y X]].
  2: { apply (lies_in_sound _ _ _ _ Ha). cbn [input_of map]. rewrite run_on_one, <- real_network. split; apply Rle_refl. }
  all: destruct (ends_of _) as [ends|] eqn:found; [|easy];
    apply (lies_in_sound _ _ _ _ Ha), (ends_of_sound _ _ _ found), holds_network.
Qed.

(** ReLU(z) = (z + |z|) / 2.  With W = 0, the mean of 3 and -1 is 1. *)
Example a_wrong_output_is_refused :
  let t := Build_TransformerData (Dense []) [1%Q] [(true, [1%Q])] in
  map (fun y => check_outputs 1 1 t [answer [[3]; [-1]] (y - (1 # 9)) (y + (1 # 9))])%Q [1; 2]%Q = [true; false].
Proof. now vm_compute. Qed.
