(** The words in which a certificate's theorem is stated.  Definitions only. *)

From ExactAttn Require Export Certified.Data.
Open Scope R_scope.

(** * Recoveries *)

(** On each input, the output of [m] lies in the answer's interval. *)
Definition gives (d : nat) (m : Model) (answers : list Answer) : Prop :=
  Forall (fun a => Q2R (low a) <= run d m (input_of (tokens a)) <= Q2R (high a)) answers.

Definition unbiased (d : nat) (m : Model) : Prop :=
  c m = 0 /\ Forall (fun h => vec_eq d (u h) zero) (heads m).

(** Each W is a sum of [r] matrices of rank one. *)
Definition rank_at_most (r d : nat) (m : Model) : Prop :=
  Forall (fun h => exists K L : mat,
            mat_eq d (W h) (fun i j => Sum (seq 0 r) (fun k => K k i * L k j))) (heads m).

(** W and u are 0 in these rows, and W and v in these columns. *)
Definition head_zero_in (d : nat) (rows columns : list nat) (h : Head) : Prop :=
  (forall i, In i rows -> u h i = 0 /\ vec_eq d (W h i) zero) /\
  (forall j, In j columns -> v h j = 0 /\ forall i, (i < d)%nat -> W h i j = 0).

Definition zero_in (d : nat) (rows columns : list nat) (m : Model) : Prop :=
  Forall (head_zero_in d rows columns) (heads m).

Definition head_within (d : nat) (radius : R) (g h : Head) : Prop :=
  forall i, (i < d)%nat ->
    Rabs (v g i - v h i) <= radius /\ Rabs (u g i - u h i) <= radius /\
    forall j, (j < d)%nat -> Rabs (W g i j - W h i j) <= radius.

(** Once the heads of [m] are put in order, each entry is within [radius] of that of [m']. *)
Definition within (d : nat) (radius : R) (m m' : Model) : Prop :=
  Rabs (c m - c m') <= radius /\
  exists sorted, Permutation (heads m) sorted /\ Forall2 (head_within d radius) sorted (heads m').

Definition same_parameters (d : nat) (m m' : Model) : Prop :=
  c m = c m' /\ same_up_to_order d (heads m') (heads m).

Definition fraction (most : Z) (x : R) : Prop :=
  exists p q : Z, (1 <= q <= most)%Z /\ x = IZR p / IZR q.

(** Every entry is a fraction whose denominator is at most [most]. *)
Definition denominators_at_most (most : Z) (d : nat) (m : Model) : Prop :=
  fraction most (c m) /\
  Forall (fun h => forall i, (i < d)%nat ->
            fraction most (v h i) /\ fraction most (u h i) /\
            forall j, (j < d)%nat -> fraction most (W h i j)) (heads m).

(** * Labels *)

Definition gives_labels (d : nat) (m : Model) (labels : list Label) : Prop :=
  Forall (fun l => let y := run d m (input_of (labelled l)) in if above_zero l then 0 < y else y <= 0) labels.

(** The model with v and c multiplied by [gain]. *)
Definition with_gain (gain : R) (m : Model) : Model :=
  {| heads := map (fun h => {| W := W h; u := u h; v := scale gain (v h) |}) (heads m); c := gain * c m |}.

Definition unit_at (pivot : nat) (m : Model) : Prop := Forall (fun h => Rabs (v h pivot) = 1) (heads m).

(** * One-layer Transformers *)

Definition transformer_gives (d : nat) (s : R) (t : Transformer) (answers : list Answer) : Prop :=
  Forall (fun a => Q2R (low a) <= run_transformer d s t (input_of (tokens a)) <= Q2R (high a)) answers.

(** B and -B are one kink. *)
Definition kink_within (d : nat) (radius : R) (k k' : Kink) : Prop :=
  upward k = upward k' /\
  exists same, forall i, (i < d)%nat -> Rabs (signed same (across k i) - across k' i) <= radius.

Definition transformer_within (d : nat) (radius : R) (t t' : Transformer) : Prop :=
  (forall i, (i < d)%nat -> Rabs (linear t i - linear t' i) <= radius /\
     forall j, (j < d)%nat -> Rabs (attention t i j - attention t' i j) <= radius) /\
  exists sorted, Permutation (kinks t) sorted /\ Forall2 (kink_within d radius) sorted (kinks t').

Definition transformer_fractions (most : Z) (d : nat) (t : Transformer) : Prop :=
  (forall i, (i < d)%nat -> fraction most (linear t i) /\ forall j, (j < d)%nat -> fraction most (attention t i j)) /\
  Forall (fun k => forall i, (i < d)%nat -> fraction most (across k i)) (kinks t).

(** * Pairs *)

(** On every input whose tokens x all have x . normal = level. *)
Definition agree_on_plane (d : nat) (normal : vec) (level : R) (m m' : Model) : Prop :=
  forall X, Forall (fun x => dot d x normal = level) X -> run d m X = run d m' X.

(** No two heads share their scores, and each has a v that is not zero for one of the outputs. *)
Definition distinct_heads (d outputs : nat) (m : ModelData) : Prop :=
  ForallOrdPairs (fun g h => ~ same_scores d g h) (heads (output 0 m)) /\
  Forall (fun h => exists k, (k < outputs)%nat /\ nonzero d (v (head_of k h))) (data_heads m).
