(** Transformers, steps 1 to 4 as a check: the answers to lone tokens fix v and the kinks. *)

From ExactAttn Require Export Certified.Kinks.
Open Scope R_scope.

Definition BigKink : Type := bool * list bigQ.
Definition real_kink (k : BigKink) : Kink := {| upward := fst k; across := real_vec (snd k) |}.
Definition big_signed (plus : bool) (x : bigQ) : bigQ := if plus then x else (- x)%bigQ.

Lemma real_signed plus x : real (big_signed plus x) = signed plus (real x).
Proof. destruct plus; [reflexivity | apply real_opp]. Qed.

Fixpoint all_pairs {A} (p : A -> A -> bool) (l : list A) : bool :=
  match l with [] => true | x :: rest => forallb (p x) rest && all_pairs p rest end.

Lemma all_pairs_sound {A} (f : A -> bigQ) p l :
  all_pairs p (map f l) = true -> ForallOrdPairs (fun x y => p (f x) (f y) = true) l.
Proof.
  induction l as [|x l IH]; [constructor|]. intros [first rest%IH]%andb_prop. constructor; [|exact rest].
  rewrite forallb_forall in first. apply Forall_forall. intros y Hy. now apply first, in_map.
Qed.

Definition big_jump d (q : list bigQ) (k : BigKink) : bigQ := big_signed (fst k) (big_abs (big_dot d q (snd k))).

Lemma real_jump d q k : real (big_jump d q k) = jump d (real_vec q) (real_kink k).
Proof. unfold big_jump. now rewrite real_signed, real_abs, real_dot. Qed.

Definition line_start d (p : list bigQ) (j : nat) : list bigQ := moved d p 1 (axis d 1 j).

(** Where line j meets the kink. *)
Definition meeting d p q (j : nat) (k : BigKink) : bigQ :=
  BigQ.red (- big_dot d (line_start d p j) (snd k) / big_dot d q (snd k)).

Definition check_bend d table q eta (x : list bigQ) (rho : Z) (expected : bigQ) : bool :=
  is_near d table [(1, moved d x (big_Z rho) q); (1, moved d x (- big_Z rho) q); (-2, x)]%Z expected eta.

Lemma bend_sound d t table q eta x y rho expected :
  tells d (network d t) table -> vec_eq d (real_vec x) y -> 0 <= IZR rho ->
  check_bend d table q eta x rho expected = true ->
  Rabs (Sum (kinks t) (own_bend d (real_vec q) y (IZR rho)) - real expected) <= real eta.
Proof.
  intros told same positive near%(is_near_sound _ _ _ _ _ _ told). cbn [Sum fst snd] in near.
  assert (shifted : forall n, network d t (real_vec (moved d x n q)) = network d t (add y (scale (real n) (real_vec q)))).
  { intros n. apply network_ext. intros i Hi. rewrite real_moved by assumption. unfold add. now rewrite same. }
  rewrite !shifted, real_opp, real_Z, (network_ext _ _ _ _ same) in near. rewrite <- second_difference by assumption.
  refine (Rle_trans _ _ _ (Req_le _ _ _) near). f_equal. ring.
Qed.

Definition check_station d table p q eta radius (j : nat) (k : BigKink) : bool :=
  let t := meeting d p q j k in
  let x := moved d (line_start d p j) t q in
  let size := big_jump d q k in
  big_eqb (big_dot d x (snd k)) 0 &&
  big_leb (big_Z 6 * eta + big_abs (t - meeting d p q d k) * (big_Z 2 * eta)) radius &&
  big_ltb eta (big_abs size) && check_bend d table q eta x 1 size && check_bend d table q eta x 2 (big_Z 2 * size).

Definition check_kinks d table p q eta radius (model : list BigKink) : bool :=
  all_pairs (fun x y => big_ltb (big_Z 4 * eta) (big_abs (x - y))) (map (big_jump d q) model) &&
  forallb (fun j => all_pairs (fun x y => big_leb (big_Z 4) (big_abs (x - y))) (map (meeting d p q j) model) &&
                    forallb (check_station d table p q eta radius j) model) (seq 0 (S d)).

Lemma real_station d p q j t :
  vec_eq d (real_vec (moved d (line_start d p j) t q)) (add (add (real_vec p) (basis j)) (scale (real t) (real_vec q))).
Proof.
  intros i Hi. unfold line_start. rewrite real_moved by assumption. unfold add. rewrite real_moved by assumption.
  unfold add, scale. rewrite real_axis, real_1 by assumption. unfold scale. ring.
Qed.

Theorem kinks_sound d t table p q eta radius model :
  tells d (network d t) table -> (length (kinks t) <= length model)%nat ->
  check_kinks d table p q eta radius model = true ->
  exists sorted, Permutation (kinks t) sorted /\ Forall2 (kink_within d (real radius)) sorted (map real_kink model).
Proof.
  intros told few [distinct%all_pairs_sound lines]%andb_prop. rewrite forallb_range in lines.
  assert (stations : forall j k, (j <= d)%nat -> In k model -> check_station d table p q eta radius j k = true).
  { intros j k Hj. destruct (andb_prop _ _ (lines j ltac:(lia))) as [_ all]. now apply forallb_forall. }
  unfold check_station in stations. cbv zeta in stations. repeat setoid_rewrite andb_true_iff in stations.
  apply (kinks_within d (real_vec p) (real_vec q) (real eta) _ _ (fun j k => real (meeting d p q j k))); [exact few | ..].
  - intros j Hj. split.
    + destruct (andb_prop _ _ (lines j ltac:(lia))) as [apart%all_pairs_sound _]. revert apart.
      apply pairs_weaken. intros k l H%big_leb_true. now rewrite real_Z, real_abs, real_sub in H.
    + apply Forall_forall. intros k Hk. destruct (stations j k Hj Hk) as [[[_ large%big_ltb_true] short] long].
      apply (bend_sound _ _ _ _ _ _ _ _ _ told (real_station _ _ _ _ _)) in short, long; [|lra..].
      rewrite ?real_abs, ?real_mul, ?real_Z, real_jump in *. exact (conj large (conj short long)).
  - intros j k Hj Hk. destruct (stations j k Hj Hk) as [[[[on%big_eqb_true small%big_leb_true] _] _] _].
    rewrite real_dot, real_0, (dot_ext_l _ _ _ _ (real_station _ _ _ _ _)) in on. split; [exact on|].
    now rewrite real_add, !real_mul, real_abs, real_sub, !real_Z in small.
  - revert distinct. apply pairs_weaken. intros k l H%big_ltb_true.
    now rewrite real_mul, real_Z, real_abs, real_sub, !real_jump in H.
Qed.

(** Step 1: v_i = g(e_i) - g(-e_i). *)
Definition check_linear d table radius (model : list bigQ) : bool :=
  forallb (fun i => is_near d table [(1, axis d 1 i); (-1, axis d (-1) i)]%Z (at_ model i) radius) (seq 0 d).

Theorem linear_sound d t table radius model : tells d (network d t) table -> check_linear d table radius model = true ->
  forall i, (i < d)%nat -> Rabs (linear t i - real_vec model i) <= real radius.
Proof.
  unfold check_linear. rewrite forallb_range. intros told all i Hi.
  pose proof (is_near_sound _ _ _ _ _ _ told (all i Hi)) as near. cbn [Sum fst snd] in near.
  rewrite !(network_ext _ _ _ _ (real_axis _ _ _)) in near.
  rewrite <- (dot_basis d i (linear t) Hi), <- odd_part_is_linear.
  refine (Rle_trans _ _ _ (Req_le _ _ _) near). f_equal. unfold real_vec. ring.
Qed.

(** g(x) = |x| / 2 has one kink, with B = 1. *)
Example a_kink_of_the_wrong_size_is_refused :
  let table := lone_table (map (fun x => answer [[x]] (Qabs.Qabs x / 2) (Qabs.Qabs x / 2)) [-2; -1; 0; 1; 2])%Q in
  map (fun B => check_kinks 1 table [] [1%bigQ] 0 0 [(true, [big_Z B])]) [1; 2]%Z = [true; false].
Proof. now vm_compute. Qed.
