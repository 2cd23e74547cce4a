(** The model: softmax attention heads, read at the last token.

    A vector is a function on indices, of which a model of width [d] reads
    only 0 .. d-1.  So the statements need no dependent types, at the price
    that equality of parameters is equality of the entries below [d]. *)

From Coq Require Export Reals List.
Export ListNotations.
Open Scope R_scope.

Definition vec := nat -> R.
Definition mat := nat -> vec.  (* row, then column *)

Definition zero : vec := fun _ => 0.

Fixpoint Sum {A : Type} (l : list A) (f : A -> R) : R :=
  match l with
  | [] => 0
  | x :: rest => f x + Sum rest f
  end.

Definition dot (d : nat) (x y : vec) : R := Sum (seq 0 d) (fun i => x i * y i).

(** A scale on the scores is folded into [W] and [u]. *)
Record Head := { W : mat; u : vec; v : vec }.

(** x^T (W q + u) *)
Definition score (d : nat) (h : Head) (x q : vec) : R :=
  dot d x (fun i => dot d (W h i) q + u h i).

(** The weight of the token [x] among the tokens [X] under the scores [s]. *)
Definition softmax (s : vec -> R) (X : list vec) (x : vec) : R :=
  exp (s x) / Sum X (fun y => exp (s y)).

(** f(X) = sum_i softmax_i(x_i^T (W x_N + u)) (x_i . v) *)
Definition attend (d : nat) (h : Head) (X : list vec) : R :=
  Sum X (fun x => softmax (fun y => score d h y (last X zero)) X x * dot d x (v h)).

Record Model := { heads : list Head; c : R }.

Definition run (d : nat) (m : Model) (X : list vec) : R :=
  Sum (heads m) (fun h => attend d h X) + c m.
