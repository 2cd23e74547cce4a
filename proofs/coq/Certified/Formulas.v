(** A family of models as data, and what can be claimed of it.  Definitions only.

    As everywhere in Coq, / 0 and the logarithm of a number that is not positive are 0. *)

From Coq Require Export QArith Qreals Reals List.
Export ListNotations.
Open Scope R_scope.

Inductive Unary := Reciprocal | Exp | Log | Sin | Cos | Abs.

Definition unary (f : Unary) : R -> R :=
  match f with Reciprocal => Rinv | Exp => exp | Log => ln | Sin => sin | Cos => cos | Abs => Rabs end.

(** [a] and [b] are the numbers of earlier steps.  [Input k] is entry k of the tokens, row by row. *)
Inductive Step :=
| Param (j : nat) | Input (k : nat) | Constant (q : Q)
| Plus (a b : nat) | Times (a b : nat) | Apply (f : Unary) (a : nat).

Record Formula := { steps : list Step; results : list nat }.

Definition step_value (theta : list R) (x : nat -> R) (known : list R) (s : Step) : R :=
  match s with
  | Param j => nth j theta 0
  | Input k => x k
  | Constant q => Q2R q
  | Plus a b => nth a known 0 + nth b known 0
  | Times a b => nth a known 0 * nth b known 0
  | Apply f a => unary f (nth a known 0)
  end.

Fixpoint step_values (theta : list R) (x : nat -> R) (known : list R) (l : list Step) : list R :=
  match l with
  | [] => known
  | s :: rest => step_values theta x (known ++ [step_value theta x known s]) rest
  end.

(** The outputs of the member [theta] on the input [x]. *)
Definition outputs_of (f : Formula) (theta : list R) (x : nat -> R) : list R :=
  map (fun k => nth k (step_values theta x [] (steps f)) 0) (results f).

Definition input_of (x : list Q) : nat -> R := fun k => nth k (map Q2R x) 0.

(** The numbers that a formula without parameters or inputs stands for. *)
Definition constants (f : Formula) : list R := outputs_of f [] (fun _ => 0).

(** Each parameter has its sign, unless that is 0. *)
Definition signed (signs : list Z) (theta : list R) : Prop :=
  Forall2 (fun s t => s = 0%Z \/ 0 < IZR s * t) signs theta.

Definition near (radius : Q) (point : list Q) (theta : list R) : Prop :=
  Forall2 (fun p t => Rabs (t - Q2R p) <= Q2R radius) point theta.

(** One output, on one input. *)
Record Probe := { probed : Formula; probe_input : list Q; probe_output : nat }.

Definition reading (theta : list R) (p : Probe) : R :=
  nth (probe_output p) (outputs_of (probed p) theta (input_of (probe_input p))) 0.

(** Members near the point that read the same on every probe are one member. *)
Definition tell_apart (probes : list Probe) (radius : Q) (point : list Q) : Prop :=
  forall a b, near radius point a -> near radius point b ->
  (forall p, In p probes -> reading a p = reading b p) -> a = b.

(** * The members that give some answers *)

(** A probe, and a closed interval around its reading. *)
Record Observation := { asked : Probe; at_least : Q; at_most : Q }.

Definition answers_as (observations : list Observation) (theta : list R) : Prop :=
  Forall (fun o => Q2R (at_least o) <= reading theta (asked o) <= Q2R (at_most o)) observations.

(** Two different members give the answers. *)
Definition both_answer (signs : list Z) (observations : list Observation) (one other : list Q) : Prop :=
  let a := map Q2R one in let b := map Q2R other in
  a <> b /\ signed signs a /\ signed signs b /\ answers_as observations a /\ answers_as observations b.

Definition bounded (bound : Q) (theta : list R) : Prop := Forall (fun t => Rabs t <= Q2R bound) theta.

(** Every member within the bound that gives the answers is near a listed one. *)
Definition only_these (signs : list Z) (bound : Q) (observations : list Observation) (radius : Q)
    (members : list (list Q)) : Prop :=
  forall theta, signed signs theta -> bounded bound theta -> answers_as observations theta ->
  Exists (fun member => near radius member theta) members.

(** The same, but only of the members within [reach] of one. *)
Definition only_this_nearby (reach : Q) (observations : list Observation) (radius : Q) (member : list Q) : Prop :=
  forall theta, near reach member theta -> answers_as observations theta -> near radius member theta.

(** Every value is a fraction whose denominator is at most [most]. *)
Definition short (most : Z) (theta : list R) : Prop :=
  Forall (fun t => exists p q : Z, (1 <= q <= most)%Z /\ t = IZR p / IZR q) theta.

(** The member is one of those above, and it is the only short one within the radius. *)
Definition exactly_this (signs : list Z) (bound : Q) (observations : list Observation) (radius : Q) (most : Z)
    (member : list Q) : Prop :=
  let own := map Q2R member in
  signed signs own /\ bounded bound own /\ answers_as observations own /\ short most own /\
  forall theta, near radius member theta -> short most theta -> theta = own.
