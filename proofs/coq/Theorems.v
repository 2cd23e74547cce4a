(** What is proved, for every width [d] and every length N >= 1.

    To check the statements, read Model.v and Vocabulary.v: they define every
    name used here.  The files that hold the proofs are loaded but not imported,
    so none of them can change what a statement means. *)

From ExactAttn Require Import Model Vocabulary.
From ExactAttn Require Probes Rewriting Converse Reduced Pair Inequalities.

(** * 1. The probes recover one head *)

Theorem one_token_gives_v : forall d h x,
  attend d h [x] = dot d x (v h).
Proof. exact Probes.attend_one. Qed.

(** With u = 0 the score is a^T W b. *)
Theorem two_tokens_give_sigmoid : forall d h a b,
  attend d h [add a b; b] = dot d b (v h) + sigmoid (score d h a b) * dot d a (v h).
Proof. exact Probes.attend_two. Qed.

(** From d + d^2 answers.  Row i is probed along e_i, or along e_i + e_p where
    the first d answers show that v_i = 0. *)
Theorem probes_recover : forall d h p,
  vec_eq d (u h) zero -> (p < d)%nat -> v h p <> 0 ->
  let short := short_answers (attend d h) in
  let s := shift_zeros short in
  let long := long_answers (attend d h) p s in
  vec_eq d short (v h) /\ mat_eq d (recover_W p s short long) (W h).
Proof. exact Probes.recover_head. Qed.

(** Any directions e_i + s_i e_p that are not orthogonal to v will do, so a
    learner may also shift the small entries, and with either sign. *)
Theorem probes_recover_with_any_shifts : forall d h p s,
  vec_eq d (u h) zero -> (p < d)%nat -> good_shifts d p s (v h) ->
  mat_eq d (recover_W p s (short_answers (attend d h)) (long_answers (attend d h) p s)) (W h).
Proof. exact Probes.recover_with_shifts. Qed.

(** * 2. One head is determined by its function *)

Theorem single_head_unique : forall d g h,
  nonzero d (v g) ->
  (forall X, (1 <= length X)%nat -> attend d g X = attend d h X) ->
  same_head d g h.
Proof. exact Probes.head_unique. Qed.

Theorem single_head_unique_at_length_two : forall d g h,
  nonzero d (v g) ->
  (forall X, (1 <= length X <= 2)%nat -> attend d g X = attend d h X) ->
  same_head d g h.
Proof. exact Probes.head_unique_by_two_tokens. Qed.

(** * 3. Passing to the canonical form keeps the function

    Merging and dropping act on the front of the list; permuting brings any
    head there. *)

Theorem merge_keeps_function : forall d g h rest k,
  same_scores d g h ->
  same_function d {| heads := g :: h :: rest; c := k |} {| heads := merge g h :: rest; c := k |}.
Proof. exact Rewriting.merge_same. Qed.

Theorem drop_keeps_function : forall d h rest k,
  vec_eq d (v h) zero ->
  same_function d {| heads := h :: rest; c := k |} {| heads := rest; c := k |}.
Proof. exact Rewriting.drop_same. Qed.

Theorem permute_keeps_function : forall d hs hs' k,
  Permutation hs hs' ->
  same_function d {| heads := hs; c := k |} {| heads := hs'; c := k |}.
Proof. exact Rewriting.permute_same. Qed.

Theorem same_canonical_form_same_function : forall d m m',
  same_canonical_form d m m' -> same_function d m m'.
Proof. exact Rewriting.canonical_gives_function. Qed.

Theorem reduced_model_exists : forall d m,
  exists m', reduced d (heads m') /\ same_function d m m'.
Proof. exact Reduced.reduce_model. Qed.

(** * 4. Length two does not tell models apart *)

Theorem pair_agrees_to_length_two : forall d A x,
  agree_up_to 2 d (opposite_pair A x) (uniform_head x).
Proof. exact Pair.pair_agrees. Qed.

Theorem pair_differs_at_length_three : forall d A x,
  (exists i, (i < d)%nat /\ nonzero d (A i)) -> nonzero d x ->
  exists X, length X = 3%nat /\ run d (opposite_pair A x) X <> run d (uniform_head x) X.
Proof. exact Pair.pair_differs. Qed.

(** * 5. The function determines the canonical form *)

Theorem many_copies_give_fraction : forall d h a b n,
  (1 <= n)%nat ->
  let z := exp (score d h a b) in
  attend d h (add a b :: repeat b n) = dot d b (v h) + z / (z + INR n) * dot d a (v h).
Proof. exact Probes.attend_copies. Qed.

Theorem same_function_same_canonical_form : forall d m m',
  same_function d m m' -> same_canonical_form d m m'.
Proof. exact Converse.function_gives_canonical. Qed.

Theorem reduced_models_are_permutations : forall d m m',
  reduced d (heads m) -> reduced d (heads m') -> same_function d m m' ->
  c m = c m' /\ same_up_to_order d (heads m) (heads m').
Proof. exact Reduced.reduced_unique. Qed.

(** Models that differ at all differ on an input of at most three tokens. *)
Theorem length_three_decides : forall d m m',
  agree_up_to 3 d m m' -> same_function d m m'.
Proof. exact Converse.three_tokens_give_function. Qed.

(** Two tokens show, for all scores k, the summed v at k less that at -k. *)
Theorem length_two_shows_the_odd_part : forall d m m',
  agree_up_to 2 d m m' -> same_canonical_form d (odd_part m) (odd_part m').
Proof. exact Converse.two_tokens_give_mirrored. Qed.

(** * Inequalities that the lessons may use *)

Theorem squares_are_not_negative : forall d x,
  0 <= dot d x x.
Proof. exact Inequalities.squares_not_negative. Qed.

Theorem cauchy_schwarz : forall d x y,
  dot d x y * dot d x y <= dot d x x * dot d y y.
Proof. exact Inequalities.cauchy_schwarz. Qed.

Theorem sigmoid_is_lipschitz : forall s t,
  Rabs (sigmoid s - sigmoid t) <= Rabs (s - t) / 4.
Proof. exact Inequalities.sigmoid_moves_less. Qed.

Theorem some_entry_is_largest : forall d x,
  (1 <= d)%nat -> exists i, (i < d)%nat /\ dot d x x <= INR d * (x i * x i).
Proof. exact Inequalities.largest_square. Qed.
