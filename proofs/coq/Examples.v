(** The hypotheses of the theorems can be met, and the definitions mean what
    they should on inputs small enough to work by hand. *)

From ExactAttn Require Import Pair Theorems.

Definition entries (l : list R) : vec := fun i => nth i l 0.
Definition rows (l : list (list R)) : mat := fun i => entries (nth i l []).

(** Width 2, with a zero in v so that the pivot is needed. *)
Definition first : Head := {| W := rows [[1; 2]; [3; 4]]; u := zero; v := entries [0; 5] |}.

(** The same W, so only the bias tells the two apart. *)
Definition second : Head := {| W := W first; u := entries [1; 0]; v := entries [7; 0] |}.

(** The last token is the query, and W is not transposed: the scores are W_01 and W_11. *)
Example by_hand : attend 2 first [basis 0; basis 1] = 5 * exp 4 / (exp 2 + exp 4).
Proof.
  unfold attend, softmax. cbn [Sum last]. rewrite !score_entry, !dot_basis by lia.
  cbn. unfold zero. rewrite !Rplus_0_r. pose proof (exp_pos 2). pose proof (exp_pos 4). field. lra.
Qed.

Example recovers_a_row_where_v_is_zero :
  let short := short_answers (attend 2 first) in
  let s := shift_zeros short in
  recover_W 1 s short (long_answers (attend 2 first) 1 s) 0%nat 1%nat = 2.
Proof. apply (probes_recover 2 first 1); cbn; easy || lia || lra. Qed.

Example a_negative_shift_is_good : good_shifts 2 1 (entries [-1; 0]) (v first).
Proof. split; [reflexivity|]. intros [|[|i]] Hi; cbn; lra || lia. Qed.

Example first_is_visible : nonzero 2 (v first).
Proof. exists 1%nat. cbn. split; [lia | lra]. Qed.

Example two_heads_are_reduced : reduced 2 [first; second].
Proof.
  rewrite !reduced_cons. repeat split; try constructor; auto using first_is_visible.
  - intros [_ Hu]. specialize (Hu 0%nat Nat.lt_0_2). cbn in Hu. unfold zero in Hu. lra.
  - exists 0%nat. cbn. split; [lia | lra].
Qed.

(** Different lists with one function, which meet every hypothesis of the corollary. *)
Example swapped_heads_match : same_up_to_order 2 [first; second] [second; first].
Proof.
  apply (reduced_models_are_permutations 2 {| heads := [first; second]; c := 3 |}
                                           {| heads := [second; first]; c := 3 |}).
  - exact two_heads_are_reduced.
  - exact (reduced_permute _ _ _ (perm_swap _ _ _) two_heads_are_reduced).
  - apply permute_keeps_function, perm_swap.
Qed.

Example opposite_values_merge_and_drop :
  same_function 2 {| heads := [second; negate second]; c := 3 |} {| heads := []; c := 3 |}.
Proof.
  intros X HX. rewrite merge_keeps_function, drop_keeps_function; try easy.
  intros i _. cbn [v merge negate]. unfold add, scale, zero. ring.
Qed.

Example not_all_functions_are_the_same :
  ~ same_function 2 (opposite_pair (W first) (v first)) (uniform_head (v first)).
Proof.
  destruct (pair_differs_at_length_three 2 (W first) (v first)) as (X & HX & differ).
  - exists 0%nat. split; [lia|]. exists 0%nat. cbn. split; [lia | lra].
  - exact first_is_visible.
  - intros H. apply differ, H. lia.
Qed.
