(** The claims about one member of a family: that it is exact, and that no nearby member fits. *)

From Interval Require Import Xreal Interval.
From ExactAttn Require Import Certified.Exactness.
From ExactAttn Require Export Certified.Elimination.
Open Scope R_scope.

(** * It gives the answers, and is the only short member near it *)

Definition gives_answer p (member : list Q) (o : Observation) : bool :=
  let Y := reading_of p member (asked o) in
  is_positive (I.sub p Y (exactly p (at_least o))) && is_positive (I.sub p (exactly p (at_most o)) Y).

Fixpoint has_signs (signs : list Z) (member : list Q) : bool :=
  match signs, member with
  | [], [] => true
  | s :: signs, c :: member => ((s =? 0)%Z || big_ltb 0 (big_Z s * big c)) && has_signs signs member
  | _, _ => false
  end.

Lemma has_signs_sound signs : forall member, has_signs signs member = true -> signed signs (map Q2R member).
Proof.
  induction signs as [|s signs IH]; intros [|c member] H; try discriminate; constructor;
    apply andb_prop in H as [own rest]; [|now apply IH].
  apply Bool.orb_prop in own as [zero%Z.eqb_eq | own%big_ltb_true]; [now left|]. right. now autorewrite with real in own.
Qed.

Lemma answers_sound p member observations :
  forallb (gives_answer p member) observations = true -> answers_as observations (map Q2R member).
Proof.
  rewrite forallb_forall. intros answers. apply Forall_forall. intros o [low high]%answers%andb_prop.
  pose proof (holds_reading p member (asked o)) as Y.
  pose proof (is_positive_sound _ _ low (holds_sub _ _ _ _ _ Y (holds_exactly _ _))).
  pose proof (is_positive_sound _ _ high (holds_sub _ _ _ _ _ (holds_exactly _ _) Y)). lra.
Qed.

Definition check_both p signs observations (one other : list Q) (place : nat) : bool :=
  has_signs signs one && has_signs signs other &&
  forallb (gives_answer p one) observations && forallb (gives_answer p other) observations &&
  negb (Qeq_bool (nth place one 0%Q) (nth place other 0%Q)).

Theorem both_sound p place signs observations one other :
  check_both p signs observations one other place = true -> both_answer signs observations one other.
Proof.
  intros [[[[s%has_signs_sound s'%has_signs_sound]%andb_prop a%answers_sound]%andb_prop a'%answers_sound]%andb_prop
          apart]%andb_prop.
  refine (conj _ (conj s (conj s' (conj a a')))). intros same.
  apply (f_equal (fun l => nth place l (Q2R 0))) in same. rewrite !map_nth in same.
  apply eqR_Qeq, Qeq_bool_iff in same. now rewrite same in apart.
Qed.

Definition check_exactly p signs bound observations radius most member : bool :=
  has_signs signs member && forallb (gives_answer p member) observations &&
  forallb (fun c => big_leb (big_abs (big c)) (big bound) && small_denominator most (big c)) member &&
  big_ltb (big radius * (big_Z most * big_Z most)) 1.

Theorem exactly_sound p signs bound observations radius most member :
  check_exactly p signs bound observations radius most member = true ->
  exactly_this signs bound observations radius most member.
Proof.
  intros [[[Hs answers]%andb_prop each]%andb_prop apart%big_ltb_true]%andb_prop.
  rewrite forallb_forall in each. autorewrite with real in apart.
  assert (own : short most (map Q2R member)).
  { apply Forall_map, Forall_forall. intros c [_ H%small_denominator_sound]%each%andb_prop. now rewrite real_big in H. }
  repeat split; [now apply has_signs_sound | | | exact own |].
  - apply Forall_map, Forall_forall. intros c [H%big_leb_true _]%each%andb_prop. now autorewrite with real in H.
  - exact (answers_sound _ _ _ answers).
  - clear - own apart. induction 1 as [|c t member theta close _ IH]; [easy|]. intros H.
    inversion_clear H. inversion_clear own. cbn [map]. f_equal; [|now apply IH].
    now apply (near_fractions_equal most (Q2R radius)).
Qed.

(** * Krawczyk's test.  Each gap is a small multiple of the largest, plus what the answers leave open. *)

Fixpoint moved p (Z : list Q) (errors : list I.type) : I.type :=
  match Z, errors with
  | z :: Z', E :: errors' => I.add p (I.mul p (exactly p z) E) (moved p Z' errors')
  | _, _ => I.zero
  end.

Lemma spans_moved {A} p start h d (row : A -> list I.type) error (l : list A) : spans start h d ->
  Forall (fun o => exists e, holds (error o) e /\ spans (row o) h e) l ->
  forall Z, exists m, holds (moved p Z (map error l)) m /\ spans (reduced p start Z (map row l)) h (d - m).
Proof.
  intros H. induction 1 as [|o l (e & He & Hrow) _ IH]; intros [|z Z];
    try (exists 0; split; [apply holds_zero | now rewrite Rminus_0_r]).
  destruct (IH Z) as (m & Hm & rest). exists (Q2R z * e + m). split.
  - apply holds_add; trivial. apply holds_mul; [apply holds_exactly | exact He].
  - apply (spans_eq _ _ _ _ (spans_added p _ _ _ _ _ (spans_times p _ _ _ (holds_exactly p (- z)) _ _ Hrow) rest)).
    rewrite Q2R_opp. ring.
Qed.

Definition check_nearby p (Z : list (list Q)) reach observations radius member : bool :=
  let rows := map (fun o => probe_slopes p (box_of p reach member) (asked o)) observations in
  let errors :=
    map (fun o => I.sub p (between p (at_least o) (at_most o)) (reading_of p member (asked o))) observations in
  big_leb 0 (big reach) && big_leb 0 (big radius) &&
  forallb (fun i =>
    let t := total p (reduced p (axis p i) (nth i Z []) rows) in
    is_below p t 1 && is_below p (I.add p (I.abs (moved p (nth i Z []) errors)) (I.mul p t (exactly p radius))) radius)
    (seq 0 (length member)).

Lemma near_by_gaps radius member : forall theta, length theta = length member ->
  (forall j, Rabs (gap theta (map Q2R member) j) <= Q2R radius) -> near radius member theta.
Proof.
  induction member as [|c member IH]; intros [|t theta] len H; try discriminate; constructor; [apply (H O)|].
  apply IH; [now injection len | intros j; apply (H (S j))].
Qed.

Theorem nearby_sound p Z reach observations radius member :
  check_nearby p Z reach observations radius member = true -> only_this_nearby reach observations radius member.
Proof.
  intros [[wide%big_leb_true positive%big_leb_true]%andb_prop passed]%andb_prop theta close answers.
  autorewrite with real in wide, positive. pose proof (near_length _ _ _ close) as len.
  assert (centre : near reach member (map Q2R member)).
  { clear - wide. induction member; constructor; trivial. now rewrite Rminus_diag_eq, Rabs_R0. }
  apply near_by_gaps; trivial. set (h := gap theta (map Q2R member)).
  assert (beyond : forall j, (length member <= j)%nat -> h j = 0).
  { intros j Hj. unfold h, gap. rewrite !nth_overflow; rewrite ?map_length; try lia. ring. }
  destruct (Slopes.largest _ _ beyond) as (i & most). intros j. apply (Rle_trans _ _ _ (most j)).
  destruct (le_lt_dec (length member) i) as [|Hi]; [now rewrite beyond, Rabs_R0|].
  rewrite forallb_range in passed. apply passed, andb_prop in Hi as [contraction small].
  edestruct (spans_moved p (axis p i) h (h i) (fun o => probe_slopes p (box_of p reach member) (asked o))
    (fun o => I.sub p (between p (at_least o) (at_most o)) (reading_of p member (asked o))) observations)
    with (Z := nth i Z []) as (m & Hm & HA); [apply spans_axis| |].
  { revert answers. apply Forall_impl. intros o Ho. eexists. split.
    - apply holds_sub; [apply holds_between, Ho | apply holds_reading].
    - apply probe_sound; now apply near_inside. }
  destruct (spans_total p _ _ _ _ most HA) as (t & Ht & bound).
  pose proof (is_below_sound _ _ _ _ contraction Ht) as below_one. rewrite RMicromega.Q2R_1 in below_one.
  pose proof (is_below_sound _ _ _ _ small
    (holds_add p _ _ _ _ (holds_abs _ _ Hm) (holds_mul p _ _ _ _ Ht (holds_exactly p radius)))) as within.
  apply Rabs_def2 in below_one, within. pose proof (Rabs_triang_inv (h i) m). nra.
Qed.
