(** The exponential of a number at or below 0, in fixed point.

    Interval's own takes over ten times as long at these precisions.  As in the Python checker, the
    argument is halved, the series is summed, and the result is squared.  Integers count units of 2^-P. *)

From Flocq Require Core.Raux.
From Interval Require Import Xreal Specific_ops Interval.
From ExactAttn Require Import Certified.Taylor.
From ExactAttn Require Export Certified.Intervals.
Open Scope R_scope.

Definition number (n : bigZ) : R := IZR (BigZ.to_Z n).
Definition one_in (P : bigZ) : R := powerRZ 2 (BigZ.to_Z P).

Lemma number_quotient a b : 0 < number b -> Rabs (number (a / b) - number a / number b) <= 1.
Proof.
  unfold number. rewrite BigZ.spec_div. intros positive.
  rewrite <- Raux.Zfloor_div by (intros E; rewrite E in positive; lra).
  pose proof (Raux.Zfloor_lb (number a / number b)). pose proof (Raux.Zfloor_ub (number a / number b)).
  apply Rabs_le. unfold number in *. lra.
Qed.

Lemma power_is n : (0 <= n)%Z -> IZR (2 ^ n) = powerRZ 2 n.
Proof. intros H. rewrite (Raux.IZR_Zpower Zaux.radix2) by assumption. apply Raux.bpow_powerRZ. Qed.

Lemma one_positive P : 0 < one_in P.
Proof. apply powerRZ_lt. lra. Qed.

Lemma number_shifted a P : (0 <= BigZ.to_Z P)%Z -> Rabs (number (BigZ.shiftr a P) - number a / one_in P) <= 1.
Proof.
  intros H. pose proof (number_quotient a (2 ^ P)) as near. unfold number in *.
  rewrite BigZ.spec_div, BigZ.spec_pow in near. change (BigZ.to_Z 2) with 2%Z in near. rewrite power_is in near by assumption.
  rewrite BigZ.spec_shiftr, Z.shiftr_div_pow2 by assumption. apply near, one_positive.
Qed.

(** * The series, as 1 + u/k (1 + u/(k + 1) (...)) *)

Fixpoint nested (n : nat) (k u : R) : R := match n with O => 0 | S m => 1 + u * nested m (k + 1) u / k end.

Lemma nested_is_horner u n : forall k, horner of_exp n k u = real (of_exp k) * nested n (INR (S k)) u.
Proof.
  induction n as [|n IH]; intros k; cbn [horner nested]; [ring|].
  rewrite IH, (S_INR (S k)). cbn [of_exp]. rewrite real_div, real_nat. field. now apply not_0_INR.
Qed.

Fixpoint series (P one y : bigZ) (n : nat) (k : bigZ) : bigZ :=
  match n with
  | O => 0
  | S m => one + BigZ.shiftr (y * series P one y m (k + 1)) P / k
  end%bigZ.

Lemma series_near P one y n : (0 <= BigZ.to_Z P)%Z -> number one = one_in P -> Rabs (number y / one_in P) <= / 2 ->
  forall k, 1 <= number k -> Rabs (number (series P one y n k) - one_in P * nested n (number k) (number y / one_in P)) <= 4.
Proof.
  intros HP unit small. pose proof (one_positive P). induction n as [|n IH]; intros k Hk; cbn [series nested].
  - change (number 0) with 0. split_Rabs; lra.
  - assert (next : number (k + 1) = number k + 1) by (unfold number; now rewrite BigZ.spec_add, plus_IZR).
    specialize (IH (k + 1)%bigZ ltac:(lra)). rewrite next in IH. revert IH.
    generalize (series P one y n (k + 1)), (nested n (number k + 1) (number y / one_in P)). intros rest exact IH.
    pose proof (number_shifted (y * rest) P HP) as product. revert product.
    replace (number (y * rest) / one_in P) with (number y / one_in P * number rest)
      by (unfold number; rewrite BigZ.spec_mul, mult_IZR; field; lra).
    generalize (BigZ.shiftr (y * rest) P). intros z product. pose proof (number_quotient z k ltac:(lra)) as quotient.
    replace (number (one + z / k)) with (one_in P + number (z / k)) by (rewrite <- unit; unfold number; now rewrite BigZ.spec_add, plus_IZR).
    pose proof (Rmult_le_compat _ _ _ _ (Rabs_pos _) (Rabs_pos _) small IH) as carried. rewrite <- Rabs_mult in carried.
    set (u := number y / one_in P) in *. clearbody u.
    assert (whole : Rabs (number z - u * (one_in P * exact)) <= 3) by (clear - product carried; split_Rabs; lra).
    assert (shrinks : Rabs (/ number k) <= 1).
    { rewrite Rabs_inv, Rabs_pos_eq, <- Rinv_1 by lra. apply Rinv_le_contravar; lra. }
    pose proof (Rmult_le_compat _ _ _ _ (Rabs_pos _) (Rabs_pos _) whole shrinks) as divided. rewrite <- Rabs_mult in divided.
    clear - quotient divided. unfold Rdiv in *. split_Rabs; lra.
Qed.

(** * Each squaring makes the error at most four times as large *)

Definition squared (P : bigZ) (k : nat) : bigZ -> bigZ := Nat.iter k (fun a => BigZ.shiftr (BigZ.square a) P).

Lemma squared_near P a u : (0 <= BigZ.to_Z P)%Z -> u <= 0 -> Rabs (number a - one_in P * exp u) <= 8 ->
  forall k, 8 * 4 ^ k <= one_in P -> Rabs (number (squared P k a) - one_in P * exp (2 ^ k * u)) <= 8 * 4 ^ k.
Proof.
  intros HP negative first. pose proof (one_positive P) as positive. induction k as [|k IH]; intros room.
  - cbn [pow]. now rewrite Rmult_1_l, Rmult_1_r.
  - cbn [pow] in *. pose proof (pow_R1_Rle 4 k ltac:(lra)). pose proof (pow_R1_Rle 2 k ltac:(lra)).
    specialize (IH ltac:(lra)). change (squared P (S k) a) with (BigZ.shiftr (BigZ.square (squared P k a)) P).
    replace (2 * 2 ^ k * u) with (2 ^ k * u + 2 ^ k * u) by ring. rewrite exp_plus.
    assert (weight : 0 < exp (2 ^ k * u) <= 1) by (split; [apply exp_pos | rewrite <- exp_0; apply Raux.exp_le; nra]).
    revert IH weight. generalize (squared P k a), (exp (2 ^ k * u)). intros b t IH weight.
    pose proof (number_shifted (BigZ.square b) P HP) as rounded.
    assert (factor : Rabs ((number b + one_in P * t) / one_in P) <= 3).
    { unfold Rdiv. rewrite Rabs_mult, Rabs_inv, (Rabs_pos_eq (one_in P)) by lra.
      apply Rmult_le_reg_r with (1 := positive). rewrite Rmult_assoc, Rinv_l by lra. clear rounded first. split_Rabs; nra. }
    pose proof (Rmult_le_compat _ _ _ _ (Rabs_pos _) (Rabs_pos _) IH factor) as grown. rewrite <- Rabs_mult in grown.
    replace (_ * (_ / one_in P)) with (number (BigZ.square b) / one_in P - one_in P * (t * t)) in grown
      by (unfold number; rewrite BigZ.spec_square, mult_IZR; field; lra).
    clear IH factor first. split_Rabs; lra.
Qed.

(** * exp (2^k y / 2^P), from n terms, if |y / 2^P| <= 2^-r *)

Definition is_enough (P r y : bigZ) (n k : nat) : bool :=
  let p := BigZ.to_Z P in
  let z := BigZ.to_Z r in
  ((1 <=? z) && (z <=? p) && (p <=? z * Z.of_nat n) && (3 + 2 * Z.of_nat k <=? p))%Z &&
  ((y <=? 0) && (- y <=? BigZ.shiftl 1 (P - r)))%bigZ.

Lemma number_power P : (0 <= BigZ.to_Z P)%Z -> number (BigZ.shiftl 1 P) = one_in P.
Proof. intros H. unfold number. rewrite BigZ.spec_shiftl. change (BigZ.to_Z 1) with 1%Z. now rewrite Z.shiftl_1_l, power_is. Qed.

Lemma powers_ordered a b : (a <= b)%Z -> powerRZ 2 a <= powerRZ 2 b.
Proof. intros H. rewrite <- !(Raux.bpow_powerRZ Zaux.radix2). now apply Raux.bpow_le. Qed.

Lemma power_of_power a n : powerRZ 2 a ^ n = powerRZ 2 (a * Z.of_nat n).
Proof.
  induction n as [|n IH]; [now rewrite Z.mul_0_r|].
  rewrite Nat2Z.inj_succ, Z.mul_succ_r, powerRZ_add, <- IH by lra. cbn [pow]. ring.
Qed.

Definition fixed_exp (P y : bigZ) (n k : nat) : I.type :=
  let a := squared P k (series P (BigZ.shiftl 1 P) y n 1) in
  let error := BigZ.shiftl 1 (BigZ.of_Z (3 + 2 * Z.of_nat k)) in
  I.bnd (Float (a - error)%bigZ (- P)%bigZ) (Float (a + error)%bigZ (- P)%bigZ).

Lemma holds_fixed_exp P r y n k : is_enough P r y n k = true ->
  number y <= 0 /\ holds (fixed_exp P y n k) (exp (2 ^ k * (number y / one_in P))).
Proof.
  unfold is_enough. cbv zeta. rewrite !andb_true_iff, !BigZ.spec_leb, !Z.leb_le, BigZ.spec_opp.
  intros [[[[some finer] terms] room] [negative%IZR_le small%IZR_le]]. split; [exact negative|].
  assert (HP : (0 <= BigZ.to_Z P)%Z) by lia. pose proof (one_positive P) as positive.
  fold (number (BigZ.shiftl 1 (P - r))) in small. rewrite number_power, opp_IZR in small by (rewrite BigZ.spec_sub; lia).
  unfold one_in in small. rewrite BigZ.spec_sub in small. unfold Z.sub in small. rewrite powerRZ_add in small by lra.
  fold (one_in P) (number y) in small, negative. change (IZR (BigZ.to_Z 0)) with 0 in negative.
  set (u := number y / one_in P). assert (is_u : number y = u * one_in P) by (unfold u; field; lra).
  assert (u <= 0 /\ Rabs u <= powerRZ 2 (- BigZ.to_Z r)) as [below short] by (assert (u <= 0) by nra; split; [assumption | split_Rabs; nra]).
  assert (half : Rabs u <= / 2).
  { apply Rle_trans with (1 := short), Rle_trans with (powerRZ 2 (-1)); [apply powers_ordered; lia | simpl; lra]. }
  assert (tail : one_in P * Rabs u ^ n <= 1).
  { apply Rle_trans with (one_in P * powerRZ 2 (- BigZ.to_Z r) ^ n).
    - apply Rmult_le_compat_l, pow_incr; [lra | split; [apply Rabs_pos | exact short]].
    - unfold one_in. rewrite power_of_power, <- powerRZ_add by lra. apply (powers_ordered _ 0). lia. }
  assert (error : powerRZ 2 (3 + 2 * Z.of_nat k) = 8 * 4 ^ k).
  { rewrite powerRZ_add, <- power_of_power by lra. f_equal; [|f_equal]; simpl; lra. }
  pose proof (series_near P _ y n HP (number_power P HP) half 1%bigZ (Rle_refl 1)) as summed. fold u in summed.
  pose proof (Rmult_le_compat_l _ _ _ (Rabs_pos (one_in P)) (exp_expands n u half)) as cut.
  rewrite <- Rabs_mult, nested_is_horner, (Rabs_pos_eq (one_in P)) in cut by lra. cbn [of_exp INR] in cut.
  rewrite real_1 in cut. change (number 1) with 1 in summed.
  pose proof (squared_near P (series P (BigZ.shiftl 1 P) y n 1) u HP below ltac:(clear - summed cut tail; split_Rabs; lra)
                k ltac:(rewrite <- error; now apply powers_ordered)) as near.
  unfold fixed_exp, holds. cbv zeta. rewrite I.bnd_correct, !float_value by reflexivity.
  rewrite BigZ.spec_sub, BigZ.spec_add, BigZ.spec_opp, minus_IZR, plus_IZR, powerRZ_neg'. fold (one_in P).
  fold (number (BigZ.shiftl 1 (BigZ.of_Z (3 + 2 * Z.of_nat k)))).
  rewrite number_power by (rewrite BigZ.spec_of_Z; lia). unfold one_in at 1 3. rewrite BigZ.spec_of_Z, error.
  apply Raux.Rabs_le_inv in near. unfold number in near.
  split; apply Rmult_le_reg_r with (1 := positive); rewrite Rmult_assoc, Rinv_l; lra.
Qed.

(** * Of an interval *)

Lemma exp_moves_less x m : x <= 0 -> m <= 0 -> exists t, 0 <= t <= 1 /\ exp x = exp m + (x - m) * t.
Proof.
  intros Hx Hm. destruct (Req_dec x m) as [->|differ]; [exists 0; lra|].
  assert (slope : forall a b, a < b <= 0 -> exists t, 0 <= t <= 1 /\ exp b - exp a = t * (b - a)).
  { intros a b [less top]. destruct (MVT_cor2 exp exp a b less) as (z & moves & between); auto using derivable_pt_lim_exp.
    exists (exp z). split; [split; [apply Rlt_le, exp_pos | rewrite <- exp_0; apply Raux.exp_le; lra] | exact moves]. }
  destruct (Rlt_dec x m); [destruct (slope x m) as (t & ? & ?) | destruct (slope m x) as (t & ? & ?)]; try lra; exists t; lra.
Qed.

(** About 2^-p wider than X.  The sizes are guessed and then tested. *)
Definition quick_exp p (X : I.type) : I.type :=
  match I.sign_large X, X with
  | (Xlt | Xeq), Float.Ibnd (Float m e) _ =>
      let size := (BigZ.log2 (BigZ.abs m) + 1 + e)%bigZ in
      if (16 <? size)%bigZ then floored_exp p X else
      let halvings := if (m =? 0)%bigZ then 0%bigZ else BigZ.max 0 (size + BigZ.sqrt p) in
      let P := (p + 2 * halvings + 8)%bigZ in
      let y := BigZ.shiftl m (e + P - halvings) in
      let r := (P - BigZ.log2 (BigZ.abs y) - 1)%bigZ in
      let n := Z.to_nat (BigZ.to_Z (P / r + 1)) in
      let k := Z.to_nat (BigZ.to_Z halvings) in
      if is_enough P r y n k then
        let guess := Float y (BigZ.of_Z (Z.of_nat k) - P)%bigZ in
        I.add p (fixed_exp P y n k) (I.mul 30%bigZ (I.sub 30%bigZ X (I.bnd guess guess)) (I.join I.zero (point 1)))
      else floored_exp p X
  | _, _ => floored_exp p X
  end.

Lemma holds_quick_exp p X x : holds X x -> holds (quick_exp p X) (exp x).
Proof.
  intros Hx. pose proof (holds_floored_exp p _ _ Hx) as usual. unfold quick_exp.
  assert (sign : match I.sign_large X with Xlt | Xeq => x <= 0 | _ => True end).
  { generalize (I.sign_large_correct X). destruct (I.sign_large X); trivial; intros H; specialize (H _ Hx);
      [injection H; lra | apply H]. }
  assert (quick : forall P r y n k, x <= 0 -> holds (if is_enough P r y n k then
      let guess := Float y (BigZ.of_Z (Z.of_nat k) - P)%bigZ in
      I.add p (fixed_exp P y n k) (I.mul 30%bigZ (I.sub 30%bigZ X (I.bnd guess guess)) (I.join I.zero (point 1)))
      else floored_exp p X) (exp x)).
  { intros P r y n k below. destruct (is_enough _ _ _ _ _) eqn:enough; [|exact usual].
    apply holds_fixed_exp in enough as [negative near]. set (m := 2 ^ k * _) in near.
    destruct (exp_moves_less x m below) as (t & share & ->).
    { pose proof (pow_R1_Rle 2 k ltac:(lra)). pose proof (Rinv_0_lt_compat _ (one_positive P)).
      assert (number y / one_in P <= 0) by (unfold Rdiv; nra). unfold m. nra. }
    apply holds_add, holds_mul; [exact near | apply (I.sub_correct _ X _ (Xreal x) (Xreal m) Hx) |].
    - rewrite I.bnd_correct, float_value, BigZ.spec_sub, BigZ.spec_of_Z by reflexivity. unfold Z.sub.
      rewrite powerRZ_add, powerRZ_neg', <- pow_powerRZ by lra. unfold m, number, one_in, Rdiv. split; lra.
    - apply (contains_connected _ 0 1); [| |exact share]; apply I.join_correct; [left; apply holds_zero | right; apply (holds_point 1)]. }
  revert usual sign quick. generalize (I.sign_large X). intros s.
  destruct X as [|[|m e] upper], s; intros usual sign quick; try exact usual;
    cbv zeta; (destruct (16 <? _)%bigZ; [exact usual | exact (quick _ _ _ _ _ sign)]).
Qed.

(** 1/e = 0.367879... *)
Example it_is_narrow :
  match ends_of (quick_exp 40%bigZ (point (-1))) with
  | Some (low, high) => big_ltb (big (367879 # 1000000)) low && big_ltb high (big (367880 # 1000000))
  | None => false
  end = true.
Proof. now vm_compute. Qed.
