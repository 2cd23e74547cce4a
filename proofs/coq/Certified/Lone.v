(** Answers to lone tokens, and what they say of a sum of multiples of them. *)

From ExactAttn Require Export Certified.Numbers.
Open Scope R_scope.

(** Each token, with the middle of its answer and the radius. *)
Definition Table := list (list bigQ * (bigQ * bigQ)).

Definition lone_table (answers : list Answer) : Table :=
  flat_map (fun a => match tokens a with
    | [x] => [(big_vec x, (BigQ.red ((big (low a) + big (high a)) / big_Z 2),
                           BigQ.red ((big (high a) - big (low a)) / big_Z 2))%bigQ)]
    | _ => []
    end) answers.

Definition tells d (g : vec -> R) (table : Table) : Prop :=
  forall x mid rad y, In (x, (mid, rad)) table -> vec_eq d y (real_vec x) -> Rabs (g y - real mid) <= real rad.

Lemma lone_table_sound d g answers : (forall x y, vec_eq d x y -> g x = g y) ->
  (forall a x, In a answers -> tokens a = [x] -> Q2R (low a) <= g (vec_of x) <= Q2R (high a)) ->
  tells d g (lone_table answers).
Proof.
  intros reads_d given x mid rad y (a & Ha & found)%in_flat_map same. specialize (given a).
  destruct (tokens a) as [|z [|]]; try easy. destruct found as [found|[]]. specialize (given z Ha eq_refl).
  apply pair_equal_spec in found as [<- [<- <-]%pair_equal_spec].
  rewrite (reads_d y (vec_of z)) by (intros i Hi; now rewrite same, real_big_vec).
  autorewrite with real. apply Rabs_le. lra.
Qed.

Fixpoint same_token (d : nat) (x y : list bigQ) : bool :=
  match d with
  | O => true
  | S n => if big_eqb (hd 0%bigQ x) (hd 0%bigQ y) then same_token n (tl x) (tl y) else false
  end.

Lemma same_token_sound d x y : same_token d x y = true -> vec_eq d (real_vec x) (real_vec y).
Proof.
  revert x y. induction d as [|d IH]; intros x y; [easy|]. cbn [same_token].
  destruct (big_eqb_spec (hd 0%bigQ x) (hd 0%bigQ y)) as [first|]; [|easy]. intros rest%IH [|i] Hi.
  - now destruct x, y.
  - specialize (rest i ltac:(lia)). now destruct x, y, i.
Qed.

(** Whether the sum of coefficient * g(token) is within [room] of [centre]. *)
Fixpoint is_near d (table : Table) (terms : list (Z * list bigQ)) (centre room : bigQ) : bool :=
  match terms with
  | [] => big_leb (big_abs centre) room
  | (n, x) :: rest =>
      match find (fun entry => same_token d x (fst entry)) table with
      | Some (_, (mid, rad)) =>
          is_near d table rest (plus_reduced centre (- (big_Z n * mid))) (plus_reduced room (- (big_abs (big_Z n) * rad)))
      | None => false
      end
  end.

Lemma is_near_sound d g table terms centre room : tells d g table -> is_near d table terms centre room = true ->
  Rabs (Sum terms (fun term => IZR (fst term) * g (real_vec (snd term))) - real centre) <= real room.
Proof.
  intros told. revert centre room. induction terms as [|[n x] rest IH]; intros centre room; cbn [is_near Sum fst snd].
  - intros H%big_leb_true. now rewrite Rminus_0_l, Rabs_Ropp, <- real_abs.
  - destruct (find _ _) as [[z [mid rad]]|] eqn:found; [|easy].
    apply find_some in found as [there same%same_token_sound]. intros later%IH. autorewrite with real in later.
    pose proof (Rmult_le_compat_l _ _ _ (Rabs_pos (IZR n)) (told _ _ _ _ there same)) as own.
    rewrite <- Rabs_mult, Rmult_minus_distr_l in own. revert later own.
    generalize (Rabs (IZR n) * real rad). intros slack. split_Rabs; lra.
Qed.

(** * Tokens to look up *)

Definition moved (d : nat) (x : list bigQ) (t : bigQ) (q : list bigQ) : list bigQ :=
  tabulate d (fun i => plus_reduced (at_ x i) (t * at_ q i)).

Lemma real_moved d x t q : vec_eq d (real_vec (moved d x t q)) (add (real_vec x) (scale (real t) (real_vec q))).
Proof. intros i Hi. unfold moved. now rewrite real_tabulate, real_plus_reduced, real_mul. Qed.

(** n e_j.  For j = d this is 0. *)
Definition axis (d : nat) (n : Z) (j : nat) : list bigQ := tabulate d (fun i => if Nat.eq_dec i j then big_Z n else 0%bigQ).

Lemma real_axis d n j : vec_eq d (real_vec (axis d n j)) (scale (IZR n) (basis j)).
Proof.
  intros i Hi. unfold axis, scale, basis. rewrite real_tabulate by assumption.
  destruct Nat.eq_dec; rewrite ?real_Z, ?real_0; ring.
Qed.

Lemma dot_ext_l d x x' y : vec_eq d x x' -> dot d x y = dot d x' y.
Proof. intros H. now apply dot_ext_both. Qed.

Lemma dot_past_the_end d y : dot d (basis d) y = 0.
Proof. apply Sum_zero. intros i Hi%in_range. unfold basis. destruct Nat.eq_dec; [lia | ring]. Qed.

Definition sum_norm (d : nat) (x : list bigQ) : bigQ := big_sum (seq 0 d) (fun i => big_abs (at_ x i)).

Lemma dot_at_most d x y r : (forall i, (i < d)%nat -> Rabs (y i) <= r) ->
  Rabs (dot d (real_vec x) y) <= r * real (sum_norm d x).
Proof.
  intros H. unfold sum_norm. rewrite real_sum, <- Sum_scale. apply Rle_trans with (1 := Sum_abs _ _), Sum_le.
  intros i Hi%in_range. rewrite Rabs_mult, real_abs, Rmult_comm. apply Rmult_le_compat_r; auto using Rabs_pos.
Qed.

Example a_token_that_was_not_asked_is_refused :
  let table := lone_table [answer [[1]] 2 4]%Q in
  map (fun '(n, room) => is_near 1 table [(2%Z, axis 1 n 0)] (big_Z 6) (big_Z room)) [(1, 2); (1, 1); (2, 9)]%Z
  = [true; false; false].
Proof. now vm_compute. Qed.
