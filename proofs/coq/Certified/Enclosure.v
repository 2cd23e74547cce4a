(** Two fractions that enclose a model's output ("Evaluating a model" in docs/certificates.md).

    Values and unscaled scores are exact.  If a head gives every token one value, that is its
    output.  Otherwise the softmax is taken in interval arithmetic.  No lemma depends on the
    precision, which decides only how often a true claim is confirmed. *)

From ExactAttn Require Export Certified.Numbers.
From ExactAttn Require Import Certified.Exponential.
Open Scope R_scope.

(** * An input, with each run of one token written once *)

Definition Run : Type := nat * list Q.

Definition token_eq_dec : forall x y : list Q, {x = y} + {x <> y}.
Proof. apply list_eq_dec. decide equality; [apply Pos.eq_dec | apply Z.eq_dec]. Defined.

Fixpoint runs_of (X : list (list Q)) : list Run :=
  match X with
  | [] => []
  | x :: rest =>
      match runs_of rest with
      | [] => [(1%nat, x)]
      | (n, y) :: runs => if token_eq_dec x y then (S n, y) :: runs else (1%nat, x) :: (n, y) :: runs
      end
  end.

Lemma Sum_runs X f : Sum X f = Sum (runs_of X) (fun run => INR (fst run) * f (snd run)).
Proof.
  induction X as [|x X IH]; [reflexivity|]. cbn [runs_of Sum]. rewrite IH.
  destruct (runs_of X) as [|[n y] runs]; [|destruct (token_eq_dec x y) as [->|_]];
    cbn [Sum fst snd]; rewrite S_INR; cbn [INR]; ring.
Qed.

(** * Exact scores and values *)

Lemma real_products d x rows r :
  real_vec (map (big_dot d x) rows) r = dot d (real_vec x) (real_mat rows r).
Proof.
  revert r. induction rows as [|row rows IH]; intros [|r]; [| |apply real_dot|apply IH];
    rewrite real_vec_nil; symmetry; apply Sum_zero; intros; unfold real_mat; cbn [nth];
    rewrite real_vec_nil; ring.
Qed.

Lemma real_image d x rows r :
  real_vec (map (big_dot d (big_vec x)) (big_rows rows)) r = dot d (vec_of x) (rows_of rows r).
Proof.
  rewrite real_products. apply dot_ext_both; intros i _; [apply real_big_vec | apply real_big_rows].
Qed.

Lemma real_dot_token d x y : real (big_dot d (big_vec x) y) = dot d (vec_of x) (real_vec y).
Proof. rewrite real_dot. apply dot_ext_both; intros i _; [apply real_big_vec | reflexivity]. Qed.

(** x^T M q, with M converted once, and the product with q taken once for every x. *)
Definition bilinear (d : nat) (M : MatrixData) : list bigQ -> list bigQ -> bigQ :=
  match M with
  | Dense rows =>
      let rows := big_rows rows in
      fun q => let pull := map (big_dot d q) rows in fun x => big_dot d x pull
  | Factored A B =>
      let keys := big_rows A in
      let queries := big_rows B in
      fun q => let pull := map (big_dot d q) queries in
               fun x => big_dot (length A) (map (big_dot d x) keys) pull
  end.

Lemma real_bilinear d M q x :
  real (bilinear d M (big_vec q) (big_vec x)) = dot d (vec_of x) (fun i => dot d (vec_of q) (mat_of M i)).
Proof.
  destruct M as [rows|A B]; cbn [bilinear mat_of].
  - rewrite real_dot_token. apply dot_ext. intros i _. apply real_image.
  - rewrite real_dot. erewrite (dot_ext d) by (intros i _; apply dot_Sum).
    rewrite dot_Sum. apply Sum_ext. intros r _. rewrite !real_image.
    rewrite Rmult_comm, dot_comm with (y := rows_of A r), <- dot_scale, dot_comm.
    apply dot_ext. intros i _. unfold scale. rewrite Rmult_comm, !(dot_comm d (vec_of q)), <- dot_scale.
    reflexivity.
Qed.

(** A head, in the form that is quick to run on many inputs. *)
Record ReadyHead := {
  ready_form : list bigQ -> list bigQ -> bigQ;
  ready_u : list bigQ;
  ready_v : list bigQ;
  ready_scale : Q }.

Definition ready_head (d k : nat) (h : HeadData) : ReadyHead :=
  {| ready_form := bilinear d (data_W h); ready_u := big_vec (data_u h);
     ready_v := big_row d (data_v h) k; ready_scale := data_scale h |}.

(** A run of tokens as a head sees it.  The [reading] is the score before the scale. *)
Record Seen := { copies : nat; reading : bigQ; value : bigQ }.

Definition see (d : nat) (h : ReadyHead) (q : list Q) : Run -> Seen :=
  let form := ready_form h (big_vec q) in
  fun run => let x := big_vec (snd run) in
    {| copies := fst run; reading := (form x + big_dot d x (ready_u h))%bigQ;
       value := big_dot d x (ready_v h) |}.

Lemma see_value d k h q run :
  real (value (see d (ready_head d k h) q run)) = dot d (vec_of (snd run)) (v (head_of k h)).
Proof. cbn [see value]. rewrite real_dot_token. apply dot_ext, real_row. Qed.

Lemma see_reading d k h q run :
  scale_of (data_scale h) * real (reading (see d (ready_head d k h) q run)) =
  score d (head_of k h) (vec_of (snd run)) (vec_of q).
Proof.
  cbn [see reading ready_head ready_form ready_u]. rewrite real_add, real_bilinear, real_dot_token.
  rewrite Rmult_plus_distr_l. symmetry. apply Sum_linear. intros i _.
  cbn [head_of scale_head head_entries W u]. rewrite dot_scale, dot_comm, real_big_vec. unfold scale. ring.
Qed.

(** * A head's output is a weighted mean *)

Definition weight (s shift : R) (t : Seen) : R := INR (copies t) * exp (s * (real (reading t) - shift)).

Definition mean (s shift : R) (seen : list Seen) : R :=
  Sum seen (fun t => weight s shift t * real (value t)) / Sum seen (weight s shift).

Lemma softmax_shifted (s f : vec -> R) X shift :
  Sum X (fun x => softmax s X x * f x) =
  Sum X (fun x => exp (s x - shift) * f x) / Sum X (fun x => exp (s x - shift)).
Proof.
  assert (total : Sum X (fun x => exp (s x)) = exp shift * Sum X (fun x => exp (s x - shift))).
  { rewrite <- Sum_scale. apply Sum_ext. intros. rewrite <- exp_plus. f_equal. ring. }
  unfold softmax, Rdiv. rewrite total, Rinv_mult, (Rmult_comm (Sum _ _)), <- Sum_scale.
  apply Sum_ext. intros x _. unfold Rminus at 3. rewrite exp_plus, exp_Ropp. ring.
Qed.

Lemma score_last d X h x : score d h x (last (input_of X) zero) = score d h x (vec_of (last X [])).
Proof.
  induction X as [|y [|z X] IH]; [|reflexivity|apply IH].
  apply dot_ext. intros i _. f_equal. apply dot_ext. intros [|j] _; symmetry; apply RMicromega.Q2R_0.
Qed.

Lemma attend_is_mean d k h X shift :
  attend d (head_of k h) (input_of X) =
  mean (scale_of (data_scale h)) shift (map (see d (ready_head d k h) (last X [])) (runs_of X)).
Proof.
  unfold attend, mean, weight. rewrite softmax_shifted with (shift := scale_of (data_scale h) * shift).
  unfold input_of at 1 3. rewrite !Sum_map, !(Sum_runs X).
  f_equal; apply Sum_ext; intros run _;
    rewrite Rmult_minus_distr_l, see_reading, ?see_value, score_last; cbn [see copies]; ring.
Qed.

Lemma mean_of_equal_values s shift seen y :
  Exists (fun t => copies t <> O) seen -> (forall t, In t seen -> real (value t) = y) ->
  mean s shift seen = y.
Proof.
  intros some equal. unfold mean.
  assert (nonneg : forall t, 0 <= weight s shift t).
  { intros t. apply Rmult_le_pos; [apply pos_INR | apply Rlt_le, exp_pos]. }
  assert (positive : 0 < Sum seen (weight s shift)).
  { clear equal. induction some as [t rest Ht|t rest _ IH]; cbn [Sum]; [|specialize (nonneg t); lra].
    apply Rplus_lt_le_0_compat.
    - apply Rmult_lt_0_compat; [apply lt_0_INR; lia | apply exp_pos].
    - rewrite <- (Sum_zero rest (fun _ => 0)) by easy. now apply Sum_le. }
  rewrite (Sum_ext _ _ (fun t => y * weight s shift t)), Sum_scale; [field; lra|].
  intros t Ht. rewrite equal by assumption. ring.
Qed.

(** * The mean, in intervals *)

Definition interval_weight p (s : I.type) (shift : bigQ) (t : Seen) : I.type :=
  I.mul p (around p (big_nat (copies t))) (quick_exp p (I.mul p s (around p (reading t - shift)))).

Lemma holds_weight p square shift t :
  holds (interval_weight p (around_scale p square) shift t) (weight (scale_of square) (real shift) t).
Proof.
  unfold interval_weight, weight. rewrite <- real_nat, <- real_sub.
  auto using holds_mul, holds_around, holds_quick_exp, holds_scale.
Qed.

(** The reading with the largest score.  Shifted by it, no exponential is above 1. *)
Definition highest (square : Q) (seen : list Seen) : bigQ :=
  match seen with
  | [] => 0%bigQ
  | first :: rest =>
      fold_right (fun t => (if Qle_bool 0 square then big_max else big_min) (reading t)) (reading first) rest
  end.

Definition interval_mean p (square : Q) (shift : bigQ) (seen : list Seen) : I.type :=
  let s := around_scale p square in
  let terms := map (fun t => (interval_weight p s shift t, value t)) seen in
  I.div p (interval_sum p terms (fun term => I.mul p (fst term) (around p (snd term))))
          (interval_sum p terms fst).

Lemma holds_mean p square shift seen :
  holds (interval_mean p square shift seen) (mean (scale_of square) (real shift) seen).
Proof.
  apply holds_div; apply holds_sum; intros t; cbn [fst snd]; auto using holds_mul, holds_around, holds_weight.
Qed.

(** About log2 |x|. *)
Definition magnitude (x : bigQ) : bigZ :=
  match x with
  | BigQ.Qz n => BigZ.log2 (BigZ.abs n)
  | BigQ.Qq n m => BigZ.log2 (BigZ.abs n) - BigZ.log2 (BigZ.Pos m)
  end%bigZ.

(** Enough to bring the width under 2^-bits.  Each run adds a few roundings. *)
Definition precision_for (bits : bigZ) (seen : list Seen) : bigZ :=
  let size := fold_right (fun t => BigZ.max (magnitude (value t))) 0%bigZ seen in
  (bits + size + magnitude (big_nat (length seen)) + 24)%bigZ.

Definition enclose_mean (bits : bigZ) (square : Q) (seen : list Seen) : option (bigQ * bigQ) :=
  match seen with
  | [] => None
  | first :: rest =>
      if (negb (copies first =? 0)%nat && forallb (fun t => big_eqb (value t) (value first)) rest)%bool
      then Some (value first, value first)
      else ends_of (interval_mean (precision_for bits seen) square (highest square seen) seen)
  end.

Lemma enclose_mean_sound bits square seen ends y :
  enclose_mean bits square seen = Some ends ->
  (forall shift, y = mean (scale_of square) shift seen) -> encloses ends y.
Proof.
  destruct seen as [|first rest]; [discriminate|]. unfold enclose_mean.
  destruct (_ && _)%bool eqn:equal; intros found is_mean.
  - apply andb_true_iff in equal as [some%negb_true_iff%Nat.eqb_neq equal]. rewrite forallb_forall in equal.
    injection found as <-. rewrite (is_mean 0), mean_of_equal_values with (y := real (value first)).
    + split; apply Rle_refl.
    + now constructor.
    + intros t [->|Ht]; auto using big_eqb_true.
  - apply (ends_of_sound _ _ _ found). erewrite is_mean. apply holds_mean.
Qed.

(** * A sum of heads *)

Record ReadyModel := { ready_heads : list ReadyHead; ready_c : bigQ }.

Definition ready (d k : nat) (m : ModelData) : ReadyModel :=
  {| ready_heads := map (ready_head d k) (data_heads m); ready_c := big (nth k (data_c m) 0%Q) |}.

Definition add_ends (x y : option (bigQ * bigQ)) : option (bigQ * bigQ) :=
  match x, y with
  | Some (a, b), Some (a', b') => Some (a + a', b + b')%bigQ
  | _, _ => None
  end.

(** Ends about 2^-bits apart, or equal if every head gives all the tokens one value. *)
Definition enclose (d : nat) (m : ReadyModel) (X : list (list Q)) (bits : bigZ) : option (bigQ * bigQ) :=
  let runs := runs_of X in
  let finer := (bits + magnitude (big_nat (length (ready_heads m))))%bigZ in
  let of_head h := enclose_mean finer (ready_scale h) (map (see d h (last X [])) runs) in
  fold_right (fun h => add_ends (of_head h)) (Some (ready_c m, ready_c m)) (ready_heads m).

Theorem enclose_sound d k m X bits ends :
  enclose d (ready d k m) X bits = Some ends -> encloses ends (run d (output k m) (input_of X)).
Proof.
  unfold enclose, run. generalize (bits + magnitude (big_nat (length (ready_heads (ready d k m)))))%bigZ.
  intros finer. cbn [ready ready_heads ready_c output heads c]. revert ends.
  induction (data_heads m) as [|h hs IH]; intros ends; cbn [map fold_right Sum].
  - intros [= <-]. unfold encloses, vec_of. cbn [fst snd]. rewrite real_big. lra.
  - destruct (enclose_mean _ _ _) as [[a b]|] eqn:first; [|discriminate].
    destruct (fold_right _ _ _) as [[a' b']|]; [|discriminate]. intros [= <-].
    apply enclose_mean_sound with (2 := attend_is_mean d k h X) in first. specialize (IH _ eq_refl).
    unfold encloses in *. cbn [fst snd] in *. rewrite !real_add. lra.
Qed.

(** * Testing an interval *)

(** 16 bits finer than the Python checker, which works to 2^-24 of the width, or to 2^-88 for a point. *)
Definition bits_for (low high : bigQ) : bigZ :=
  (40 + if big_eqb low high then 64 else BigZ.max 0 (- magnitude (high - low)%bigQ))%bigZ.

Definition lies_in (low high : bigQ) (ends : bigQ * bigQ) : bool :=
  big_leb low (fst ends) && big_leb (snd ends) high.

Lemma lies_in_sound low high ends y :
  lies_in (big low) (big high) ends = true -> encloses ends y -> Q2R low <= y <= Q2R high.
Proof.
  intros [above%big_leb_true below%big_leb_true]%andb_true_iff []. rewrite real_big in *. lra.
Qed.

Definition inside (d k : nat) (model : ModelData) (X : list (list Q)) (low high : Q) : bool :=
  match enclose d (ready d k model) X (bits_for (big low) (big high)) with
  | Some ends => lies_in (big low) (big high) ends
  | None => false
  end.

Theorem inside_sound d k model X low high :
  inside d k model X low high = true -> Q2R low <= run d (output k model) (input_of X) <= Q2R high.
Proof.
  unfold inside. destruct (enclose _ _ _ _) as [ends|] eqn:found; [|discriminate].
  intros H. apply (lies_in_sound _ _ _ _ H), (enclose_sound _ _ _ _ _ _ found).
Qed.

(** With W = v = 1, the output on [0; 1] is e / (1 + e) = 0.73105... *)
Example a_wrong_interval_is_refused :
  let head := {| data_W := Dense [[1]]; data_u := []; data_v := Dense [[1]]; data_scale := 1 |}%Q in
  let test := inside 1 0 {| data_heads := [head]; data_c := [] |} [[0]; [1]]%Q in
  (test (7310 # 10000) (7311 # 10000), test (7311 # 10000) 1%Q, test 0%Q (7310 # 10000)) = (true, false, false).
Proof. now vm_compute. Qed.
