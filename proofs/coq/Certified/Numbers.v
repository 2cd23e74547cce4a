(** Exact arithmetic for the checks: fractions of machine words, and the reals they stand for.

    [autorewrite with real] pushes [real] through every operation.  The operations
    of [bigQ] do not reduce their results, so use [plus_reduced], [BigQ.red] or a
    rounding where a result is used again and again. *)

From Coq Require Import Qminmax.
From Bignums Require Export BigQ.
From ExactAttn Require Export Algebra Certified.Exchanges.
Open Scope R_scope.

Definition real (x : bigQ) : R := Q2R (BigQ.to_Q x).
Definition big : Q -> bigQ := BigQ.of_Q.

(** * The field *)

Lemma real_big q : real (big q) = Q2R q.
Proof. apply Qeq_eqR, BigQ.spec_of_Q. Qed.

Lemma Q2R_to_Q x : Q2R (BigQ.to_Q x) = real x.
Proof. reflexivity. Qed.

Lemma real_0 : real 0%bigQ = 0.
Proof. apply RMicromega.Q2R_0. Qed.

Lemma real_1 : real 1%bigQ = 1.
Proof. apply RMicromega.Q2R_1. Qed.

Lemma real_add x y : real (x + y)%bigQ = real x + real y.
Proof. unfold real. rewrite <- Q2R_plus. apply Qeq_eqR, BigQ.spec_add. Qed.

Lemma real_sub x y : real (x - y)%bigQ = real x - real y.
Proof. unfold real. rewrite <- Q2R_minus. apply Qeq_eqR, BigQ.spec_sub. Qed.

Lemma real_opp x : real (- x)%bigQ = - real x.
Proof. unfold real. rewrite <- Q2R_opp. apply Qeq_eqR, BigQ.spec_opp. Qed.

Lemma real_mul x y : real (x * y)%bigQ = real x * real y.
Proof. unfold real. rewrite <- Q2R_mult. apply Qeq_eqR, BigQ.spec_mul. Qed.

(** Both sides take the inverse of 0 to be 0. *)
Lemma real_inv x : real (BigQ.inv x) = / real x.
Proof.
  unfold real. rewrite (Qeq_eqR _ _ (BigQ.spec_inv x)).
  destruct (Qeq_dec (BigQ.to_Q x) 0) as [E|E]; [|now apply Q2R_inv].
  rewrite E. change (/ 0)%Q with 0%Q. now rewrite RMicromega.Q2R_0, Rinv_0.
Qed.

Lemma real_div x y : real (x / y)%bigQ = real x / real y.
Proof. unfold BigQ.div. now rewrite real_mul, real_inv. Qed.

Lemma real_red x : real (BigQ.red x) = real x.
Proof. apply Qeq_eqR, BigQ.spec_red. Qed.

Definition big_Z (n : Z) : bigQ := big (inject_Z n).
Definition big_nat (n : nat) : bigQ := big_Z (Z.of_nat n).

Lemma real_Z n : real (big_Z n) = IZR n.
Proof. unfold big_Z. rewrite real_big. unfold Q2R. simpl. lra. Qed.

Lemma real_nat n : real (big_nat n) = INR n.
Proof. unfold big_nat. now rewrite real_Z, INR_IZR_INZ. Qed.

Fixpoint big_pow (x : bigQ) (n : nat) : bigQ :=
  match n with O => 1 | S k => x * big_pow x k end%bigQ.

Lemma real_pow x n : real (big_pow x n) = real x ^ n.
Proof. induction n as [|n IH]; cbn [big_pow pow]; [apply real_1 | now rewrite real_mul, IH]. Qed.

(** * The order *)

Definition big_leb (x y : bigQ) : bool := match BigQ.compare x y with Gt => false | _ => true end.
Definition big_ltb (x y : bigQ) : bool := negb (big_leb y x).
Definition big_eqb (x y : bigQ) : bool := BigQ.eq_bool x y.

Lemma big_leb_spec x y : reflect (real x <= real y) (big_leb x y).
Proof.
  apply iff_reflect. unfold big_leb, real. rewrite BigQ.spec_compare.
  destruct (Qcompare_spec (BigQ.to_Q x) (BigQ.to_Q y)) as [H%Qeq_eqR|H%Qlt_Rlt|H%Qlt_Rlt];
    split; (easy || lra).
Qed.

Lemma big_ltb_spec x y : reflect (real x < real y) (big_ltb x y).
Proof. unfold big_ltb. destruct (big_leb_spec y x); constructor; lra. Qed.

Lemma big_eqb_spec x y : reflect (real x = real y) (big_eqb x y).
Proof.
  apply iff_reflect. unfold big_eqb. rewrite BigQ.spec_eq_bool, Qeq_bool_iff.
  split; [apply eqR_Qeq | apply Qeq_eqR].
Qed.

Lemma big_leb_true x y : big_leb x y = true -> real x <= real y.
Proof. now destruct (big_leb_spec x y). Qed.

Lemma big_ltb_true x y : big_ltb x y = true -> real x < real y.
Proof. now destruct (big_ltb_spec x y). Qed.

Lemma big_eqb_true x y : big_eqb x y = true -> real x = real y.
Proof. now destruct (big_eqb_spec x y). Qed.

Definition big_abs (x : bigQ) : bigQ := if big_leb 0 x then x else (- x)%bigQ.
Definition big_max (x y : bigQ) : bigQ := if big_leb x y then y else x.
Definition big_min (x y : bigQ) : bigQ := if big_leb x y then x else y.

Lemma real_abs x : real (big_abs x) = Rabs (real x).
Proof.
  unfold big_abs. destruct (big_leb_spec 0 x) as [H|H]; rewrite real_0 in H.
  - now rewrite Rabs_pos_eq.
  - rewrite real_opp, Rabs_left; lra.
Qed.

Lemma real_max x y : real (big_max x y) = Rmax (real x) (real y).
Proof. unfold big_max, Rmax. now destruct (big_leb_spec x y), (Rle_dec (real x) (real y)). Qed.

Lemma real_min x y : real (big_min x y) = Rmin (real x) (real y).
Proof. unfold big_min, Rmin. now destruct (big_leb_spec x y), (Rle_dec (real x) (real y)). Qed.

(** * Rounding to about 64 bits

    A guess is compared with the number, so nothing need be proved of how it is made. *)

Definition nearby (step : bigZ) (x : bigQ) : bigQ :=
  match x with
  | BigQ.Qz _ => x
  | BigQ.Qq top bottom =>
      let excess := BigN.sub (BigN.add 64 (BigN.log2 bottom)) (BigN.log2 (BigZ.to_N top)) in
      let unit := BigN.shiftl 1 excess in
      BigQ.Qq (top * BigZ.Pos unit / BigZ.Pos bottom + step)%bigZ unit
  end.

Definition round_up (x : bigQ) : bigQ := if big_eqb x 0 then 0%bigQ else big_max x (nearby 1 x).
Definition round_down (x : bigQ) : bigQ := if big_eqb x 0 then 0%bigQ else big_min (nearby 0 x) x.

Lemma round_up_ge x : real x <= real (round_up x).
Proof. unfold round_up. destruct (big_eqb_spec x 0); [lra | rewrite real_max; apply Rmax_l]. Qed.

Lemma round_down_le x : real (round_down x) <= real x.
Proof. unfold round_down. destruct (big_eqb_spec x 0); [lra | rewrite real_min; apply Rmin_r]. Qed.

(** Just below |s|, from the signed square of s, by sqrt (p/q) = sqrt (pq) / q. *)
Definition root_guess (square : Q) : bigQ :=
  BigQ.red (big (Z.sqrt (Z.abs (Qnum square) * Zpos (Qden square) * 2 ^ 128) # Qden square * 2 ^ 64)).

Definition least_scale (square : Q) : bigQ :=
  let root := root_guess square in
  if big_leb (root * root) (big_abs (big square)) then root else 0%bigQ.

Lemma Rabs_scale_of square : Rabs (scale_of square) = sqrt (Rabs (Q2R square)).
Proof.
  unfold scale_of. destruct (Qle_bool 0 square) eqn:E.
  - apply Qle_bool_iff, Qle_Rle in E. rewrite RMicromega.Q2R_0 in E.
    now rewrite !Rabs_pos_eq by auto using sqrt_pos.
  - rewrite Rabs_Ropp, Rabs_pos_eq, Rabs_left; auto using sqrt_pos.
    rewrite <- RMicromega.Q2R_0. apply Qlt_Rlt, Qnot_le_lt. rewrite <- Qle_bool_iff. congruence.
Qed.

Lemma least_scale_le square : real (least_scale square) <= Rabs (scale_of square).
Proof.
  unfold least_scale. generalize (root_guess square).
  intros root. cbv zeta. destruct (big_leb_spec (root * root) (big_abs (big square))) as [H|_].
  - rewrite real_mul, real_abs, real_big in H. rewrite Rabs_scale_of.
    apply Rle_trans with (1 := Rle_abs _). rewrite <- sqrt_Rsqr_abs. now apply sqrt_le_1_alt.
  - rewrite real_0. apply Rabs_pos.
Qed.

(** * Sums and maxima *)

(** A sum in lowest terms.  Adding 0 costs nothing, since most tokens are sparse. *)
Definition plus_reduced (x y : bigQ) : bigQ :=
  if big_eqb x 0 then y else if big_eqb y 0 then x else BigQ.red (x + y).

Lemma real_plus_reduced x y : real (plus_reduced x y) = real x + real y.
Proof.
  unfold plus_reduced. pose proof real_0.
  destruct (big_eqb_spec x 0); [lra|]. destruct (big_eqb_spec y 0); [lra|].
  now rewrite real_red, real_add.
Qed.

Definition big_sum {A} (l : list A) (f : A -> bigQ) : bigQ :=
  fold_right (fun x => plus_reduced (f x)) 0%bigQ l.

Lemma real_sum {A} (l : list A) f : real (big_sum l f) = Sum l (fun x => real (f x)).
Proof.
  unfold big_sum. induction l as [|x l IH]; cbn [fold_right Sum]; [apply real_0|].
  now rewrite real_plus_reduced, IH.
Qed.

(** The largest of 0 and the [f x]. *)
Definition largest {A} (l : list A) (f : A -> bigQ) : bigQ :=
  fold_right (fun x => big_max (f x)) 0%bigQ l.

Lemma largest_nonneg {A} (l : list A) f : 0 <= real (largest l f).
Proof.
  unfold largest. induction l as [|x l IH]; cbn [fold_right]; [rewrite real_0; lra|].
  rewrite real_max. apply Rle_trans with (1 := IH), Rmax_r.
Qed.

Lemma largest_ge {A} (l : list A) f x : In x l -> real (f x) <= real (largest l f).
Proof.
  unfold largest. induction l as [|y l IH]; [easy|]. cbn [fold_right]. rewrite real_max.
  intros [->|H]; [apply Rmax_l | apply Rle_trans with (1 := IH H), Rmax_r].
Qed.

Lemma Sum_le {A} (l : list A) f g : (forall x, In x l -> f x <= g x) -> Sum l f <= Sum l g.
Proof. induction l; simpl; intros H; [lra | apply Rplus_le_compat; auto]. Qed.

Lemma Sum_abs {A} (l : list A) f : Rabs (Sum l f) <= Sum l (fun x => Rabs (f x)).
Proof.
  induction l; simpl; [rewrite Rabs_R0; lra|]. apply Rle_trans with (1 := Rabs_triang _ _). lra.
Qed.

(** * Vectors and matrices: lists, read with 0 past their end *)

Definition at_ (x : list bigQ) (i : nat) : bigQ := nth i x 0%bigQ.
Definition real_vec (x : list bigQ) : vec := fun i => real (at_ x i).
Definition real_mat (A : list (list bigQ)) : mat := fun i => real_vec (nth i A []).
Definition big_vec (x : list Q) : list bigQ := map big x.
Definition big_rows (A : list (list Q)) : list (list bigQ) := map big_vec A.
Definition tabulate {A} (d : nat) (f : nat -> A) : list A := map f (seq 0 d).

Lemma real_vec_nil i : real_vec [] i = 0.
Proof. destruct i; apply real_0. Qed.

Lemma real_big_vec x i : real_vec (big_vec x) i = vec_of x i.
Proof. unfold real_vec, at_, big_vec. change 0%bigQ with (big 0). now rewrite map_nth, real_big. Qed.

Lemma real_big_rows A i j : real_mat (big_rows A) i j = rows_of A i j.
Proof.
  unfold real_mat, big_rows. change (@nil bigQ) with (big_vec []). rewrite map_nth. apply real_big_vec.
Qed.

Lemma nth_tabulate {A} d (f : nat -> A) i default : (i < d)%nat -> nth i (tabulate d f) default = f i.
Proof.
  intros Hi. unfold tabulate. rewrite (nth_indep _ _ (f O)) by now rewrite map_length, seq_length.
  now rewrite map_nth, seq_nth.
Qed.

Lemma real_tabulate d f i : (i < d)%nat -> real_vec (tabulate d f) i = real (f i).
Proof. intros Hi. unfold real_vec, at_. now rewrite nth_tabulate. Qed.

Lemma forallb_range d p : forallb p (seq 0 d) = true <-> forall i, (i < d)%nat -> p i = true.
Proof. rewrite forallb_forall. now setoid_rewrite in_range. Qed.

Lemma real_integer n : real (BigQ.Qz n) = IZR (BigZ.to_Z n).
Proof. unfold real, Q2R. simpl. lra. Qed.

Lemma real_fraction n m : real (BigQ.Qq n m) = IZR (BigZ.to_Z n) / IZR (BigN.to_Z m).
Proof.
  unfold real, BigQ.to_Q. rewrite BigN.spec_eqb. change (BigN.to_Z BigN.zero) with 0%Z.
  destruct (Z.eqb_spec (BigN.to_Z m) 0) as [->|H]; unfold Q2R, Rdiv; cbn [Qnum Qden].
  - rewrite Rinv_0. ring.
  - pose proof (BigN.spec_pos m). now rewrite Z2Pos.id by lia.
Qed.

(** A sum over the least common denominator.  That is quicker than lowest terms where denominators are alike. *)
Definition plus_common (x y : bigQ) : bigQ :=
  match x, y with
  | BigQ.Qq n m, BigQ.Qq n' m' =>
      let common := BigN.gcd m m' in
      let a := (m' / common)%bigN in
      let b := (m / common)%bigN in
      if ((m * a =? m' * b) && (0 <? m * a))%bigN then BigQ.Qq (n * BigZ.Pos a + n' * BigZ.Pos b) (m * a)
      else (x + y)%bigQ
  | _, _ => (x + y)%bigQ
  end.

Lemma real_plus_common x y : real (plus_common x y) = real x + real y.
Proof.
  destruct x as [|n m], y as [|n' m']; try apply real_add. unfold plus_common. cbv zeta.
  generalize (m' / BigN.gcd m m')%bigN, (m / BigN.gcd m m')%bigN. intros a b.
  destruct (_ && _) eqn:checked; [|apply real_add].
  rewrite andb_true_iff, BigN.spec_eqb, BigN.spec_ltb, Z.eqb_eq, Z.ltb_lt, !BigN.spec_mul in checked.
  destruct checked as [same%(f_equal IZR) positive%IZR_lt]. rewrite !mult_IZR in *. change (IZR (BigN.to_Z 0)) with 0 in positive.
  rewrite !real_fraction, BigZ.spec_add, !BigZ.spec_mul, BigN.spec_mul, plus_IZR, !mult_IZR, Rdiv_plus_distr. cbn [BigZ.to_Z].
  f_equal; [|rewrite same in *]; field; split; intros E; rewrite E in positive; lra.
Qed.

Fixpoint big_dot (d : nat) (x y : list bigQ) : bigQ :=
  match d, x, y with
  | S k, a :: x', b :: y' =>
      if big_eqb a 0 then big_dot k x' y' else plus_common (a * b) (big_dot k x' y')
  | _, _, _ => 0%bigQ
  end.

Lemma real_dot d x y : real (big_dot d x y) = dot d (real_vec x) (real_vec y).
Proof.
  revert x y. induction d as [|d IH]; intros x y; [apply real_0|].
  destruct x as [|a x]; [|destruct y as [|b y]]; cbn [big_dot].
  1, 2: rewrite real_0; symmetry; apply Sum_zero; intros; rewrite real_vec_nil; ring.
  transitivity (real a * real b + real (big_dot d x y)).
  - destruct (big_eqb_spec a 0) as [->|_]; [rewrite real_0; ring|].
    now rewrite real_plus_common, real_mul.
  - rewrite IH. unfold dot. cbn [seq Sum]. now rewrite <- seq_shift, Sum_map.
Qed.

Lemma dot_ext_both d x x' y y' : vec_eq d x x' -> vec_eq d y y' -> dot d x y = dot d x' y'.
Proof. intros Hx Hy. apply Sum_ext. intros i Hi%in_range. now rewrite Hx, Hy. Qed.

(** Row [i] of a matrix, as far as column [d]. *)
Definition big_row (d : nat) (M : MatrixData) (i : nat) : list bigQ :=
  match M with
  | Dense rows => big_vec (nth i rows [])
  | Factored A B =>
      let column k rows := map (fun row => big (nth k row 0%Q)) rows in
      let first := column i A in
      tabulate d (fun j => big_dot (length A) first (column j B))
  end.

Lemma real_column k rows r : real_vec (map (fun row => big (nth k row 0%Q)) rows) r = rows_of rows r k.
Proof.
  revert r. induction rows as [|row rows IH]; intros [|r]; [| |apply real_big|apply IH];
    destruct k; apply (real_big 0).
Qed.

Lemma real_row d M i : vec_eq d (real_vec (big_row d M i)) (mat_of M i).
Proof.
  intros j Hj. destruct M as [rows|A B]; [apply real_big_vec|].
  cbn [big_row mat_of]. rewrite real_tabulate, real_dot by assumption.
  apply Sum_ext. intros r _. now rewrite !real_column.
Qed.

Definition big_mat (d : nat) (M : MatrixData) : list (list bigQ) := tabulate d (big_row d M).

Lemma real_big_mat d M : mat_eq d (real_mat (big_mat d M)) (mat_of M).
Proof. intros i Hi. unfold real_mat, big_mat. rewrite nth_tabulate by assumption. apply real_row. Qed.

#[global] Hint Rewrite real_nat real_Z real_big real_sub real_add real_opp real_div real_mul real_inv
  real_red real_pow real_abs real_max real_min real_plus_reduced real_dot real_0 real_1 : real.

Global Arguments real : simpl never.

Example a_third_is_rounded_outward :
  let third := big (1 # 3) in
  (big_leb (round_up third) third, big_leb third (round_down third), big_eqb (least_scale (-4)) 2)
  = (false, false, true).
Proof. now vm_compute. Qed.

(** Unlike [injection], this does not unfold the arithmetic. *)
Lemma Some_inj {A} (x y : A) : Some x = Some y -> x = y.
Proof. congruence. Qed.
