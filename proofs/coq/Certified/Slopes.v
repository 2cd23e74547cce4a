(** Telling nearby members apart, by slopes in interval arithmetic.

    For two members a and b of a box, each step's values differ by a sum of s_j (a_j - b_j), with each s_j in
    an interval that is computed once for the whole box.  If a matrix Z brings these slopes near the
    identity, equal readings leave no room for a difference. *)

From Interval Require Import Xreal Interval.
From ExactAttn Require Import Certified.Intervals.
From ExactAttn Require Export Certified.Formulas.
Open Scope R_scope.

(** * Sums of slopes.  A list is read with 0 past its end. *)

Fixpoint spans (slopes : list I.type) (h : nat -> R) (d : R) : Prop :=
  match slopes with
  | [] => d = 0
  | X :: rest => exists s d', holds X s /\ spans rest (fun j => h (S j)) d' /\ d = s * h O + d'
  end.

Lemma spans_eq A h d e : spans A h d -> d = e -> spans A h e.
Proof. now intros H <-. Qed.

Fixpoint added p (A B : list I.type) : list I.type :=
  match A, B with
  | X :: A', Y :: B' => I.add p X Y :: added p A' B'
  | [], _ => B
  | _, [] => A
  end.

Lemma spans_added p A : forall B h d e, spans A h d -> spans B h e -> spans (added p A B) h (d + e).
Proof.
  induction A as [|X A IH]; intros B h d e HA HB.
  - cbn in HA. apply (spans_eq _ _ _ _ HB). lra.
  - destruct B as [|Y B]; [cbn in HB; apply (spans_eq _ _ _ _ HA); lra|].
    destruct HA as (s & d' & Hs & HA & ->), HB as (t & e' & Ht & HB & ->).
    exists (s + t), (d' + e'). split; [now apply holds_add|]. split; [now apply IH | ring].
Qed.

Definition times p (C : I.type) (A : list I.type) : list I.type := map (I.mul p C) A.

Lemma spans_times p C c A : holds C c -> forall h d, spans A h d -> spans (times p C A) h (c * d).
Proof.
  intros Hc. induction A as [|X A IH]; intros h d H; [cbn in *; subst; ring|].
  destruct H as (s & d' & Hs & H & ->).
  exists (c * s), (c * d'). split; [now apply holds_mul|]. split; [now apply IH | ring].
Qed.

Definition exactly p (q : Q) : I.type := around p (big q).

Lemma holds_exactly p q : holds (exactly p q) (Q2R q).
Proof. rewrite <- real_big. apply holds_around. Qed.

Lemma holds_one p : holds (exactly p 1) 1.
Proof. replace 1 with (Q2R 1) by (unfold Q2R; cbn; lra). apply holds_exactly. Qed.

Definition axis p (j : nat) : list I.type := repeat I.zero j ++ [exactly p 1].

Lemma spans_axis p j : forall h, spans (axis p j) h (h j).
Proof.
  induction j as [|j IH]; intros h.
  - exists 1, 0. split; [apply holds_one|]. split; [reflexivity | ring].
  - exists 0, (h (S j)). split; [apply holds_zero|]. split; [apply (IH (fun j => h (S j))) | ring].
Qed.

(** * The functions and their slopes *)

Lemma holds_neg X x : holds X x -> holds (I.neg X) (- x).
Proof. apply (I.neg_correct X (Xreal x)). Qed.

Lemma holds_abs X x : holds X x -> holds (I.abs X) (Rabs x).
Proof. apply (I.abs_correct X (Xreal x)). Qed.

Lemma holds_reciprocal p X x : holds X x -> holds (I.div p (exactly p 1) X) (/ x).
Proof. intros H. rewrite <- (Rmult_1_l (/ x)). apply holds_div; [apply holds_one | exact H]. Qed.

Definition image p (f : Unary) (X : I.type) : I.type :=
  match f with
  | Reciprocal => I.div p (exactly p 1) X
  | Exp => floored_exp p X
  | Log => I.ln p X
  | Sin => I.sin p X
  | Cos => I.cos p X
  | Abs => I.abs X
  end.

Lemma holds_image p f X x : holds X x -> holds (image p f X) (unary f x).
Proof.
  intros H. destruct f; cbn [image unary].
  - now apply holds_reciprocal.
  - now apply holds_floored_exp.
  - generalize (I.ln_correct p X _ H). unfold holds. cbn [Xbind]. unfold Xln'.
    destruct (is_positive x); [easy|]. now destruct (I.convert (I.ln p X)).
  - apply (I.sin_correct p X _ H).
  - apply (I.cos_correct p X _ H).
  - now apply holds_abs.
Qed.

(** Across 0, three of the functions have no bounded slope, and get the interval that holds everything. *)
Definition slope p (f : Unary) (X : I.type) : I.type :=
  match f, I.sign_strict X with
  | Exp, _ => image p Exp X
  | Sin, _ => image p Cos X
  | Cos, _ => I.neg (image p Sin X)
  | Reciprocal, (Xgt | Xlt) => let Y := image p Reciprocal X in I.neg (I.mul p Y Y)
  | Log, Xgt => image p Reciprocal X
  | Abs, Xgt => exactly p 1
  | Abs, Xlt => I.neg (exactly p 1)
  | _, _ => I.nai
  end.

Definition has_slope (f : R -> R) (D : I.type) (a b : R) : Prop :=
  exists s, holds D s /\ f a - f b = s * (a - b).

Lemma any_slope f a b : has_slope f I.nai a b.
Proof.
  exists ((f a - f b) / (a - b)). split; [exact I|].
  destruct (Req_dec a b) as [->|H]; [ring | field; lra].
Qed.

Lemma mean_slope f f' X D a b :
  (forall c, holds X c -> derivable_pt_lim f c (f' c) /\ holds D (f' c)) ->
  holds X a -> holds X b -> has_slope f D a b.
Proof.
  intros H. assert (ordered : forall a b, holds X a -> holds X b -> b < a -> has_slope f D a b).
  { intros u v Hu Hv less.
    assert (inside : forall c, v <= c <= u -> holds X c) by (intros c; now apply contains_connected).
    destruct (MVT_cor2 f f' v u less) as (c & E & between); [intros; now apply H, inside|].
    exists (f' c). split; [apply H, inside; lra | exact E]. }
  intros Ha Hb. destruct (Rtotal_order a b) as [less | [-> | more]]; [| |now apply ordered].
  - destruct (ordered b a Hb Ha less) as (s & Hs & E). exists s. split; [exact Hs | lra].
  - exists (f' b). split; [now apply H | ring].
Qed.

Lemma strict_sign X :
  match I.sign_strict X with
  | Xgt => forall x, holds X x -> 0 < x
  | Xlt => forall x, holds X x -> x < 0
  | _ => True
  end.
Proof.
  generalize (I.sign_strict_correct X). destruct (I.sign_strict X); try easy; intros H x Hx; apply (H _ Hx).
Qed.

Lemma reciprocal_slope p X a b : holds X a -> holds X b -> a <> 0 -> b <> 0 ->
  has_slope Rinv (I.neg (I.mul p (image p Reciprocal X) (image p Reciprocal X))) a b.
Proof.
  intros Ha Hb a0 b0. exists (- (/ a * / b)). split; [|now field].
  apply holds_neg, holds_mul; now apply holds_reciprocal.
Qed.

Lemma slope_sound p f X a b : holds X a -> holds X b -> has_slope (unary f) (slope p f X) a b.
Proof.
  intros Ha Hb. pose proof (strict_sign X) as sign. unfold slope. destruct f; cbn [unary].
  - destruct (I.sign_strict X); try apply any_slope;
      pose proof (sign a Ha); pose proof (sign b Hb); apply reciprocal_slope; trivial; lra.
  - apply (mean_slope exp exp X); trivial. intros c Hc.
    split; [apply derivable_pt_lim_exp | now apply (holds_image p Exp)].
  - destruct (I.sign_strict X); try apply any_slope. apply (mean_slope ln Rinv X); trivial. intros c Hc.
    split; [now apply derivable_pt_lim_ln, sign | now apply holds_reciprocal].
  - apply (mean_slope sin cos X); trivial. intros c Hc.
    split; [apply derivable_pt_lim_sin | now apply (holds_image p Cos)].
  - apply (mean_slope cos (fun c => - sin c) X); trivial. intros c Hc.
    split; [apply derivable_pt_lim_cos | now apply holds_neg, (holds_image p Sin)].
  - destruct (I.sign_strict X); try apply any_slope; pose proof (sign a Ha); pose proof (sign b Hb).
    + exists (Ropp 1). split; [apply holds_neg, holds_one | rewrite !Rabs_left; lra].
    + exists 1. split; [apply holds_one | rewrite !Rabs_right; lra].
Qed.

(** * A formula, for two members at once *)

Definition Jet : Type := I.type * list I.type.
Definition no_jet : Jet := (I.zero, []).

Definition follows (h : nat -> R) (J : Jet) (y z : R) : Prop :=
  holds (fst J) y /\ holds (fst J) z /\ spans (snd J) h (y - z).

Lemma follows_constant h X y : holds X y -> follows h (X, []) y y.
Proof. intros H. repeat split; trivial. cbn. ring. Qed.

Definition step_jet p (box : list I.type) (x : list Q) (known : list Jet) (s : Step) : Jet :=
  match s with
  | Param j => (nth j box I.zero, axis p j)
  | Input k => (exactly p (nth k x 0%Q), [])
  | Constant q => (exactly p q, [])
  | Plus a b =>
      let A := nth a known no_jet in let B := nth b known no_jet in
      (I.add p (fst A) (fst B), added p (snd A) (snd B))
  | Times a b =>
      let A := nth a known no_jet in let B := nth b known no_jet in
      (I.mul p (fst A) (fst B), added p (times p (fst B) (snd A)) (times p (fst A) (snd B)))
  | Apply f a => let A := nth a known no_jet in (image p f (fst A), times p (slope p f (fst A)) (snd A))
  end.

Fixpoint step_jets p box x (known : list Jet) (l : list Step) : list Jet :=
  match l with
  | [] => known
  | s :: rest => step_jets p box x (known ++ [step_jet p box x known s]) rest
  end.

Definition gap (a b : list R) : nat -> R := fun j => nth j a 0 - nth j b 0.
Definition inside (box : list I.type) (a : list R) : Prop := forall j, holds (nth j box I.zero) (nth j a 0).

Inductive follow h : list Jet -> list R -> list R -> Prop :=
| follow_nil : follow h [] [] []
| follow_cons J y z Js ys zs : follows h J y z -> follow h Js ys zs -> follow h (J :: Js) (y :: ys) (z :: zs).

Lemma follow_nth h Js ys zs : follow h Js ys zs ->
  forall k, follows h (nth k Js no_jet) (nth k ys 0) (nth k zs 0).
Proof. induction 1; intros [|k]; cbn [nth]; trivial; apply follows_constant, holds_zero. Qed.

Lemma follow_snoc h Js ys zs J y z :
  follow h Js ys zs -> follows h J y z -> follow h (Js ++ [J]) (ys ++ [y]) (zs ++ [z]).
Proof. induction 1; intros; cbn [app]; constructor; auto using follow_nil. Qed.

Lemma step_sound p box x a b Js ys zs s : inside box a -> inside box b -> follow (gap a b) Js ys zs ->
  follows (gap a b) (step_jet p box x Js s) (step_value a (input_of x) ys s) (step_value b (input_of x) zs s).
Proof.
  intros Ha Hb H. pose proof (follow_nth _ _ _ _ H) as known.
  destruct s as [j|k|q|i j|i j|f i]; cbn [step_jet step_value].
  - split; [apply Ha|]. split; [apply Hb | apply (spans_axis p j (gap a b))].
  - apply follows_constant. unfold input_of. rewrite <- RMicromega.Q2R_0, map_nth. apply holds_exactly.
  - apply follows_constant, holds_exactly.
  - destruct (known i) as (? & ? & A), (known j) as (? & ? & B). repeat split; try now apply holds_add.
    apply (spans_eq _ _ _ _ (spans_added p _ _ _ _ _ A B)). ring.
  - destruct (known i) as (yi & zi & A), (known j) as (yj & zj & B). repeat split; try now apply holds_mul.
    apply (spans_eq _ _ _ _ (spans_added p _ _ _ _ _ (spans_times p _ _ _ yj _ _ A) (spans_times p _ _ _ zi _ _ B))).
    ring.
  - destruct (known i) as (yi & zi & A). repeat split; try now apply holds_image.
    destruct (slope_sound p f _ _ _ yi zi) as (s & Hs & ->). now apply spans_times.
Qed.

Lemma steps_sound p box x a b l : inside box a -> inside box b ->
  forall Js ys zs, follow (gap a b) Js ys zs ->
  follow (gap a b) (step_jets p box x Js l) (step_values a (input_of x) ys l) (step_values b (input_of x) zs l).
Proof.
  intros Ha Hb. induction l as [|s l IH]; intros Js ys zs H; [exact H|].
  apply IH, follow_snoc; [exact H | now apply step_sound].
Qed.

Definition probe_slopes p box (r : Probe) : list I.type :=
  let jets := step_jets p box (probe_input r) [] (steps (probed r)) in
  snd (nth (probe_output r) (map (fun k => nth k jets no_jet) (results (probed r))) no_jet).

Lemma probe_sound p box a b r : inside box a -> inside box b ->
  spans (probe_slopes p box r) (gap a b) (reading a r - reading b r).
Proof.
  intros Ha Hb. apply follow_nth. unfold outputs_of.
  induction (results (probed r)); constructor; trivial. apply follow_nth, steps_sound; trivial. constructor.
Qed.

(** * The test *)

Definition box_of p (radius : Q) (centre : list Q) : list I.type :=
  map (fun c => I.join (exactly p (c - radius)) (exactly p (c + radius))) centre.

Lemma near_inside p radius centre a : near radius centre a -> inside (box_of p radius centre) a.
Proof.
  induction 1 as [|c t centre a close _ IH]; intros [|j]; try apply holds_zero; [|apply IH].
  apply (contains_connected _ (Q2R (c - radius)) (Q2R (c + radius))).
  - apply I.join_correct. left. apply holds_exactly.
  - apply I.join_correct. right. apply holds_exactly.
  - rewrite Q2R_minus, Q2R_plus. apply Raux.Rabs_le_inv in close. cbn [nth]. lra.
Qed.

Lemma near_length radius centre a : near radius centre a -> length a = length centre.
Proof. induction 1; cbn; congruence. Qed.

(** [start], less a combination of the rows. *)
Fixpoint reduced p (start : list I.type) (Z : list Q) (rows : list (list I.type)) : list I.type :=
  match Z, rows with
  | z :: Z', row :: rows' => added p (times p (exactly p (- z)) row) (reduced p start Z' rows')
  | _, _ => start
  end.

Lemma spans_reduced p start h d rows : spans start h d -> Forall (fun row => spans row h 0) rows ->
  forall Z, spans (reduced p start Z rows) h d.
Proof.
  intros H. induction 1 as [|row rows zero _ IH]; intros [|z Z]; trivial.
  apply (spans_eq _ _ _ _ (spans_added p _ _ _ _ _ (spans_times p _ _ _ (holds_exactly p (- z)) _ _ zero) (IH Z))).
  ring.
Qed.

Definition total p (A : list I.type) : I.type := fold_right (fun X => I.add p (I.abs X)) I.zero A.

Lemma spans_total p M A : forall h d, (forall j, Rabs (h j) <= M) -> spans A h d ->
  exists t, holds (total p A) t /\ Rabs d <= t * M.
Proof.
  induction A as [|X A IH]; intros h d small H.
  - exists 0. split; [apply holds_zero|]. cbn in H. rewrite H, Rabs_R0. lra.
  - destruct H as (s & d' & Hs & H & ->). destruct (IH _ _ (fun j => small (S j)) H) as (t & Ht & bound).
    exists (Rabs s + t). split; [apply holds_add; [now apply holds_abs | exact Ht]|].
    pose proof (Rabs_triang (s * h O) d') as triangle. rewrite Rabs_mult in triangle.
    pose proof (small O). pose proof (Rabs_pos s). nra.
Qed.

Definition contracts p (A : list I.type) : bool :=
  match I.sign_strict (I.add p (total p A) (exactly p (-3 # 4))) with Xlt => true | _ => false end.

Definition test p (probes : list Probe) (radius : Q) (centre : list Q) (Z : list (list Q)) : bool :=
  let rows := map (probe_slopes p (box_of p radius centre)) probes in
  forallb (fun i => contracts p (reduced p (axis p i) (nth i Z []) rows)) (seq 0 (length centre)).

Lemma largest (h : nat -> R) n : (forall j, (n <= j)%nat -> h j = 0) -> exists i, forall j, Rabs (h j) <= Rabs (h i).
Proof.
  intros zero. enough (exists i, forall j, (j < n)%nat -> Rabs (h j) <= Rabs (h i)) as (i & H).
  { exists i. intros j. destruct (le_lt_dec n j); [rewrite zero, Rabs_R0 by easy; apply Rabs_pos | auto]. }
  clear zero. induction n as [|n (i & IH)]; [exists O; lia|].
  destruct (Rle_dec (Rabs (h n)) (Rabs (h i))); [exists i | exists n]; intros j Hj;
    (destruct (Nat.eq_dec j n) as [->|]; [lra | specialize (IH j ltac:(lia)); lra]).
Qed.

Theorem test_sound p Z probes radius centre : test p probes radius centre Z = true -> tell_apart probes radius centre.
Proof.
  intros passed a b Ha Hb same. pose proof (near_length _ _ _ Ha) as La. pose proof (near_length _ _ _ Hb) as Lb.
  assert (beyond : forall j, (length centre <= j)%nat -> gap a b j = 0).
  { intros j Hj. unfold gap. rewrite !nth_overflow by lia. ring. }
  destruct (largest _ _ beyond) as (i & most).
  assert (none : Rabs (gap a b i) <= 0).
  { destruct (le_lt_dec (length centre) i) as [|Hi]; [rewrite beyond, Rabs_R0 by easy; lra|].
    unfold test in passed. rewrite forallb_forall in passed. specialize (passed i ltac:(apply in_seq; lia)).
    set (A := reduced _ _ _ _) in passed.
    assert (HA : spans A (gap a b) (gap a b i)).
    { apply spans_reduced; [apply spans_axis|]. apply Forall_map, Forall_forall. intros r Hr.
      eapply spans_eq; [apply probe_sound; now apply near_inside | rewrite (same r Hr); ring]. }
    destruct (spans_total p _ _ _ _ most HA) as (t & Ht & bound). unfold contracts in passed.
    pose proof (strict_sign (I.add p (total p A) (exactly p (-3 # 4)))) as sign.
    destruct (I.sign_strict _); try discriminate.
    specialize (sign _ (holds_add p _ _ _ _ Ht (holds_exactly p _))). unfold Q2R in sign. cbn in sign.
    pose proof (Rabs_pos (gap a b i)). nra. }
  apply (nth_ext _ _ 0 0); [lia|]. intros j _.
  pose proof (Raux.Rabs_le_inv _ _ (Rle_trans _ _ _ (most j) none)) as zero. unfold gap in zero. lra.
Qed.
