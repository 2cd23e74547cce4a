(** A formula on the tokens eps Z, as a series in eps whose coefficients are polynomials.

    Nothing here can fail.  Where no series is known, the rest is the interval that holds everything. *)

From Interval Require Import Xreal Interval.
From ExactAttn Require Export Certified.Taylor Certified.Polynomials.
Open Scope R_scope.

(** An atom is a variable that stands for a function of a polynomial. *)
Record Atom := { place : nat; outer : Unary; inner : Poly }.

Record Setting := { box : list I.type; atoms : list Atom; eps : bigQ; around_eps : I.type }.

Record Meets (s : Setting) (v : nat -> R) : Prop := {
  meets_box : in_box (box s) v;
  meets_atoms : forall a, In a (atoms s) -> v (place a) = unary (outer a) (value v (inner a));
  meets_eps : holds (around_eps s) (real (eps s));
  eps_is_not_zero : real (eps s) <> 0 }.

(** Sizes need few bits. *)
Definition rough : bigZ := 30%bigZ.

Definition size (s : Setting) (P : Poly) : I.type := range rough (box s) P.

Lemma holds_size s v P : Meets s v -> holds (size s P) (value v P).
Proof. intros H. apply holds_range, H. Qed.

Inductive Series := Rest (E : I.type) | Term (P : Poly) (later : Series).

Fixpoint sums (s : Setting) (v : nat -> R) (a : Series) (y : R) : Prop :=
  match a with
  | Rest E => holds E y
  | Term P later => exists z, sums s v later z /\ y = value v P + real (eps s) * z
  end.

Lemma sums_eq s v a y z : sums s v a y -> y = z -> sums s v a z.
Proof. now intros H <-. Qed.

Fixpoint whole (s : Setting) (a : Series) : I.type :=
  match a with
  | Rest E => E
  | Term P later => I.add rough (size s P) (I.mul rough (around_eps s) (whole s later))
  end.

Lemma holds_whole s v a : Meets s v -> forall y, sums s v a y -> holds (whole s a) y.
Proof.
  intros M. induction a as [E|P a IH]; [easy|]. intros y (z & Hz & ->).
  apply holds_add; [now apply holds_size | apply holds_mul; [apply M | auto]].
Qed.

(** * Sums and products *)

Fixpoint zeros (n : nat) : Series := match n with O => Rest I.zero | S m => Term (constant 0) (zeros m) end.

Lemma sums_zeros s v n : sums s v (zeros n) 0.
Proof. induction n; [apply holds_zero|]. exists 0. split; trivial. autorewrite with real. ring. Qed.

(** With n terms after the first. *)
Definition just (n : nat) (P : Poly) : Series := Term P (zeros n).

Lemma sums_just s v n P : sums s v (just n P) (value v P).
Proof. exists 0. split; [apply sums_zeros | ring]. Qed.

Fixpoint first_terms (s : Setting) (n : nat) (a : Series) : Series :=
  match n, a with
  | S m, Term P later => Term P (first_terms s m later)
  | _, _ => Rest (whole s a)
  end.

Lemma sums_first_terms s v n : Meets s v -> forall a y, sums s v a y -> sums s v (first_terms s n a) y.
Proof.
  intros M. induction n as [|n IH]; intros a y H; [now apply (holds_whole s v)|].
  destruct a; [exact H|]. destruct H as (z & Hz & ->). exists z. auto.
Qed.

Fixpoint add (s : Setting) (a b : Series) : Series :=
  match a, b with
  | Term P a', Term Q b' => Term (plus P Q) (add s a' b')
  | _, _ => Rest (I.add rough (whole s a) (whole s b))
  end.

Lemma sums_add s v a : Meets s v -> forall b y z, sums s v a y -> sums s v b z -> sums s v (add s a b) (y + z).
Proof.
  intros M. induction a as [E|P a IH]; intros [F|Q b] y z Hy Hz;
    try (apply holds_add; now apply (holds_whole s v)).
  destruct Hy as (y' & Hy & ->), Hz as (z' & Hz & ->). exists (y' + z'). split; [now apply IH|].
  rewrite value_plus. ring.
Qed.

Fixpoint scaled (s : Setting) (P : Poly) (a : Series) : Series :=
  match a with
  | Rest E => Rest (I.mul rough (size s P) E)
  | Term Q later => Term (product Q P) (scaled s P later)
  end.

Lemma sums_scaled s v P a : Meets s v -> forall y, sums s v a y -> sums s v (scaled s P a) (value v P * y).
Proof.
  intros M. induction a as [E|Q a IH]; intros y H; [apply holds_mul; [now apply holds_size | exact H]|].
  destruct H as (z & Hz & ->). exists (value v P * z). split; [now apply IH|]. rewrite value_product. ring.
Qed.

(** The first n terms of a product. *)
Fixpoint multiply (s : Setting) (n : nat) (a b : Series) : Series :=
  match n, a with
  | S m, Term P later =>
      let b := first_terms s n b in add s (scaled s P b) (Term (constant 0) (multiply s m later b))
  | _, _ => Rest (I.mul rough (whole s a) (whole s b))
  end.

Lemma sums_multiply s v n : Meets s v ->
  forall a b y z, sums s v a y -> sums s v b z -> sums s v (multiply s n a b) (y * z).
Proof.
  intros M. induction n as [|n IH]; intros [E|P a] b y z Hy Hz; try (apply holds_mul; now apply (holds_whole s v)).
  destruct Hy as (y' & Hy & ->). apply (sums_first_terms s v (S n) M) in Hz.
  apply (sums_eq _ _ _ (value v P * z + real (eps s) * (y' * z))); [|ring].
  apply sums_add; [exact M | now apply sums_scaled|].
  exists (y' * z). split; [now apply IH|]. autorewrite with real. ring.
Qed.

(** * Functions *)

(** The series with the coefficients g, at eps h. *)
Fixpoint composed (s : Setting) (g : nat -> bigQ) (n k : nat) (h : Series) : Series :=
  match n with
  | O => Rest (between rough (-2) 2)
  | S m => Term (constant (g k)) (multiply s m h (composed s g m (S k) h))
  end.

Lemma sums_composed s v g h z n : Meets s v -> sums s v h z -> let u := real (eps s) * z in
  forall k y, Rabs (y - horner g n k u) <= 2 * Rabs u ^ n -> sums s v (composed s g n k h) y.
Proof.
  intros M Hz u. induction n as [|n IH]; intros k y close; cbn [horner pow] in close.
  - apply holds_between. apply Raux.Rabs_le_inv in close. unfold Q2R. cbn. lra.
  - assert (exists y', y = real (g k) + u * y' /\ Rabs (y' - horner g n (S k) u) <= 2 * Rabs u ^ n) as (y' & -> & H).
    { destruct (Req_dec u 0) as [E|E].
      - exists (horner g n (S k) u). rewrite Rminus_diag_eq, Rabs_R0 by easy.
        pose proof (pow_le _ n (Rabs_pos u)). replace (Rabs u * _) with 0 in close by (rewrite E, Rabs_R0; ring).
        apply Raux.Rabs_le_inv in close. split; lra.
      - exists ((y - real (g k)) / u). split; [now field|].
        apply (Rmult_le_reg_l (Rabs u)); [now apply Rabs_pos_lt|]. rewrite <- Rabs_mult.
        replace (u * _) with (y - (real (g k) + u * horner g n (S k) u)) by now field. lra. }
    exists (z * y'). split; [apply sums_multiply; auto|]. rewrite value_constant. unfold u. ring.
Qed.

Definition is_small (s : Setting) (h : Series) : bool :=
  is_below rough (I.mul rough (around_eps s) (whole s h)) (1 # 2).

Lemma is_small_sound s v h z : Meets s v -> is_small s h = true -> sums s v h z -> Rabs (real (eps s) * z) <= / 2.
Proof.
  intros M H Hz. apply Rlt_le. replace (/ 2) with (Q2R (1 # 2)) by (unfold Q2R; cbn; lra).
  apply (is_below_sound _ _ _ _ H), holds_mul; [apply M | now apply (holds_whole s v)].
Qed.

Definition same_function (f g : Unary) : bool :=
  match f, g with
  | Reciprocal, Reciprocal | Exp, Exp | Log, Log | Sin, Sin | Cos, Cos | Abs, Abs => true
  | _, _ => false
  end.

Definition by_atom (s : Setting) (n : nat) (f : Unary) (P : Poly) : Series :=
  match find (fun a => same_function f (outer a) && same P (inner a))%bool (atoms s) with
  | Some a => just n (unknown (place a))
  | None => Rest I.nai
  end.

Lemma sums_by_atom s v n f P : Meets s v -> sums s v (by_atom s n f P) (unary f (value v P)).
Proof.
  intros M. unfold by_atom. destruct (find _ _) as [a|] eqn:E; [|exact I].
  apply find_some in E as [listed [Hf HP]%andb_prop]. apply (sums_eq _ _ _ _ _ (sums_just _ _ _ _)).
  rewrite value_unknown, (meets_atoms _ _ M a listed), (value_same v _ _ HP). now destruct f, (outer a).
Qed.

(** The function of a first term. *)
Definition at_zero (s : Setting) (n : nat) (f : Unary) (P : Poly) : Series :=
  match f, P with
  | Reciprocal, EnvRing.Pc c => just n (constant (BigQ.inv c))
  | Exp, EnvRing.Pc c => if big_eqb c 0 then just n (constant 1) else by_atom s n f P
  | Log, EnvRing.Pc c => if big_eqb c 1 then just n (constant 0) else by_atom s n f P
  | _, _ => by_atom s n f P
  end.

Lemma sums_at_zero s v n f P : Meets s v -> sums s v (at_zero s n f P) (unary f (value v P)).
Proof.
  intros M. pose proof (sums_by_atom s v n f P M) as H. destruct f, P as [c| |]; try exact H; cbn [at_zero].
  2: destruct (big_eqb_spec c 0) as [E|_]; [|exact H].
  3: destruct (big_eqb_spec c 1) as [E|_]; [|exact H].
  all: apply (sums_eq _ _ _ _ _ (sums_just _ _ _ _)); change (EnvRing.Pc c) with (constant c);
    rewrite !value_constant, ?E; autorewrite with real; cbn [unary]; now rewrite ?exp_0, ?ln_1.
Qed.

Definition is_zero (X : I.type) : bool := match I.sign_strict X with Xeq => true | _ => false end.

Lemma is_zero_sound X x : is_zero X = true -> holds X x -> x = 0.
Proof.
  unfold is_zero. generalize (I.sign_strict_correct X). destruct (I.sign_strict X); try discriminate.
  intros H _ Hx%H. now injection Hx.
Qed.

Definition provided (condition : bool) (a : Series) : Series := if condition then a else Rest I.nai.

Lemma sums_provided s v (condition : bool) a y : (condition = true -> sums s v a y) -> sums s v (provided condition a) y.
Proof. destruct condition; [auto | easy]. Qed.

(** Of c + eps h: exp c * exp (eps h), or (1/c) / (1 + eps h/c), or ln c + ln (1 + eps h/c). *)
Definition applied (s : Setting) (n : nat) (f : Unary) (a : Series) : Series :=
  match a with
  | Rest _ => Rest I.nai
  | Term c h =>
      let first := at_zero s n f c in
      if is_zero (whole s h) then first else
      match f with
      | Exp => provided (is_small s h) (multiply s (S n) first (composed s of_exp (S n) 0 h))
      | Reciprocal =>
          let u := multiply s n first h in
          provided (is_positive (I.abs (size s c)) && is_small s u)
            (multiply s (S n) first (composed s of_reciprocal (S n) 0 u))
      | Log =>
          let u := multiply s n (at_zero s n Reciprocal c) h in
          provided (is_positive (size s c) && is_small s u) (add s first (composed s of_log (S n) 0 u))
      | _ => Rest I.nai
      end
  end.

Lemma sums_applied s v n f a y : Meets s v -> sums s v a y -> sums s v (applied s n f a) (unary f y).
Proof.
  intros M. destruct a as [E|c h]; [easy|]. intros (z & Hz & ->). cbn [applied].
  pose proof (sums_at_zero s v n f c M) as first. pose proof (holds_size s v c M) as Hc.
  pose proof (sums_multiply s v n M _ _ _ _ (sums_at_zero s v n Reciprocal c M) Hz) as relative.
  destruct (is_zero _) eqn:E.
  { now rewrite (is_zero_sound _ _ E (holds_whole s v h M z Hz)), Rmult_0_r, Rplus_0_r. }
  destruct f; try exact I; apply sums_provided; cbn [unary] in *.
  - intros [apart small]%andb_prop. apply (is_small_sound s v _ _ M) with (2 := relative) in small.
    pose proof (is_positive_sound _ _ apart (holds_abs _ _ Hc)) as not_zero.
    assert (value v c <> 0) by (intros zero; rewrite zero, Rabs_R0 in not_zero; lra).
    apply (sums_eq _ _ _ (/ value v c * / (1 + real (eps s) * (/ value v c * z)))).
    + apply sums_multiply; trivial. now apply (sums_composed s v _ _ _ _ M relative), reciprocal_expands.
    + rewrite <- Rinv_mult. f_equal. now field.
  - intros small. rewrite exp_plus. apply sums_multiply; trivial.
    now apply (sums_composed s v _ _ _ _ M Hz), exp_expands, (is_small_sound s v h).
  - intros [apart small]%andb_prop. apply (is_small_sound s v _ _ M) with (2 := relative) in small.
    pose proof (is_positive_sound _ _ apart Hc). pose proof (above_a_half _ small).
    apply (sums_eq _ _ _ (ln (value v c) + ln (1 + real (eps s) * (/ value v c * z)))).
    + apply sums_add; trivial. now apply (sums_composed s v _ _ _ _ M relative), log_expands.
    + rewrite <- ln_mult by lra. f_equal. field. lra.
Qed.

(** * A formula, as far as the power n of eps.  The first [count] variables are the parameters. *)

Definition step_series (s : Setting) (count n : nat) (x : list Q) (known : list Series) (step : Step) : Series :=
  match step with
  | Param j => provided (j <? count)%nat (just n (unknown j))
  | Input k => first_terms s (S n) (Term (constant 0) (just n (constant (BigQ.red (big (nth k x 0%Q) / eps s)))))
  | Constant q => just n (constant (big q))
  | Plus a b => add s (nth a known (zeros 0)) (nth b known (zeros 0))
  | Times a b => multiply s (S n) (nth a known (zeros 0)) (nth b known (zeros 0))
  | Apply f a => applied s n f (nth a known (zeros 0))
  end.

Definition series_of (s : Setting) (count n : nat) (r : Probe) : Series :=
  run_probe (zeros 0) (step_series s count n (probe_input r)) r.

Theorem sums_series_of s v theta n r : Meets s v -> (forall k, (k < length theta)%nat -> v k = nth k theta 0) ->
  sums s v (series_of s (length theta) n r) (reading theta r).
Proof.
  intros M agree. apply (run_sound (sums s v)); [apply sums_zeros|].
  intros known ys [j|k|q|a b|a b|f a] H; cbn [step_series step_value];
    auto using sums_add, sums_multiply, sums_applied.
  - apply sums_provided. intros small%Nat.ltb_lt. rewrite <- agree, <- value_unknown by easy. apply sums_just.
  - apply sums_first_terms; trivial. eexists. split; [apply sums_just|].
    unfold input_of. rewrite nth_Q2R. autorewrite with real. field. apply M.
  - rewrite <- real_big, <- (value_constant v). apply sums_just.
Qed.
