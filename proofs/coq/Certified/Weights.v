(** Recovery, step 3 for any tokens: an answer encloses the weight of one token against the last.

    An output y balances its tokens: the sum of weight (value - y) is 0.  So if the other tokens have
    the total weight M and the mean value B, then n copies of x have n weight(x) (value(x) - y) = M (y - B).
    The others are copies of the last token, or else the input of another answer. *)

From Coq Require Import Bool Lia.
From Interval Require Import Xreal Interval.
From ExactAttn Require Import Certified.Evaluation.
From ExactAttn Require Certified.Enclosure.
From ExactAttn Require Export Certified.Intervals Certified.Claims Model.
Open Scope R_scope.

Definition token := list Q.

Definition is_token (x y : token) : bool := if Enclosure.token_eq_dec x y then true else false.

Lemma is_token_true x y : is_token x y = true -> x = y.
Proof. unfold is_token. now destruct Enclosure.token_eq_dec. Qed.

Lemma Sum_copies (f : token -> R) x X : forallb (is_token x) X = true -> Sum X f = INR (length X) * f x.
Proof.
  induction X as [|y X IH]; [simpl; lra|]. intros [<-%is_token_true rest%IH]%andb_prop.
  cbn [Sum length]. rewrite rest, S_INR. ring.
Qed.

(** * The balance *)

Definition weight d (h : Head) (b x : token) : R :=
  exp (score d h (vec_of x) (vec_of b) - score d h (vec_of b) (vec_of b)).

Definition worth d (h : Head) (c : R) (x : token) : R := dot d (vec_of x) (v h) + c.

Definition has_mean d h c b (X : list token) (y : R) : Prop :=
  Sum X (fun x => weight d h b x * worth d h c x) = Sum X (weight d h b) * y.

Lemma last_input X : X <> [] -> last (input_of X) zero = vec_of (last X []).
Proof. induction X as [|x [|y X] IH]; try easy. intros _. now apply IH. Qed.

Lemma output_is_mean d h c X : X <> [] -> has_mean d h c (last X []) X (attend d h (input_of X) + c).
Proof.
  intros nonempty. unfold has_mean, attend, softmax, worth, weight. rewrite last_input by assumption.
  set (b := vec_of (last X [])). clearbody b. unfold input_of. rewrite !Sum_map.
  set (e := fun x => exp (score d h (vec_of x) b)). set (k := exp (- score d h b b)).
  assert (positive : 0 < Sum X e).
  { clear - nonempty. induction X as [|x [|y X] IH]; try easy; pose proof (exp_pos _ : 0 < e x).
    - simpl. lra.
    - apply Rplus_lt_0_compat; [assumption | now apply IH]. }
  set (ev := fun x => e x * dot d (vec_of x) (v h)).
  rewrite (Sum_linear X k ev (k * c) e) by (intros; unfold Rminus, ev, e, k; rewrite exp_plus; ring).
  rewrite (Sum_linear X k e 0 e (fun x => exp (_ - _))) by (intros; unfold Rminus, e, k; rewrite exp_plus; ring).
  rewrite (Sum_linear X (/ Sum X e) ev 0 e (fun x => _ / _ * _)) by (intros; unfold Rdiv, ev, e; ring).
  field. lra.
Qed.

Lemma copies_have_mean d h c b X : forallb (is_token b) X = true ->
  Sum X (weight d h b) = INR (length X) /\ has_mean d h c b X (worth d h c b).
Proof.
  intros copies. unfold has_mean. rewrite !(Sum_copies _ b X copies). unfold weight.
  rewrite Rminus_diag_eq, exp_0 by reflexivity. split; ring.
Qed.

Definition without (x : token) (X : list token) : list token := filter (fun y => negb (is_token x y)) X.
Definition count (x : token) (X : list token) : nat := length (filter (is_token x) X).

Lemma Sum_without (f : token -> R) x X : Sum X f = INR (count x X) * f x + Sum (without x X) f.
Proof.
  rewrite (Sum_split (is_token x)), (Sum_copies f x (filter (is_token x) X)); [reflexivity|].
  apply forallb_forall. now intros y [_ ?]%filter_In.
Qed.

(** * In intervals *)

Lemma holds_quotient p X Y y z : holds X (z * y) -> holds Y y -> holds (I.div p X Y) z.
Proof.
  intros HX HY. pose proof (I.div_correct p X Y _ _ HX HY) as H. unfold holds. revert H.
  cbn [Xbind2]. unfold Xdiv'. destruct (is_zero_spec y).
  - now destruct (I.convert _).
  - now replace (z * y / y) with z by now field.
Qed.

Definition counted p (n : nat) : I.type := around p (big_nat n).

Lemma holds_counted p n : holds (counted p n) (INR n).
Proof. rewrite <- real_nat. apply holds_around. Qed.

(** An answer by its place in the transcript, and one of its tokens by its place in the input. *)
Definition Step := (nat * nat)%type.

(** An input, the token that was weighed in it, and enclosures of that weight and of all of them. *)
Record Weighed := { whole_input : list token; key : token; own : I.type; total : I.type; mean : I.type }.

Definition weighs d h c b (w : Weighed) : Prop :=
  holds (own w) (weight d h b (key w)) /\ holds (total w) (Sum (whole_input w) (weight d h b)) /\
  exists y, holds (mean w) y /\ has_mean d h c b (whole_input w) y.

Definition copies_of p (value : token -> I.type) (b : token) (X : list token) : option Weighed :=
  if forallb (is_token b) X then Some (Build_Weighed X b (counted p 1) (counted p (length X)) (value b))
  else None.

(** Each step but the last leaves the input of the next, once its token is taken out. *)
Fixpoint weigh p (value : token -> I.type) (answers : list Answer) (b : token) (steps : list Step)
    (X : list token) : option Weighed :=
  match steps with
  | [] => copies_of p value b X
  | (k, place) :: later =>
      let x := nth place X [] in
      match nth_error answers k, weigh p value answers b later (without x X) with
      | Some a, Some rest =>
          if list_eq_dec Enclosure.token_eq_dec (tokens a) X then
            if is_token b (last X []) && negb (length X =? 0)%nat then
              let y := Evaluation.between p (low a) (high a) in
              let n := counted p (count x X) in
              let e := I.div p (I.mul p (total rest) (I.sub p y (mean rest))) (I.mul p n (I.sub p (value x) y)) in
              Some (Build_Weighed X x e (I.add p (I.mul p n e) (total rest)) y)
            else None
          else None
      | _, _ => None
      end
  end.

Lemma given_answer d h c answers a : gives d (Build_Model [h] c) answers -> In a answers ->
  Q2R (low a) <= attend d h (input_of (tokens a)) + c <= Q2R (high a).
Proof.
  intros given Ha. apply (proj1 (Forall_forall _ _) given) in Ha. unfold run in Ha. cbn in Ha. lra.
Qed.

Theorem weigh_sound p value answers d h c b :
  gives d (Build_Model [h] c) answers -> (forall x, holds (value x) (worth d h c x)) ->
  forall steps X w, weigh p value answers b steps X = Some w -> whole_input w = X /\ weighs d h c b w.
Proof.
  intros given values. induction steps as [|[k place] later IH]; intros X w; cbn [weigh].
  - unfold copies_of. destruct (forallb _ _) eqn:copies; [|easy]. intros <-%Some_inj.
    destruct (copies_have_mean d h c b X copies) as [mass balance]. split; [reflexivity|].
    unfold weighs. cbn [own key total mean whole_input]. rewrite mass.
    split; [|split; [apply holds_counted | now exists (worth d h c b)]].
    unfold weight. rewrite Rminus_diag_eq, exp_0 by reflexivity. apply (holds_counted p 1).
  - cbv zeta. generalize (nth place X []). intros x.
    destruct (nth_error answers k) as [a|] eqn:Ha; [|easy]. apply nth_error_In, (given_answer _ _ _ _ _ given) in Ha.
    destruct (weigh _ _ _ _ later _) as [rest|] eqn:Hrest; [|easy].
    apply IH in Hrest as (same & _ & mass & B & HB & rest_balance). rewrite same in *.
    destruct (list_eq_dec _ _ _) as [HX|]; [|easy]. rewrite HX in Ha. apply (holds_between p) in Ha.
    destruct (_ && _) eqn:ends; [|easy]. apply andb_prop in ends as [Hb%is_token_true nonempty].
    assert (balance : has_mean d h c b X (attend d h (input_of X) + c)).
    { rewrite Hb. apply output_is_mean. now intros ->. }
    set (y := attend _ _ _ + c) in *. set (e := I.div _ _ _). intros <-%Some_inj. split; [reflexivity|].
    assert (He : holds e (weight d h b x)).
    { apply holds_quotient with (INR (count x X) * (worth d h c x - y)).
      - replace (weight d h b x * _) with (Sum (without x X) (weight d h b) * (y - B)).
        + auto using holds_mul, holds_sub.
        + unfold has_mean in *. rewrite !(Sum_without _ x X), rest_balance in balance. lra.
      - auto using holds_mul, holds_counted, holds_sub. }
    split; [exact He|]. split; [|now exists y]. cbn [total whole_input]. rewrite (Sum_without _ x X).
    auto using holds_add, holds_mul, holds_counted.
Qed.
