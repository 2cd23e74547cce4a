(** Every notion that Theorems.v uses beyond the model.  Definitions only. *)

From Coq Require Export Permutation.
From ExactAttn Require Export Model.

(** * Vectors *)

Definition basis (i : nat) : vec := fun k => if Nat.eq_dec k i then 1 else 0.
Definition add (x y : vec) : vec := fun i => x i + y i.
Definition scale (s : R) (x : vec) : vec := fun i => s * x i.

Definition vec_eq (d : nat) (x y : vec) : Prop := forall i, (i < d)%nat -> x i = y i.
Definition mat_eq (d : nat) (A B : mat) : Prop := forall i, (i < d)%nat -> vec_eq d (A i) (B i).
Definition nonzero (d : nat) (x : vec) : Prop := exists i, (i < d)%nat /\ x i <> 0.

(** * Equality of functions *)

Definition same_function (d : nat) (m m' : Model) : Prop :=
  forall X, (1 <= length X)%nat -> run d m X = run d m' X.

Definition agree_up_to (N d : nat) (m m' : Model) : Prop :=
  forall X, (1 <= length X <= N)%nat -> run d m X = run d m' X.

(** * Equality of parameters *)

Definition same_scores (d : nat) (g h : Head) : Prop :=
  mat_eq d (W g) (W h) /\ vec_eq d (u g) (u h).

Definition same_head (d : nat) (g h : Head) : Prop :=
  same_scores d g h /\ vec_eq d (v g) (v h).

(** [same_scores] as a test that [filter] can use. *)
Definition eqb (x y : R) : bool := if Req_EM_T x y then true else false.
Definition vec_eqb (d : nat) (x y : vec) : bool := forallb (fun i => eqb (x i) (y i)) (seq 0 d).
Definition same_scoresb (d : nat) (g h : Head) : bool :=
  forallb (fun i => vec_eqb d (W g i) (W h i)) (seq 0 d) && vec_eqb d (u g) (u h).

(** The sum of [v] over the heads of [hs] that have the scores of [g]. *)
Definition summed_v (d : nat) (hs : list Head) (g : Head) : vec :=
  fun i => Sum (filter (same_scoresb d g) hs) (fun h => v h i).

(** The canonical form is the map from (W, u) to the summed v, with c.  As a
    map it has no order to fix, and a dropped head is one mapped to zero. *)
Definition same_canonical_form (d : nat) (m m' : Model) : Prop :=
  c m = c m' /\ forall g, vec_eq d (summed_v d (heads m) g) (summed_v d (heads m') g).

(** Nothing is left to merge or to drop. *)
Definition reduced (d : nat) (hs : list Head) : Prop :=
  ForallOrdPairs (fun g h => ~ same_scores d g h) hs /\ Forall (fun h => nonzero d (v h)) hs.

Definition same_up_to_order (d : nat) (hs hs' : list Head) : Prop :=
  exists sorted, Permutation hs' sorted /\ Forall2 (same_head d) hs sorted.

Definition merge (g h : Head) : Head := {| W := W g; u := u g; v := add (v g) (v h) |}.

(** The model, less a copy of each head with the opposite scores. *)
Definition mirror_head (h : Head) : Head :=
  {| W := fun i => scale (-1) (W h i); u := scale (-1) (u h); v := scale (-1) (v h) |}.

Definition odd_part (m : Model) : Model := {| heads := heads m ++ map mirror_head (heads m); c := c m |}.

(** * The single-head learner *)

Definition sigmoid (t : R) : R := 1 / (1 + exp (- t)).
Definition logit (y : R) : R := ln (y / (1 - y)).

(** Row [i] is probed along e_i + s_i e_p, for a pivot [p] and shifts [s]. *)
Definition direction (p : nat) (s : vec) (i : nat) : vec := add (basis i) (scale (s i) (basis p)).

(** The d + d^2 answers of an oracle [f], for i, j < d. *)
Definition short_answers (f : list vec -> R) : vec := fun i => f [basis i].
Definition long_answers (f : list vec -> R) (p : nat) (s : vec) : mat :=
  fun i j => f [add (direction p s i) (basis j); basis j].

(** The learner is given the two tables of answers, and not the oracle. *)
Definition recover_W (p : nat) (s short : vec) (long : mat) : mat :=
  let read i j := logit ((long i j - short j) / (short i + s i * short p)) in
  fun i j => read i j - s i * read p j.

(** No direction is orthogonal to [x], and the pivot's own row is not shifted. *)
Definition good_shifts (d p : nat) (s x : vec) : Prop :=
  s p = 0 /\ forall i, (i < d)%nat -> x i + s i * x p <> 0.

Definition shift_zeros (x : vec) : vec := fun i => if Req_EM_T (x i) 0 then 1 else 0.

(** * The pair that two tokens cannot tell from an average *)

(** {(A, x), (-A, x)} *)
Definition opposite_pair (A : mat) (x : vec) : Model :=
  {| heads := [ {| W := A; u := zero; v := x |};
                {| W := fun i => scale (-1) (A i); u := zero; v := x |} ];
     c := 0 |}.

(** {(0, 2x)} *)
Definition uniform_head (x : vec) : Model :=
  {| heads := [ {| W := fun _ => zero; u := zero; v := scale 2 x |} ]; c := 0 |}.
