(** Lemmas for a proof that two members of a family agree.

    The proof names each function's value, for both members.  Step by step it shows the right one to be a
    multiple of the left one, and what then remains is algebra. *)

From Coq Require Export Lra.
From ExactAttn Require Export Certified.Formulas.
Open Scope R_scope.

Fixpoint naming theta x (known : list R) (l : list Step) (goal : list R -> Prop) : Prop :=
  match l with
  | [] => goal known
  | Apply f a :: rest => forall y, y = unary f (nth a known 0) -> naming theta x (known ++ [y]) rest goal
  | s :: rest => naming theta x (known ++ [step_value theta x known s]) rest goal
  end.

Lemma naming_sound theta x l goal : forall known, naming theta x known l goal -> goal (step_values theta x known l).
Proof. induction l as [|[] l IH]; intros known H; [exact H|..]; apply IH; try exact H. now apply H. Qed.

Lemma by_naming f a b x :
  naming a x [] (steps f) (fun ys => naming b x [] (steps f) (fun zs =>
    Forall (fun k => nth k ys 0 = nth k zs 0) (results f))) ->
  outputs_of f a x = outputs_of f b x.
Proof. intros H. apply naming_sound, naming_sound in H. now apply map_ext_Forall. Qed.

Lemma same_argument {f : R -> R} {a b y z} : y = f a -> z = f b -> b = a -> z = y.
Proof. congruence. Qed.

Lemma known_reciprocal {a y} c : y = / a -> a = c -> y = / c.
Proof. congruence. Qed.

Lemma scaled_reciprocal {a b y z} c : y = / a -> z = / b -> b = c * a -> z = / c * y.
Proof. intros -> -> ->. apply Rinv_mult. Qed.

Lemma scaled_abs {a b y z} c : y = Rabs a -> z = Rabs b -> 0 < c -> b = c * a -> z = c * y.
Proof. intros -> -> H ->. rewrite Rabs_mult, (Rabs_right c); lra. Qed.

Lemma shifted_exp {a b y z c d} : y = exp a -> z = exp b -> c = exp d -> b = d + a -> z = c * y.
Proof. intros -> -> -> ->. apply exp_plus. Qed.

Lemma shifted_back {a b y z c d} : y = exp a -> z = exp b -> c = exp d -> b = - d + a -> z = / c * y.
Proof. intros Hy Hz ->. apply (shifted_exp Hy Hz). now rewrite exp_Ropp. Qed.

Lemma new_factor {a b y z} : y = exp a -> z = exp b -> exists c, c = exp (b - a) /\ 0 < c /\ z = c * y.
Proof.
  intros Hy Hz. exists (exp (b - a)). repeat split; [apply exp_pos|]. apply (shifted_exp Hy Hz eq_refl). ring.
Qed.

Lemma exp_plus_log {a b y z} c : y = exp a -> z = exp b -> 0 < c -> b = ln c + a -> z = c * y.
Proof. intros Hy Hz H. apply (shifted_exp Hy Hz). now rewrite exp_ln. Qed.

Lemma exp_less_log {a b y z} c : y = exp a -> z = exp b -> 0 < c -> b = - ln c + a -> z = / c * y.
Proof. intros Hy Hz H. apply (shifted_exp Hy Hz). now rewrite exp_Ropp, exp_ln. Qed.

Ltac unfold_steps :=
  cbv [naming constants outputs_of step_values step_value steps results unary input_of app nth map Q2R Qnum Qden].

Ltac algebra := unfold_steps; first [field; repeat split; lra | lra].

Lemma exp_above {a y} : y = exp a -> 0 < y.
Proof. intros ->. apply exp_pos. Qed.

Lemma opposite_exp {a b y z} : y = exp a -> z = exp b -> b = - a -> z = / y.
Proof. intros -> -> ->. apply exp_Ropp. Qed.

(** For an agreement that rests on softmax weights adding up to 1. *)
Ltac cancelling :=
  unfold_steps;
  repeat match goal with
  | Y : ?y = exp _, Z : ?z = exp _ |- _ => pose proof (opposite_exp Y Z ltac:(field)); clear Z
  end;
  repeat match goal with Y : _ = exp _ |- _ => apply exp_above in Y end;
  repeat match goal with Y : ?y = / _ |- _ => subst y end;
  field; repeat split; nra.

Ltac outputs_agree := repeat (apply Forall_cons; [first [algebra | cancelling]|]); apply Forall_nil.

Ltac signs_hold := repeat (apply Forall2_cons; [first [now left | right; lra]|]); apply Forall2_nil.

(** Some pair of entries differs by a number, or by the logarithm of one. *)
Lemma heads_differ (a b : R) l m : a <> b -> a :: l <> b :: m.
Proof. congruence. Qed.

Lemma tails_differ (a b : R) l m : l <> m -> a :: l <> b :: m.
Proof. congruence. Qed.

Lemma log_positive q : 1 < q -> 0 < ln q.
Proof. intros H. rewrite <- ln_1. apply ln_increasing; lra. Qed.

Ltac members_differ :=
  try match goal with |- context [ln ?q] => pose proof (log_positive q ltac:(lra)) end;
  repeat first [apply heads_differ; lra | apply tails_differ].
