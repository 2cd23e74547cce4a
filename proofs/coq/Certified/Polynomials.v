(** Polynomials with exact coefficients, in the standard library's Horner form, and their ranges. *)

From Coq Require EnvRing.
From Interval Require Import Xreal Interval.
From ExactAttn Require Export Certified.Evaluation.
Open Scope R_scope.

Definition Poly : Type := EnvRing.Pol bigQ.

(** [v k] is the value of variable k. *)
Definition value (v : nat -> R) (P : Poly) : R :=
  EnvRing.Pphi Rplus Rmult real (fun k => v (Nat.pred (Pos.to_nat k))) P.

Definition times_reduced (x y : bigQ) : bigQ := BigQ.red (x * y).

Definition constant (c : bigQ) : Poly := EnvRing.Pc c.
Definition unknown (k : nat) : Poly := EnvRing.mk_X 0%bigQ 1%bigQ (Pos.of_succ_nat k).
Definition plus : Poly -> Poly -> Poly := EnvRing.Padd 0%bigQ plus_reduced big_eqb.
Definition product : Poly -> Poly -> Poly := EnvRing.Pmul 0%bigQ 1%bigQ plus_reduced times_reduced big_eqb.
Definition minus (P Q : Poly) : Poly := plus P (product Q (constant (- 1)%bigQ)).
Definition same : Poly -> Poly -> bool := EnvRing.Peq big_eqb.

Lemma coefficients_are_reals :
  ring_morph 0 1 Rplus Rmult Rminus Ropp eq 0%bigQ 1%bigQ plus_reduced times_reduced BigQ.sub BigQ.opp big_eqb real.
Proof. constructor; intros; unfold times_reduced; autorewrite with real; auto using big_eqb_true. Qed.

Definition reals_extend := Eq_ext Rplus Rmult Ropp.
Definition reals_are_a_ring := Rth_ARth (Eqsth R) reals_extend RealField.RTheory.

Lemma value_constant v c : value v (constant c) = real c.
Proof. reflexivity. Qed.

Lemma value_unknown v k : value v (unknown k) = v k.
Proof.
  unfold value, unknown. rewrite <- (EnvRing.mkX_ok (Eqsth R) reals_extend reals_are_a_ring coefficients_are_reals).
  unfold Env.nth. now rewrite SuccNat2Pos.id_succ.
Qed.

Lemma value_plus v P Q : value v (plus P Q) = value v P + value v Q.
Proof. apply (EnvRing.Padd_ok (Eqsth R) reals_extend reals_are_a_ring coefficients_are_reals). Qed.

Lemma value_product v P Q : value v (product P Q) = value v P * value v Q.
Proof. apply (EnvRing.Pmul_ok (Eqsth R) reals_extend reals_are_a_ring coefficients_are_reals). Qed.

Lemma value_minus v P Q : value v (minus P Q) = value v P - value v Q.
Proof.
  unfold minus. rewrite value_plus, value_product, value_constant.
  replace (real (- 1)%bigQ) with (- 1) by (unfold real, Q2R; cbn; lra). ring.
Qed.

Lemma value_same v P Q : same P Q = true -> value v P = value v Q.
Proof. intros H. now apply (EnvRing.Peq_ok (Eqsth R) reals_extend coefficients_are_reals). Qed.

#[global] Hint Rewrite value_constant value_unknown value_plus value_minus value_product : real.

(** * As a certificate writes them: coefficients, each with the numbers of its factors *)

Definition Terms : Type := list (Q * list nat).

Definition of_terms (terms : Terms) : Poly :=
  fold_right (fun t => plus (fold_right (fun k P => product P (unknown k)) (constant (big (fst t))) (snd t)))
    (constant 0) terms.

Definition uses_below (n : nat) (terms : Terms) : bool := forallb (fun t => forallb (fun k => k <? n)%nat (snd t)) terms.

Lemma value_below n v w terms : uses_below n terms = true -> (forall k, (k < n)%nat -> v k = w k) ->
  value v (of_terms terms) = value w (of_terms terms).
Proof.
  intros H agree. induction terms as [|[c factors] terms IH]; [reflexivity|].
  apply andb_prop in H as [H rest]. cbn [of_terms fold_right fst snd] in *. rewrite !value_plus.
  f_equal; [|now apply IH]. induction factors as [|k factors IHk]; [reflexivity|].
  apply andb_prop in H as [small%Nat.ltb_lt H]. cbn [fold_right].
  now rewrite !value_product, !value_unknown, IHk, agree.
Qed.

(** * Ranges.  A variable past the end of the box may be anything. *)

Definition in_box (box : list I.type) (v : nat -> R) : Prop := forall k, holds (nth k box I.nai) (v k).

Fixpoint range p (box : list I.type) (P : Poly) : I.type :=
  match P with
  | EnvRing.Pc c => around p c
  | EnvRing.Pinj j Q => range p (skipn (Pos.to_nat j) box) Q
  | EnvRing.PX P i Q =>
      I.add p (I.mul p (range p box P) (I.power_pos p (nth 0 box I.nai) i)) (range p (skipn 1 box) Q)
  end.

Lemma nth_skipn {A} (d : A) j : forall l k, nth k (skipn j l) d = nth (j + k) l d.
Proof. induction j as [|j IH]; intros [|x l] k; cbn; trivial. now destruct k. Qed.

Lemma holds_power p X x i : holds X x -> holds (I.power_pos p X i) (pow_pos Rmult x i).
Proof.
  intros H. apply (holds_eq _ _ _ (I.power_pos_correct p i X _ H)).
  induction i as [i IH|i IH|]; cbn [pow_pos]; rewrite <- ?IH, <- ?pow_add, ?Pos2Nat.inj_xI, ?Pos2Nat.inj_xO;
    cbn [pow Nat.mul]; rewrite ?Nat.add_0_r; trivial. apply pow_1.
Qed.

Lemma holds_range p box v P : in_box box v -> holds (range p box P) (value v P).
Proof.
  intros H. unfold value. set (e := fun k => v (Nat.pred (Pos.to_nat k))).
  assert (He : forall k, holds (nth k box I.nai) (e (Pos.of_succ_nat k))).
  { intros k. unfold e. rewrite SuccNat2Pos.id_succ. apply H. }
  assert (jumped : forall j box (e : positive -> R), (forall k, holds (nth k box I.nai) (e (Pos.of_succ_nat k))) ->
    forall k, holds (nth k (skipn (Pos.to_nat j) box) I.nai) (Env.jump j e (Pos.of_succ_nat k))).
  { intros j b f Hf k. rewrite nth_skipn. apply (holds_eq _ _ _ (Hf _)). unfold Env.jump. f_equal. lia. }
  clearbody e. clear H. revert box e He.
  induction P as [c|j Q IH|P IHP i Q IHQ]; intros box e He; cbn [range EnvRing.Pphi].
  - apply holds_around.
  - now apply IH, jumped.
  - apply holds_add; [apply holds_mul; [now apply IHP | apply holds_power, (He O)]|].
    now apply IHQ, (jumped 1%positive).
Qed.
