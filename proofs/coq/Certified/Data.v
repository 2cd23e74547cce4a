(** A certificate's data, and the real model that it stands for.  Definitions only.

    Lists are read with 0 past their end, so no statement needs their lengths. *)

From Coq Require Export QArith Qreals.
From Coq Require Uint63.
From ExactAttn Require Export Vocabulary.
Open Scope R_scope.

(** A long number by its digits in base 2^60, the highest first.  Coq reads those far faster than one numeral. *)
Definition long (digits : list PrimInt63.int) : Z :=
  fold_left (fun n digit => Z.shiftl n 60 + Uint63.to_Z digit)%Z digits 0%Z.

(* Importing PrimInt63 for this would shorten the names by which its axioms are audited. *)
Delimit Scope uint63_scope with uint63.
Number Notation PrimInt63.int PrimInt63.parser PrimInt63.printer : uint63_scope.

Definition vec_of (x : list Q) : vec := fun i => Q2R (nth i x 0%Q).

Definition rows_of (rows : list (list Q)) : mat := fun i => vec_of (nth i rows []).

(** [Factored A B] is A^T B, as W = K^T Q. *)
Inductive MatrixData := Dense (rows : list (list Q)) | Factored (A B : list (list Q)).

Definition mat_of (M : MatrixData) : mat :=
  match M with
  | Dense rows => rows_of rows
  | Factored A B => fun i j => Sum (seq 0 (length A)) (fun r => rows_of A r i * rows_of B r j)
  end.

(** A scale s is written as s |s|, which is rational even for s = 1/sqrt 32. *)
Definition scale_of (square : Q) : R :=
  if Qle_bool 0 square then sqrt (Q2R square) else - sqrt (- Q2R square).

(** [data_v] has a row for each output. *)
Record HeadData := { data_W : MatrixData; data_u : list Q; data_v : MatrixData; data_scale : Q }.

Record ModelData := { data_heads : list HeadData; data_c : list Q }.

(** * From data to the terms of Model.v *)

(** The head with its scores multiplied by [s]. *)
Definition scale_head (s : R) (h : Head) : Head :=
  {| W := fun i => scale s (W h i); u := scale s (u h); v := v h |}.

Definition with_scale (s : R) (m : Model) : Model :=
  {| heads := map (scale_head s) (heads m); c := c m |}.

(** The entries of output [k] as they are written, before any scale. *)
Definition head_entries (k : nat) (h : HeadData) : Head :=
  {| W := mat_of (data_W h); u := vec_of (data_u h); v := mat_of (data_v h) k |}.

Definition entries (m : ModelData) : Model :=
  {| heads := map (head_entries 0) (data_heads m); c := vec_of (data_c m) 0%nat |}.

(** Output [k], with each head's own scale folded in. *)
Definition head_of (k : nat) (h : HeadData) : Head :=
  scale_head (scale_of (data_scale h)) (head_entries k h).

Definition output (k : nat) (m : ModelData) : Model :=
  {| heads := map (head_of k) (data_heads m); c := vec_of (data_c m) k |}.

(** * Queries *)

Definition input_of (X : list (list Q)) : list vec := map vec_of X.

(** An input, and a closed interval around the output on it. *)
Record Answer := answer { tokens : list (list Q); low : Q; high : Q }.

(** The answer from start / bottom to (start + width) / bottom. *)
Definition answer_from (X : list (list Q)) (start width : Z) (bottom : positive) : Answer :=
  answer X (start # bottom) (start + width # bottom).

(** A token of width d by the entries that are not 0, each after its coordinate. *)
Definition sparse (d : nat) (given : list (nat * Q)) : list Q :=
  map (fun i => match find (fun entry => fst entry =? i)%nat given with Some (_, x) => x | None => 0%Q end) (seq 0 d).

(** An input, and whether the output on it is above 0. *)
Record Label := label { labelled : list (list Q); above_zero : bool }.

(** * A one-layer Transformer, in reduced form

    It outputs (v . z + sum of +-|B . z|) / 2, for the attention-weighted mean z of the tokens.
    [reduced_form] in Networks.v shows that a network of n ReLU units is one of these, with n kinks. *)

Definition signed (plus : bool) (t : R) : R := if plus then t else - t.

Record Kink := { upward : bool; across : vec }.  (* the sign, and B *)

Record Transformer := { attention : mat; linear : vec; kinks : list Kink }.  (* W, v, and the kinks *)

Definition network (d : nat) (t : Transformer) (z : vec) : R :=
  (dot d z (linear t) + Sum (kinks t) (fun k => signed (upward k) (Rabs (dot d z (across k))))) / 2.

Definition mean_token (d : nat) (h : Head) (X : list vec) : vec :=
  fun i => Sum X (fun x => softmax (fun y => score d h y (last X zero)) X x * x i).

Definition run_transformer (d : nat) (s : R) (t : Transformer) (X : list vec) : R :=
  network d t (mean_token d (scale_head s {| W := attention t; u := zero; v := zero |}) X).

Record TransformerData := { data_attention : MatrixData; data_linear : list Q; data_kinks : list (bool * list Q) }.

Definition kink_of (k : bool * list Q) : Kink := {| upward := fst k; across := vec_of (snd k) |}.

Definition transformer_of (t : TransformerData) : Transformer :=
  {| attention := mat_of (data_attention t); linear := vec_of (data_linear t); kinks := map kink_of (data_kinks t) |}.
