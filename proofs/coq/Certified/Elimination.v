(** Replaying an elimination.  A line is a polynomial, with an interval that holds it at every member that
    is within the bound and gives the answers. *)

From Interval Require Import Xreal Interval.
From ExactAttn Require Export Certified.Series.
Open Scope R_scope.

Inductive Rule :=
| Coefficient (order : nat) (c : Q) (weights : list (nat * Q))
| Combination (terms : list (nat * Terms))
| Estimate (P : Terms)
| OfReciprocal (atom : nat)
| Logarithm (atom line : nat) (c : Q).

Inductive Trace :=
| Next (rule : Rule) (rest : Trace)
| Arrival (member : nat) (lines : list nat)
| Absurdity (line : nat) (root : Terms)
| Either (line : nat) (P Q : Terms) (one other : Trace).

Definition after (rules : list Rule) (ending : Trace) : Trace := fold_right Next ending rules.

Definition Line : Type := Poly * I.type.
Definition no_line : Line := (constant 0, I.nai).
Definition true_of (v : nat -> R) (l : Line) : Prop := holds (snd l) (value v (fst l)).

(** [bits] is the precision for atoms, and [fine] that for answers. *)
Record Problem := {
  setting : Setting; bits : bigZ; fine : bigZ; count : nat; observed : list Observation;
  radius_of : Q; listed : list (list Q) }.

Record Solves (q : Problem) (v : nat -> R) (theta : list R) : Prop := {
  solves_setting : Meets (setting q) v;
  solves_count : length theta = count q;
  solves_values : forall k, (k < length theta)%nat -> v k = nth k theta 0;
  solves_answers : answers_as (observed q) theta }.

(** * Lines from answers *)

Fixpoint weighted (q : Problem) (n : nat) (weights : list (nat * Q)) : Series * I.type :=
  match weights with
  | [] => (zeros (S n), I.zero)
  | (k, w) :: rest =>
      let '(a, Y) := weighted q n rest in
      match nth_error (observed q) k with
      | Some o =>
          (add (setting q) (scaled (setting q) (constant (big w)) (series_of (setting q) (count q) n (asked o))) a,
           I.add (fine q) (I.mul (fine q) (exactly (fine q) w) (between (fine q) (at_least o) (at_most o))) Y)
      | None => (a, Y)
      end
  end.

Lemma weighted_sound q v theta n weights : Solves q v theta ->
  exists y, sums (setting q) v (fst (weighted q n weights)) y /\ holds (snd (weighted q n weights)) y.
Proof.
  intros [M len values answers]. induction weights as [|[k w] rest (y & Ha & HY)].
  - exists 0. split; [apply sums_zeros | apply holds_zero].
  - cbn [weighted]. destruct (weighted q n rest) as [a Y], (nth_error _ k) as [o|] eqn:E; [|now exists y].
    exists (Q2R w * reading theta (asked o) + y). split; cbn [fst snd].
    + apply sums_add; trivial. rewrite <- real_big, <- (value_constant v), <- len.
      now apply sums_scaled, sums_series_of.
    + apply holds_add; trivial. apply holds_mul; [apply holds_exactly | apply holds_between].
      apply (proj1 (Forall_forall _ _) answers), (nth_error_In _ _ E).
Qed.

(** Term n of a series whose sum is in Y. *)
Fixpoint term_line (q : Problem) (n : nat) (a : Series) (Y : I.type) : Line :=
  let s := setting q in
  match a, n with
  | Term P later, S m => term_line q m later (I.div (fine q) (I.sub (fine q) Y (size s P)) (around_eps s))
  | Term P later, O => (P, I.sub (fine q) Y (I.mul rough (around_eps s) (whole s later)))
  | Rest _, _ => no_line
  end.

Lemma term_line_sound q v n : Meets (setting q) v ->
  forall a Y y, sums (setting q) v a y -> holds Y y -> true_of v (term_line q n a Y).
Proof.
  intros M. induction n as [|n IH]; intros [E|P a] Y y Ha HY; try exact I; destruct Ha as (z & Hz & ->).
  - apply (holds_eq _ (value v P + real (eps (setting q)) * z - real (eps (setting q)) * z)); [|cbn [term_line fst]; ring].
    apply holds_sub, holds_mul; [exact HY | apply M | now apply (holds_whole _ v)].
  - apply (IH _ _ z Hz). eapply holds_eq.
    + apply holds_div; [apply holds_sub; [exact HY | now apply (holds_size _ v)] | apply (meets_eps _ _ M)].
    + field. apply M.
Qed.

(** * Lines from lines *)

Definition shifted p (l : Line) (c : Q) : Line :=
  (minus (fst l) (constant (big c)), I.sub p (snd l) (exactly p c)).

Lemma shifted_sound p v l c : true_of v l -> true_of v (shifted p l c).
Proof.
  intros H. unfold true_of. cbn [shifted fst snd]. autorewrite with real. apply holds_sub, holds_exactly. exact H.
Qed.

(** The range of a polynomial that is nearly a line. *)
Definition by_line p (s : Setting) (P : Poly) (l : Line) : I.type :=
  I.add p (snd l) (range p (box s) (minus P (fst l))).

Lemma holds_by_line p s v P l : Meets s v -> true_of v l -> holds (by_line p s P l) (value v P).
Proof.
  intros M H. eapply holds_eq; [apply holds_add, holds_range, M; exact H|]. rewrite value_minus. ring.
Qed.

Definition combined (s : Setting) (known : list Line) (terms : list (nat * Terms)) : Line :=
  fold_right (fun t sum =>
    let P := of_terms (snd t) in let l := nth (fst t) known no_line in
    (plus (fst sum) (product (fst l) P), I.add rough (snd sum) (I.mul rough (snd l) (size s P))))
    (constant 0, I.zero) terms.

Definition derived (q : Problem) (known : list Line) (rule : Rule) : Line :=
  let s := setting q in
  match rule with
  | Coefficient n c weights => let sum := weighted q n weights in shifted (fine q) (term_line q n (fst sum) (snd sum)) c
  | Combination terms => combined s known terms
  | Estimate P => (of_terms P, range (bits q) (box s) (of_terms P))
  | OfReciprocal k =>
      match nth_error (atoms s) k with
      | Some {| place := a; outer := Reciprocal; inner := P |} =>
          if is_positive (I.abs (size s P)) then (minus (product (unknown a) P) (constant 1), I.zero) else no_line
      | _ => no_line
      end
  | Logarithm k line c =>
      match nth_error (atoms s) k with
      | Some {| place := a; outer := Exp; inner := P |} =>
          shifted (bits q) (P, image (bits q) Log (by_line (bits q) s (unknown a) (nth line known no_line))) c
      | _ => no_line
      end
  end.

Lemma true_of_nth v known k : Forall (true_of v) known -> true_of v (nth k known no_line).
Proof. intros H. destruct (nth_in_or_default k known no_line) as [listed | ->]; [now apply (proj1 (Forall_forall _ _) H) | exact I]. Qed.

Lemma derived_sound q v theta known rule : Solves q v theta -> Forall (true_of v) known ->
  true_of v (derived q known rule).
Proof.
  intros solves H. pose proof (solves_setting _ _ _ solves) as M. destruct rule as [n c weights|terms|P|k|k line c]; cbn [derived].
  - destruct (weighted_sound q v theta n weights solves) as (y & Ha & HY).
    now apply shifted_sound, (term_line_sound q v n M _ _ y).
  - unfold true_of. induction terms as [|t terms IH]; cbn [combined fold_right fst snd]; autorewrite with real.
    + apply holds_zero.
    + apply holds_add; [exact IH|]. apply holds_mul; [now apply true_of_nth | now apply holds_size].
  - apply holds_range, M.
  - destruct (nth_error _ k) as [[a [] P]|] eqn:E; try exact I. destruct (is_positive _) eqn:apart; [|exact I].
    apply nth_error_In, (meets_atoms _ _ M) in E. cbn [place outer inner unary] in E.
    pose proof (is_positive_sound _ _ apart (holds_abs _ _ (holds_size _ v P M))) as not_zero.
    apply (holds_eq _ _ _ holds_zero). cbn [fst]. autorewrite with real. rewrite E. field.
    intros zero. rewrite zero, Rabs_R0 in not_zero. lra.
  - destruct (nth_error _ k) as [[a [] P]|] eqn:E; try exact I.
    apply nth_error_In, (meets_atoms _ _ M) in E. cbn [place outer inner unary] in E. apply shifted_sound.
    eapply holds_eq; [apply holds_image, (holds_by_line _ _ v); [exact M | now apply true_of_nth]|].
    rewrite value_unknown, E. apply ln_exp.
Qed.

(** * How a trace ends *)

Fixpoint arrives (q : Problem) (known : list Line) (i : nat) (member : list Q) (lines : list nat) : bool :=
  match member, lines with
  | [], _ => (i =? count q)%nat
  | c :: member, k :: lines =>
      is_below rough (by_line rough (setting q) (minus (unknown i) (constant (big c))) (nth k known no_line)) (radius_of q)
      && arrives q known (S i) member lines
  | _, [] => false
  end.

Lemma arrives_sound q v known member : Meets (setting q) v -> Forall (true_of v) known ->
  forall i lines, arrives q known i member lines = true ->
  (i + length member = count q)%nat /\ near (radius_of q) member (map v (seq i (length member))).
Proof.
  intros M H. induction member as [|c member IH]; intros i lines passed.
  - apply Nat.eqb_eq in passed. split; [cbn; lia | constructor].
  - destruct lines as [|k lines]; [discriminate|]. apply andb_prop in passed as [close [len rest]%IH].
    split; [cbn; lia|]. constructor; [|exact rest]. apply Rlt_le, (is_below_sound _ _ _ _ close).
    eapply holds_eq; [apply (holds_by_line _ _ v); [exact M | now apply true_of_nth]|]. now autorewrite with real.
Qed.

(** Holds one of two numbers whose product is in X. *)
Definition root_of (X : I.type) : I.type := let Y := I.sqrt rough (I.abs X) in I.join (I.neg Y) Y.

Lemma holds_a_factor X x y : holds X (x * y) -> holds (root_of X) x \/ holds (root_of X) y.
Proof.
  assert (smaller : forall x y, holds X (x * y) -> Rabs x <= Rabs y -> holds (root_of X) x).
  { clear. intros x y H less. pose proof (I.sqrt_correct rough _ (Xreal _) (holds_abs _ _ H)) as root.
    apply (holds_join _ _ _ _ _ (holds_neg _ _ root) root), Raux.Rabs_le_inv.
    rewrite <- (sqrt_square (Rabs x)), Rabs_mult by apply Rabs_pos.
    apply sqrt_le_1_alt, Rmult_le_compat_l; [apply Rabs_pos | exact less]. }
  intros H. destruct (Rle_dec (Rabs x) (Rabs y)); [left; now apply (smaller x y)|].
  right. apply (smaller y x); [now rewrite Rmult_comm | lra].
Qed.

Fixpoint follows_through (q : Problem) (known : list Line) (trace : Trace) : bool :=
  let s := setting q in
  match trace with
  | Next rule rest => follows_through q (known ++ [derived q known rule]) rest
  | Arrival m lines =>
      match nth_error (listed q) m with Some member => arrives q known 0 member lines | None => false end
  | Absurdity k root =>
      let l := nth k known no_line in
      is_positive (I.sub (bits q) (range (bits q) (box s) (minus (fst l) (product (of_terms root) (of_terms root)))) (snd l))
  | Either k P Q one other =>
      let E := root_of (by_line rough s (product (of_terms P) (of_terms Q)) (nth k known no_line)) in
      follows_through q (known ++ [(of_terms P, E)]) one && follows_through q (known ++ [(of_terms Q, E)]) other
  end.

Lemma follows_through_sound q v theta trace : Solves q v theta ->
  forall known, Forall (true_of v) known -> follows_through q known trace = true ->
  Exists (fun member => near (radius_of q) member theta) (listed q).
Proof.
  intros solves. pose proof (solves_setting _ _ _ solves) as M.
  assert (longer : forall known l, Forall (true_of v) known -> true_of v l -> Forall (true_of v) (known ++ [l])).
  { intros. apply Forall_app. auto. }
  induction trace as [rule rest IH|m lines|k root|k P Q one IH1 other IH2]; intros known H; cbn [follows_through].
  - apply IH, longer; trivial. now apply (derived_sound q v theta).
  - destruct (nth_error _ m) as [member|] eqn:E; [|discriminate].
    intros [len close]%(arrives_sound q v known member M H). apply Exists_exists. exists member.
    split; [apply (nth_error_In _ _ E)|]. replace theta with (map v (seq 0 (length member))); trivial.
    destruct solves as [_ count values _]. apply (nth_ext _ _ 0 0); rewrite map_length, seq_length; [lia|].
    intros i Hi. rewrite <- values by lia. now apply (nth_tabulate _ v).
  - intros absurd. eapply is_positive_sound in absurd.
    2: { apply holds_sub; [apply holds_range, M | now apply (true_of_nth v)]. }
    autorewrite with real in absurd. nra.
  - intros [first second]%andb_prop.
    pose proof (holds_by_line rough _ v (product (of_terms P) (of_terms Q)) _ M (true_of_nth v known k H)) as both.
    rewrite value_product in both.
    destruct (holds_a_factor _ _ _ both); [revert first; apply IH1 | revert second; apply IH2]; now apply longer.
Qed.

(** * The box and the atoms *)

Definition range_for p (bound : Q) (sign : Z) : I.type :=
  between p (if (0 <? sign)%Z then 0 else - bound) (if (sign <? 0)%Z then 0 else bound).

Lemma holds_ranges p bound signs theta : signed signs theta -> bounded bound theta ->
  Forall2 holds (map (range_for p bound) signs) theta.
Proof.
  induction 1 as [|sign t signs theta Ht _ IH]; intros H; constructor; inversion_clear H as [|? ? size rest]; auto.
  apply holds_between. apply Raux.Rabs_le_inv in size.
  destruct (Z.ltb_spec 0 sign) as [up|_], (Z.ltb_spec sign 0) as [down|_]; try lia;
    rewrite ?Q2R_opp, ?RMicromega.Q2R_0; try lra; (destruct Ht as [|Ht]; [lia|]).
  - apply IZR_lt in up. nra.
  - apply IZR_lt in down. nra.
Qed.

Fixpoint numbered (n : nat) (written : list (Unary * Terms)) : list Atom :=
  match written with
  | [] => []
  | (f, P) :: rest => {| place := n; outer := f; inner := of_terms P |} :: numbered (S n) rest
  end.

Fixpoint in_order (n : nat) (written : list (Unary * Terms)) : bool :=
  match written with [] => true | (_, P) :: rest => uses_below n P && in_order (S n) rest end.

Lemma atoms_have_values written : forall n (w : nat -> R), in_order n written = true ->
  exists v, (forall k, (k < n)%nat -> v k = w k) /\
            forall a, In a (numbered n written) -> v (place a) = unary (outer a) (value v (inner a)).
Proof.
  induction written as [|[f P] rest IH]; intros n w H; [now exists w|]. apply andb_prop in H as [earlier H].
  destruct (IH _ (fun k => if (k <? n)%nat then w k else unary f (value w (of_terms P))) H) as (v & agree & later).
  assert (below : forall k, (k < n)%nat -> v k = w k).
  { intros k Hk. rewrite agree by lia. now rewrite (proj2 (Nat.ltb_lt k n)). }
  exists v. split; [exact below|]. intros a [<-|Ha]; [|now apply later]. cbn [place outer inner].
  now rewrite agree, Nat.ltb_irrefl, (value_below n v w) by auto.
Qed.

Fixpoint with_atoms p (box : list I.type) (written : list (Unary * Terms)) : list I.type :=
  match written with
  | [] => box
  | (f, P) :: rest => with_atoms p (box ++ [image p f (range p box (of_terms P))]) rest
  end.

Lemma with_atoms_sound p v written : forall box, in_box box v ->
  (forall a, In a (numbered (length box) written) -> v (place a) = unary (outer a) (value v (inner a))) ->
  in_box (with_atoms p box written) v.
Proof.
  induction written as [|[f P] rest IH]; intros box H values; [exact H|]. apply IH.
  - intros k. destruct (lt_eq_lt_dec k (length box)) as [[less | ->] | more].
    + rewrite app_nth1 by easy. apply H.
    + rewrite nth_middle. eapply holds_eq; [apply holds_image, holds_range, H|].
      symmetry. apply (values _ (or_introl eq_refl)).
    + rewrite nth_overflow; [exact I | rewrite app_length; cbn; lia].
  - rewrite app_length, Nat.add_1_r. intros a Ha. apply values. now right.
Qed.

(** * The check *)

Definition check_elimination (bits fine : bigZ) (eps : Q) (written : list (Unary * Terms)) (trace : Trace)
    signs bound observations radius members : bool :=
  let s := {| box := with_atoms bits (map (range_for bits bound) signs) written;
              atoms := numbered (length signs) written; eps := big eps; around_eps := exactly fine eps |} in
  negb (big_eqb (big eps) 0) && in_order (length signs) written &&
  follows_through {| setting := s; bits := bits; fine := fine; count := length signs; observed := observations;
                     radius_of := radius; listed := members |} [] trace.

Theorem elimination_sound bits fine eps written trace signs bound observations radius members :
  check_elimination bits fine eps written trace signs bound observations radius members = true ->
  only_these signs bound observations radius members.
Proof.
  intros [[apart ordered]%andb_prop passed]%andb_prop theta Hs Hb answers.
  pose proof (holds_ranges bits _ _ _ Hs Hb) as ranges.
  assert (len : length theta = length signs) by (clear - Hs; induction Hs; cbn; congruence).
  destruct (atoms_have_values _ _ (fun k => nth k theta 0) ordered) as (v & agree & values).
  refine (follows_through_sound _ v theta _ _ [] (Forall_nil _) passed).
  repeat split; cbn [setting box atoms Series.eps around_eps]; trivial.
  - apply with_atoms_sound; [|now rewrite map_length]. intros k. destruct (le_lt_dec (length signs) k).
    + rewrite nth_overflow; [exact I | now rewrite map_length].
    + rewrite agree by easy. now apply Forall2_nth.
  - apply holds_around.
  - rewrite <- real_0. now destruct (big_eqb_spec (big eps) 0).
  - now rewrite len.
Qed.
