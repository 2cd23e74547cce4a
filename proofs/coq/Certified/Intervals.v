(** Interval arithmetic on the reals, from Coq Interval.

    Its floating-point numbers are pairs of integers of any length.  The precision
    [p] decides only how narrow a result is: every lemma holds for every [p]. *)

From Coq Require Import Qpower.
From Flocq Require Core.Raux.
From Interval Require Import Xreal Specific_bigint Specific_ops Float_full Interval.
From ExactAttn Require Export Certified.Numbers.
Open Scope R_scope.

Module F := SpecificFloat BigIntRadix2.
Module I := FloatIntervalFull F.

Definition holds (X : I.type) (x : R) : Prop := contains (I.convert X) (Xreal x).

(** * Operations *)

Lemma holds_zero : holds I.zero 0.
Proof. unfold holds. rewrite I.zero_correct. simpl. lra. Qed.

Lemma holds_add p X Y x y : holds X x -> holds Y y -> holds (I.add p X Y) (x + y).
Proof. apply (I.add_correct p X Y (Xreal x) (Xreal y)). Qed.

Lemma holds_mul p X Y x y : holds X x -> holds Y y -> holds (I.mul p X Y) (x * y).
Proof. apply (I.mul_correct p X Y (Xreal x) (Xreal y)). Qed.

(** A division by 0 gives the interval that holds everything. *)
Lemma holds_div p X Y x y : holds X x -> holds Y y -> holds (I.div p X Y) (x / y).
Proof.
  intros Hx Hy. generalize (I.div_correct p X Y _ _ Hx Hy). unfold holds. cbn [Xbind2]. unfold Xdiv'.
  destruct (is_zero y); [|easy]. now destruct (I.convert (I.div p X Y)).
Qed.

Lemma holds_exp p X x : holds X x -> holds (I.exp p X) (exp x).
Proof. apply (I.exp_correct p X (Xreal x)). Qed.

Definition interval_sum {A} p (l : list A) (f : A -> I.type) : I.type :=
  fold_right (fun x => I.add p (f x)) I.zero l.

Lemma holds_sum {A B} p (l : list A) (g : A -> B) F f :
  (forall x, holds (F (g x)) (f x)) -> holds (interval_sum p (map g l) F) (Sum l f).
Proof. intros H. induction l; [apply holds_zero | now apply holds_add]. Qed.

(** * From fractions *)

Lemma float_value m e :
  I.F.toX (Float m e) = Xreal (IZR (BigZ.to_Z m) * powerRZ 2 (BigZ.to_Z e)).
Proof.
  change (I.F.toX (Float m e)) with (F.toX (Float m e)). unfold F.toX, F.toF.
  generalize (BigIntRadix2.mantissa_sign_correct m). unfold BigIntRadix2.MtoZ.
  destruct (BigIntRadix2.mantissa_sign m) as [|sign digits].
  - intros ->. now rewrite Rmult_0_l.
  - intros [-> _]. cbn [Basic.FtoX]. rewrite Basic.FtoR_split. unfold Defs.F2R.
    rewrite Raux.bpow_powerRZ. now destruct sign.
Qed.

Definition point (n : bigZ) : I.type := I.bnd (Float n 0%bigZ) (Float n 0%bigZ).

Lemma holds_point n : holds (point n) (IZR (BigZ.to_Z n)).
Proof.
  unfold holds, point. rewrite I.bnd_correct, float_value by reflexivity.
  change (BigZ.to_Z 0) with 0%Z. simpl. lra.
Qed.

Definition around p (x : bigQ) : I.type :=
  match x with
  | BigQ.Qz n => point n
  | BigQ.Qq n m => I.div p (point n) (point (BigZ.Pos m))
  end.

Lemma holds_around p x : holds (around p x) (real x).
Proof.
  destruct x as [n|n m]; [rewrite real_integer; apply holds_point|].
  rewrite real_fraction. apply holds_div; [apply holds_point | apply (holds_point (BigZ.Pos m))].
Qed.

Definition around_scale p (square : Q) : I.type :=
  if Qeq_bool square 1 then point 1 else if Qle_bool 0 square then I.sqrt p (around p (big square))
  else I.neg (I.sqrt p (around p (- big square))).

Lemma holds_scale p square : holds (around_scale p square) (scale_of square).
Proof.
  unfold around_scale, scale_of. destruct (Qeq_bool square 1) eqn:plain.
  { apply Qeq_bool_iff in plain. replace (Qle_bool 0 square) with true by now rewrite plain.
    rewrite (Qeq_eqR _ _ plain), RMicromega.Q2R_1, sqrt_1.
    apply (holds_point 1). }
  rewrite <- real_big, <- real_opp.
  destruct (Qle_bool 0 square); [|apply (I.neg_correct _ (Xreal _))];
    apply (I.sqrt_correct p _ (Xreal _)), holds_around.
Qed.

(** * Back to fractions *)

Definition encloses (ends : bigQ * bigQ) (x : R) : Prop := real (fst ends) <= x <= real (snd ends).

Definition dyadic (m e : bigZ) : bigQ := (BigQ.Qz m * BigQ.power 2 (BigZ.to_Z e))%bigQ.

Lemma real_dyadic m e : real (dyadic m e) = IZR (BigZ.to_Z m) * powerRZ 2 (BigZ.to_Z e).
Proof.
  unfold dyadic. rewrite real_mul, real_integer. f_equal. unfold real.
  rewrite (Qeq_eqR _ _ (BigQ.spec_power _ _)). change (BigQ.to_Q 2) with 2%Q.
  rewrite RMicromega.Q2RpowerRZ by now left. f_equal. unfold Q2R. simpl. lra.
Qed.

Definition ends_of (X : I.type) : option (bigQ * bigQ) :=
  match X with
  | Float.Ibnd (Float m e) (Float m' e') => Some (dyadic m e, dyadic m' e')
  | _ => None
  end.

Lemma ends_of_sound X ends x : ends_of X = Some ends -> holds X x -> encloses ends x.
Proof.
  destruct X as [|[|m e] [|m' e']]; try discriminate. intros [= <-].
  unfold holds, encloses. cbn [fst snd]. rewrite !real_dyadic.
  change (Float.Ibnd ?l ?u) with (I.bnd l u). now rewrite I.bnd_correct, !float_value.
Qed.

(** * The exponential of a number that may be far below 0

    exp (-10^100) has an exponent of a hundred digits, and adding it to 1 would write out
    that many bits.  So below -p the result is the interval from 0 to exp (-p). *)

Definition floored_exp p (X : I.type) : I.type :=
  match I.sign_large (I.add p X (point p)) with
  | Xlt => I.join I.zero (I.exp p (I.neg (point p)))
  | _ => I.exp p X
  end.

Lemma holds_floored_exp p X x : holds X x -> holds (floored_exp p X) (exp x).
Proof.
  intros Hx. unfold floored_exp. generalize (I.sign_large_correct (I.add p X (point p))).
  destruct (I.sign_large _); intros sign; try now apply holds_exp.
  destruct (sign _ (holds_add p _ _ _ _ Hx (holds_point p))) as [_ low]. cbn [proj_val] in low.
  apply (contains_connected _ 0 (exp (- IZR (BigZ.to_Z p)))).
  - apply I.join_correct. left. apply holds_zero.
  - apply I.join_correct. right. apply holds_exp, (I.neg_correct _ (Xreal _)), holds_point.
  - split; [apply Rlt_le, exp_pos | apply Raux.exp_le; lra].
Qed.
