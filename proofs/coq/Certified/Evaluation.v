(** Running a formula on anything that stands for real numbers, and on intervals in particular. *)

From Interval Require Import Xreal Interval.
From ExactAttn Require Export Certified.Intervals Certified.Slopes.
Open Scope R_scope.

Fixpoint run {A} (step : list A -> Step -> A) (known : list A) (l : list Step) : list A :=
  match l with
  | [] => known
  | s :: rest => run step (known ++ [step known s]) rest
  end.

Definition run_probe {A} (zero : A) (step : list A -> Step -> A) (r : Probe) : A :=
  let known := run step [] (steps (probed r)) in
  nth (probe_output r) (map (fun k => nth k known zero) (results (probed r))) zero.

Lemma Forall2_nth {A B} (rel : A -> B -> Prop) a b l m :
  rel a b -> Forall2 rel l m -> forall k, rel (nth k l a) (nth k m b).
Proof. intros H. induction 1; intros [|k]; cbn; auto. Qed.

Lemma run_sound {A} (rel : A -> R -> Prop) zero step theta r : rel zero 0 ->
  (forall known ys s, (forall k, rel (nth k known zero) (nth k ys 0)) ->
     rel (step known s) (step_value theta (input_of (probe_input r)) ys s)) ->
  rel (run_probe zero step r) (reading theta r).
Proof.
  intros at_zero each.
  assert (all : forall l known ys, Forall2 rel known ys ->
    Forall2 rel (run step known l) (step_values theta (input_of (probe_input r)) ys l)).
  { induction l as [|s l IH]; intros known ys H; [exact H|].
    apply IH, Forall2_app; [exact H|]. repeat constructor. now apply each, Forall2_nth. }
  unfold run_probe, reading, outputs_of. apply (Forall2_nth rel); trivial.
  induction (results (probed r)); constructor; trivial. now apply (Forall2_nth rel), all.
Qed.

(** * More on intervals *)

Lemma holds_anything x : holds I.nai x.
Proof. exact I. Qed.

Lemma holds_sub p X Y x y : holds X x -> holds Y y -> holds (I.sub p X Y) (x - y).
Proof. apply (I.sub_correct p X Y (Xreal x) (Xreal y)). Qed.

Lemma holds_eq X x y : holds X x -> x = y -> holds X y.
Proof. now intros H <-. Qed.

Lemma holds_join X Y x y t : holds X x -> holds Y y -> x <= t <= y -> holds (I.join X Y) t.
Proof. intros Hx Hy. apply contains_connected; apply I.join_correct; auto. Qed.

Definition between p (low high : Q) : I.type := I.join (exactly p low) (exactly p high).

Lemma holds_between p low high x : Q2R low <= x <= Q2R high -> holds (between p low high) x.
Proof. apply holds_join; apply holds_exactly. Qed.

Definition is_positive (X : I.type) : bool := match I.sign_strict X with Xgt => true | _ => false end.

Lemma is_positive_sound X x : is_positive X = true -> holds X x -> 0 < x.
Proof. unfold is_positive. generalize (strict_sign X). destruct (I.sign_strict X); auto; discriminate. Qed.

Definition is_below p (X : I.type) (q : Q) : bool := is_positive (I.sub p (exactly p q) (I.abs X)).

Lemma is_below_sound p X q x : is_below p X q = true -> holds X x -> Rabs x < Q2R q.
Proof.
  intros H Hx. apply Rminus_gt, (is_positive_sound _ _ H), holds_sub; [apply holds_exactly | now apply holds_abs].
Qed.

Lemma nth_Q2R l k : nth k (map Q2R l) 0 = Q2R (nth k l 0%Q).
Proof. rewrite <- RMicromega.Q2R_0. apply map_nth. Qed.

(** * The reading of one member *)

Definition step_interval p (member x : list Q) (known : list I.type) (s : Step) : I.type :=
  match s with
  | Param j => exactly p (nth j member 0%Q)
  | Input k => exactly p (nth k x 0%Q)
  | Constant q => exactly p q
  | Plus a b => I.add p (nth a known I.zero) (nth b known I.zero)
  | Times a b => I.mul p (nth a known I.zero) (nth b known I.zero)
  | Apply f a => image p f (nth a known I.zero)
  end.

Definition reading_of p (member : list Q) (r : Probe) : I.type :=
  run_probe I.zero (step_interval p member (probe_input r)) r.

Lemma holds_reading p member r : holds (reading_of p member r) (reading (map Q2R member) r).
Proof.
  apply (run_sound holds); [apply holds_zero|]. intros known ys [] H; cbn [step_interval step_value]; unfold input_of;
    rewrite ?nth_Q2R; auto using holds_exactly, holds_add, holds_mul, holds_image.
Qed.
