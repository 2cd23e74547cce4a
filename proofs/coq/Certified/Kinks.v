(** Transformers, steps 2 to 4: second differences along d + 1 parallel lines fix every kink.

    Near each of the model's M kinks on a line, the answers bend.  A rival has at most M kinks, so it has
    exactly one near each, and the bend shows that one's size and place. *)

From ExactAttn Require Export Certified.Networks.
Open Scope R_scope.

(** * What one kink adds to a second difference at x, with steps of rho q *)

Definition own_bend d (q x : vec) (rho : R) (k : Kink) : R :=
  signed (upward k) (Rmax 0 (rho * Rabs (dot d q (across k)) - Rabs (dot d x (across k)))).

Lemma second_difference d t q x rho : 0 <= rho ->
  network d t (add x (scale rho q)) + network d t (add x (scale (- rho) q)) - 2 * network d t x
  = Sum (kinks t) (own_bend d q x rho).
Proof.
  intros positive. unfold network. induction (kinks t) as [|k l IH]; cbn [Sum].
  - rewrite !dot_add, !dot_scale. lra.
  - rewrite <- IH. unfold own_bend. rewrite !(dot_add d _ _ (across k)), !(dot_scale d _ _ (across k)).
    replace (rho * Rabs (dot d q (across k))) with (Rabs (rho * dot d q (across k)))
      by now rewrite Rabs_mult, Rabs_pos_eq.
    rewrite <- Ropp_mult_distr_l. generalize (rho * dot d q (across k)), (dot d x (across k)). intros step at_x.
    unfold Rmax. destruct (upward k), Rle_dec as [H|H]; cbn [signed]; revert H; split_Rabs; lra.
Qed.

Definition crosses d (q x : vec) (k : Kink) : Prop := Rabs (dot d x (across k)) < 2 * Rabs (dot d q (across k)).

Lemma no_bend d q x k rho : ~ crosses d q x k -> rho <= 2 -> own_bend d q x rho k = 0.
Proof.
  unfold crosses, own_bend. intros far short. pose proof (Rabs_pos (dot d q (across k))).
  rewrite Rmax_left by nra. destruct (upward k); cbn; lra.
Qed.

Lemma some_crosses d q x l : Sum l (own_bend d q x 2) <> 0 -> exists k, In k l /\ crosses d q x k.
Proof.
  induction l as [|k l IH]; [easy|]. cbn [Sum].
  destruct (Rlt_dec (Rabs (dot d x (across k))) (2 * Rabs (dot d q (across k)))) as [near|far].
  - exists k. now split; [left|].
  - rewrite (no_bend _ _ _ _ _ far), Rplus_0_l by lra. intros (k' & ? & ?)%IH. exists k'. now split; [right|].
Qed.

Lemma Forall2_partner {A B} (P : A -> B -> Prop) l m x : Forall2 P l m -> In x l -> exists y, In y m /\ P x y.
Proof.
  induction 1 as [|a b l m own _ IH]; [easy|].
  intros [<-|(y & ? & ?)%IH]; [exists b | exists y]; auto with datatypes.
Qed.

Lemma Forall2_weaken {A B} (P Q : A -> B -> Prop) l m :
  Forall2 P l m -> (forall x y, In x l -> In y m -> P x y -> Q x y) -> Forall2 Q l m.
Proof. induction 1; constructor; auto 6 with datatypes. Qed.

(** * Step 2: each station has one kink to itself *)

Lemma one_each {A} d q (place : A -> vec) (P : A -> R -> R -> Prop) stations :
  (forall K short long, P K short long -> long <> 0) ->
  ForallOrdPairs (fun K L => forall k, crosses d q (place K) k -> ~ crosses d q (place L) k) stations ->
  forall l, (length l <= length stations)%nat ->
  Forall (fun K => P K (Sum l (own_bend d q (place K) 1)) (Sum l (own_bend d q (place K) 2))) stations ->
  exists sorted, Permutation l sorted /\
    Forall2 (fun k K => crosses d q (place K) k /\ P K (own_bend d q (place K) 1 k) (own_bend d q (place K) 2 k))
            sorted stations.
Proof.
  intros bends. induction 1 as [|K later apart _ IH]; intros l few seen.
  - exists []. destruct l; [now split | easy].
  - apply Forall_cons_iff in seen as [first others]. rewrite Forall_forall in apart, others.
    destruct (some_crosses _ _ _ _ (bends _ _ _ first)) as (k & (before & after & ->)%in_split & near).
    pose proof (Permutation_sym (Permutation_middle before after k)) as front.
    destruct (IH (before ++ after)) as (sorted & order & paired).
    + apply Permutation_length in front. cbn [length] in *. lia.
    + apply Forall_forall. intros L HL. specialize (others L HL).
      rewrite !(Sum_permute _ _ _ front) in others. cbn [Sum] in others.
      now rewrite !(no_bend _ _ _ k), !Rplus_0_l in others by (lra || now apply apart).
    + exists (k :: sorted). split; [now rewrite front, order|]. constructor; [split; [exact near|] | exact paired].
      assert (alone : forall rho, rho <= 2 -> Sum (before ++ after) (own_bend d q (place K) rho) = 0).
      { intros rho short. apply Sum_zero. intros k' there%(Permutation_in _ order).
        destruct (Forall2_partner _ _ _ _ paired there) as (L & HL & elsewhere & _).
        apply no_bend; [|exact short]. intros here. exact (apart L HL k' here elsewhere). }
      rewrite !(Sum_permute _ _ _ front) in first. cbn [Sum] in first.
      now rewrite !alone, !Rplus_0_r in first by lra.
Qed.

(** * Step 3: the two bends give that kink's jump and place *)

Definition jump d (q : vec) (k : Kink) : R := signed (upward k) (Rabs (dot d q (across k))).

Definition bends_as d q eta (K : Kink) (short long : R) : Prop :=
  eta < Rabs (jump d q K) /\ Rabs (short - jump d q K) <= eta /\ Rabs (long - 2 * jump d q K) <= eta.

Definition matched d q eta (x : vec) (k K : Kink) : Prop :=
  upward k = upward K /\ Rabs (jump d q k - jump d q K) <= 2 * eta /\ Rabs (dot d x (across k)) <= 3 * eta.

Lemma bends_match d q eta x k K :
  bends_as d q eta K (own_bend d q x 1 k) (own_bend d q x 2 k) -> matched d q eta x k K.
Proof.
  unfold bends_as, matched, own_bend, jump.
  generalize (Rabs_pos (dot d q (across k))), (Rabs_pos (dot d q (across K))), (Rabs_pos (dot d x (across k))).
  generalize (Rabs (dot d q (across k))), (Rabs (dot d q (across K))), (Rabs (dot d x (across k))).
  intros size model off ? ? ?. unfold Rmax.
  destruct (upward k), (upward K), (Rle_dec 0 (1 * size - off)), (Rle_dec 0 (2 * size - off)); cbn [signed];
    split_Rabs; intros; (lra || (split; [reflexivity | lra])).
Qed.

(** The line is p + t q, and each of the model's kinks K has its station at t K. *)
Definition line_bends {A} d p q eta (kink : A -> Kink) (t : A -> R) (model : list A) (rival : list Kink) : Prop :=
  ForallOrdPairs (fun K L => 4 <= Rabs (t K - t L)) model /\
  Forall (fun K => let bend rho := Sum rival (own_bend d q (add p (scale (t K) q)) rho) in
                   bends_as d q eta (kink K) (bend 1) (bend 2)) model.

Lemma pairs_weaken {A} (P Q : A -> A -> Prop) l : (forall x y, P x y -> Q x y) -> ForallOrdPairs P l -> ForallOrdPairs Q l.
Proof. intros H. induction 1 as [|x l first]; constructor; [exact (Forall_impl _ (H x) first) | assumption]. Qed.

Lemma line_matches {A} d p q eta (kink : A -> Kink) t model rival :
  (length rival <= length model)%nat -> line_bends d p q eta kink t model rival ->
  exists sorted, Permutation rival sorted /\
    Forall2 (fun k K => matched d q eta (add p (scale (t K) q)) k (kink K)) sorted model.
Proof.
  intros few [apart seen].
  destruct (one_each d q (fun K => add p (scale (t K) q)) (fun K => bends_as d q eta (kink K)) model)
    with (l := rival) as (sorted & order & paired); trivial.
  - intros K short long. unfold bends_as. split_Rabs; lra.
  - revert apart. apply pairs_weaken. intros K L far k. unfold crosses. rewrite !dot_add, !dot_scale.
    apply (Rmult_le_compat_r _ _ _ (Rabs_pos (dot d q (across k)))) in far.
    rewrite <- Rabs_mult, Rmult_minus_distr_r in far. revert far. split_Rabs; lra.
  - exists sorted. split; [exact order|]. apply (Forall2_weaken _ _ _ _ paired).
    now intros k K _ _ [_ ?%bends_match].
Qed.

(** * Step 4: the jumps tell the kinks apart from line to line, and the places give B

    Line j starts at p + e_j.  Line d starts at p, since e_d is 0 in the first d entries. *)

Theorem kinks_within {A} d p q eta radius (kink : A -> Kink) (t : nat -> A -> R) model rival :
  (length rival <= length model)%nat ->
  (forall j, (j <= d)%nat -> line_bends d (add p (basis j)) q eta kink (t j) model rival) ->
  (forall j K, (j <= d)%nat -> In K model ->
     dot d (add (add p (basis j)) (scale (t j K) q)) (across (kink K)) = 0 /\
     6 * eta + Rabs (t j K - t d K) * (2 * eta) <= radius) ->
  ForallOrdPairs (fun K L => 4 * eta < Rabs (jump d q (kink K) - jump d q (kink L))) model ->
  exists sorted, Permutation rival sorted /\ Forall2 (kink_within d radius) sorted (map kink model).
Proof.
  intros few lines stations distinct.
  destruct (line_matches _ _ _ _ _ _ _ _ few (lines d (le_n d))) as (sorted & order & paired).
  exists sorted. split; [exact order|].
  enough (near : Forall2 (fun k K => kink_within d radius k (kink K)) sorted model).
  { clear - near. induction near; now constructor. }
  apply (Forall2_weaken _ _ _ _ paired). intros k K Hk HK (sign & jumps & base). split; [exact sign|].
  assert (exists same, Rabs (signed same (dot d q (across k)) - dot d q (across (kink K))) <= 2 * eta)
    as (same & slope).
  { unfold jump in jumps. rewrite sign in jumps.
    exists (if Rle_dec 0 (dot d q (across k)) then if Rle_dec 0 (dot d q (across (kink K))) then true else false
            else if Rle_dec 0 (dot d q (across (kink K))) then false else true).
    revert jumps. do 2 destruct Rle_dec; destruct (upward (kink K)); cbn [signed]; split_Rabs; lra. }
  exists same. intros j Hj.
  destruct (line_matches _ _ _ _ _ _ _ _ few (lines j (Nat.lt_le_incl _ _ Hj))) as (other & order' & paired').
  destruct (Forall2_partner _ _ _ k paired') as (L & HL & _ & jumps' & place); [now rewrite <- order', order|].
  assert (K = L) as <-.
  { destruct (ForallOrdPairs_In distinct _ _ HK HL) as [|[far|far]]; [assumption | exfalso ..];
      revert far jumps jumps'; split_Rabs; lra. }
  destruct (stations j K (Nat.lt_le_incl _ _ Hj) HK) as [on_j small], (stations d K (le_n d) HK) as [on_d _].
  rewrite !dot_add, !dot_scale in *. rewrite dot_past_the_end in *. rewrite dot_basis in * by assumption.
  apply (Rmult_le_compat_l _ _ _ (Rabs_pos (t j K - t d K))) in slope. rewrite <- Rabs_mult in slope.
  clear - slope small base place on_j on_d. revert slope small.
  generalize (Rabs (t j K - t d K) * (2 * eta)). intros slack. revert base place.
  destruct same; cbn [signed]; split_Rabs; lra.
Qed.
