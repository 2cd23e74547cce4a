(** Recovery of one head from any tokens: the design says which answers make up each linear system.

    The unknowns are the rival's entries less the model's.  With biases, a token has a last coordinate 1,
    which meets c in a value and u in a pull W b + u. *)

From Coq Require Import Bool Lia.
From Interval Require Import Xreal Interval.
From ExactAttn Require Import Certified.Evaluation Certified.Exactness Certified.Values Certified.Entries.
From ExactAttn Require Export Certified.Weights Certified.Systems Certified.Norms.
Open Scope R_scope.

(** The steps that weigh a token, for each equation. *)
Record System := { used : list (list Step); inverse : list (list Q) }.

Inductive Scores := ByLast (systems : list (token * System)) (last_inverse : list (list Q)) | AtOnce (system : System).

Record Design := {
  zero_rows : list nat; zero_columns : list nat;
  lone : list nat; lone_inverse : list (list Q);
  scores : Scores;
  fine : bigZ; coarse : bigZ  (* bits, for the answers and for the logarithms *) }.

Fixpoint each {A B} (f : A -> option B) (l : list A) : option (list B) :=
  match l with
  | [] => Some []
  | x :: rest => match f x, each f rest with Some y, Some ys => Some (y :: ys) | _, _ => None end
  end.

Lemma each_sound {A B C D} (f : A -> option B) (left : B -> C) (right : B -> D) (P : C -> D -> Prop) :
  (forall x y, f x = Some y -> P (left y) (right y)) ->
  forall l found, each f l = Some found -> Forall2 P (map left found) (map right found).
Proof.
  intros H. induction l as [|x l IH]; cbn [each]; intros found; [now intros [= <-]; constructor|].
  destruct (f x) eqn:first, (each f l); try easy. intros [= <-]. constructor; eauto.
Qed.

Definition all_within (n : nat) (radius : Q) (radii : list bigQ) : bool :=
  forallb (fun i => big_leb (at_ radii i) (big radius)) (seq 0 n).

Lemma all_within_sound n radius radii x : all_within n radius radii = true -> bounded_by n x radii ->
  bounded n x (Q2R radius).
Proof.
  unfold all_within. rewrite forallb_range, <- real_big. intros small H i Hi.
  apply Rle_trans with (1 := H i Hi), big_leb_true, small, Hi.
Qed.

(** * Tokens and entries as rows *)

Definition extended (d : nat) (x : list bigQ) (t : bigQ) : list bigQ :=
  tabulate (S d) (fun k => if (k <? d)%nat then at_ x k else t).

Definition token_row (d : nat) (x : token) : list bigQ := extended d (big_vec x) 1.

Lemma dot_token_row d bias x w t : (bias = false -> t = 0) ->
  dot (B_size d bias) (real_vec (token_row d x)) (followed_by d w t) = dot d (vec_of x) w + t.
Proof.
  intros plain. rewrite (dot_comm d), <- (dot_followed_by d bias _ _ _ plain). apply dot_ext_both; [|easy].
  intros k Hk. unfold token_row, extended, followed_by. rewrite real_tabulate by (destruct bias; simpl in Hk; lia).
  destruct (k <? d)%nat; [apply real_big_vec | apply real_1].
Qed.

(** The model's own numbers. *)
Record Known := { size : nat; known_W : list (list bigQ); known_u : list bigQ; known_v : list bigQ; known_c : bigQ }.

Definition knows (k : Known) (h : Head) (c : R) : Prop :=
  mat_eq (size k) (real_mat (known_W k)) (W h) /\ vec_eq (size k) (real_vec (known_u k)) (u h) /\
  vec_eq (size k) (real_vec (known_v k)) (v h) /\ real (known_c k) = c.

Definition value_of (k : Known) (x : token) : bigQ := (big_dot (size k) (big_vec x) (known_v k) + known_c k)%bigQ.

Definition pull_of (k : Known) (b : token) : list bigQ :=
  let b := big_vec b in tabulate (size k) (fun i => big_dot (size k) (nth i (known_W k) []) b + at_ (known_u k) i)%bigQ.

Definition pull (d : nat) (h : Head) (b : token) : vec := fun i => dot d (W h i) (vec_of b) + u h i.

Lemma real_value k h c x : knows k h c -> real (value_of k x) = worth (size k) h c x.
Proof.
  intros (_ & _ & Hv & <-). unfold value_of, worth. rewrite real_add, real_dot. f_equal.
  apply dot_ext_both; [intros i _; apply real_big_vec | exact Hv].
Qed.

Lemma real_pull k h c b : knows k h c -> vec_eq (size k) (real_vec (pull_of k b)) (pull (size k) h b).
Proof.
  intros (HW & Hu & _) i Hi. unfold pull_of, pull. cbv zeta. rewrite real_tabulate, real_add, real_dot by assumption.
  f_equal; [|now apply Hu]. apply dot_ext_both; [now apply HW | intros j _; apply real_big_vec].
Qed.

(** * The rival, beside the model *)

Record Situation (k : Known) (s : Q) (bias : bool) (answers : list Answer) (g h : Head) (c c' : R) : Prop := {
  known : knows k h c';
  given : gives (size k) (Build_Model [scale_head (scale_of s) g] c) answers;
  no_bias : bias = false -> c - c' = 0 /\ forall i, (i < size k)%nat -> u g i - u h i = 0 }.

Definition value_gaps d (g h : Head) (c c' : R) : vec := followed_by d (fun i => v g i - v h i) (c - c').
Definition row_gaps d (g h : Head) (i : nat) : vec := followed_by d (fun j => W g i j - W h i j) (u g i - u h i).
Definition pull_gaps d (g h : Head) (b : token) : vec := fun i => pull d g b i - pull d h b i.

Lemma value_gap k s bias answers g h c c' x : Situation k s bias answers g h c c' ->
  dot (B_size (size k) bias) (real_vec (token_row (size k) x)) (value_gaps (size k) g h c c')
  = worth (size k) g c x - real (value_of k x).
Proof.
  intros [Hk _ plain]. unfold value_gaps. rewrite dot_token_row, dot_minus_r, (real_value k h c') by (trivial; apply plain).
  unfold worth. ring.
Qed.

Lemma pull_gap k s bias answers g h c c' b i : Situation k s bias answers g h c c' -> (i < size k)%nat ->
  dot (B_size (size k) bias) (real_vec (token_row (size k) b)) (row_gaps (size k) g h i) = pull_gaps (size k) g h b i.
Proof.
  intros [_ _ plain] Hi. unfold row_gaps, pull_gaps, pull.
  rewrite dot_token_row, dot_minus_r, !(dot_comm _ (vec_of b)) by (intros; now apply plain). unfold vec. lra.
Qed.

(** * Steps 1 and 2: on copies of one token, the output is its value *)

Definition lone_equation (k : Known) (answers : list Answer) (place : nat) : option (list bigQ * bigQ) :=
  match nth_error answers place with
  | Some a =>
      let x := last (tokens a) [] in
      if forallb (is_token x) (tokens a) && negb (length (tokens a) =? 0)%nat then
        let y := value_of k x in Some (token_row (size k) x, round_up (big_max (big (high a) - y) (y - big (low a))))
      else None
  | None => None
  end.

Lemma lone_sound k s bias answers g h c c' place found : Situation k s bias answers g h c c' ->
  lone_equation k answers place = Some found ->
  bounds_row (B_size (size k) bias) (value_gaps (size k) g h c c') (fst found) (snd found).
Proof.
  intros S. unfold lone_equation. destruct (nth_error _ _) as [a|] eqn:Ha; [|easy]. cbv zeta.
  apply nth_error_In, (given_answer _ _ _ _ _ (given _ _ _ _ _ _ _ _ S)) in Ha.
  destruct (_ && _) eqn:E; [|easy]. apply andb_prop in E as [copies nonempty]. intros <-%Some_inj.
  assert (positive : 0 < INR (length (tokens a))) by (apply lt_0_INR; destruct (tokens a); [easy | simpl; lia]).
  set (g' := scale_head _ g) in *. destruct (copies_have_mean (size k) g' c _ _ copies) as [mass balance].
  unfold has_mean in balance. rewrite output_is_mean, mass in balance by (intros E; now rewrite E in nonempty).
  apply Rmult_eq_reg_l in balance; [|apply Rgt_not_eq, positive]. rewrite balance in Ha.
  unfold bounds_row. cbn [fst snd]. rewrite (value_gap _ _ _ _ _ _ _ _ _ S).
  eapply Rle_trans; [|apply round_up_ge]. rewrite real_max, !real_sub, !real_big.
  change (worth (size k) g') with (worth (size k) g) in Ha. apply Rabs_le, Rmax_case_strong; lra.
Qed.

Definition value_interval p (k : Known) (n : nat) (radii : list bigQ) (x : token) : I.type :=
  let y := value_of k x in let r := weighted n (token_row (size k) x) radii in
  I.join (around p (y - r)) (around p (y + r)).

Lemma value_interval_sound p k s bias answers g h c c' radii x : Situation k s bias answers g h c c' ->
  bounded_by (B_size (size k) bias) (value_gaps (size k) g h c c') radii ->
  holds (value_interval p k (B_size (size k) bias) radii x) (worth (size k) g c x).
Proof.
  intros S H%(weighted_sound _ (token_row (size k) x)). rewrite (value_gap _ _ _ _ _ _ _ _ _ S) in H.
  eapply holds_join; try apply holds_around. rewrite real_sub, real_add. revert H. split_Rabs; lra.
Qed.

(** * Steps 3 and 4: the logarithm of a weight is s (x - b) . (W b + u) *)

Lemma holds_ln p X t : holds X (exp t) -> holds (I.ln p X) t.
Proof.
  intros H. pose proof (I.ln_correct p X _ H) as L. unfold Xbind, Xln' in L.
  destruct (is_positive_spec (exp t)); [now rewrite ln_exp in L | pose proof (exp_pos t); lra].
Qed.

Lemma weight_as_pull d s g b x :
  weight d (scale_head s g) b x = exp (dot d (fun i => vec_of x i - vec_of b i) (pull d g b) * s).
Proof.
  unfold weight, score. f_equal. rewrite <- dot_minus_l, Rmult_comm. unfold dot at 1 3. rewrite <- Sum_scale.
  apply Sum_ext. intros i _. cbn [scale_head W u]. rewrite dot_scale. unfold pull, scale. ring.
Qed.

Definition Reader := token -> list bigQ -> list Step -> option (list bigQ * bigQ).

Definition first_input (answers : list Answer) (steps : list Step) : list token :=
  match steps with (place, _) :: _ => tokens (nth place answers (answer [] 0 0)) | [] => [] end.

(** [model_pull] is the model's W b + u. *)
Definition reading (plan : Design) (d : nat) (s : Q) (value : token -> I.type) (answers : list Answer) : Reader :=
  fun b model_pull steps =>
  let p := fine plan in
  match weigh p value answers b steps (first_input answers steps) with
  | Some w =>
      let a := tabulate d (fun i => big (nth i (key w) 0%Q) - big (nth i b 0%Q))%bigQ in
      let t := I.div p (I.ln (coarse plan) (own w)) (around_scale p s) in
      option_map (fun ends => (a, round_up (big_max (snd ends) (- fst ends))))
                 (ends_of (I.sub p t (around p (big_dot d a model_pull))))
  | None => None
  end.

Definition reads (k : Known) (g h : Head) (read : Reader) : Prop :=
  forall b steps found, read b (pull_of k b) steps = Some found ->
    bounds_row (size k) (pull_gaps (size k) g h b) (fst found) (snd found).

Lemma reading_sound plan k s bias answers g h c c' value : Situation k s bias answers g h c c' ->
  (forall x, holds (value x) (worth (size k) g c x)) -> reads k g h (reading plan (size k) s value answers).
Proof.
  intros [Hk Hgiven _] values b steps found. unfold reading. cbv zeta.
  destruct (weigh _ _ _ _ _ _) as [w|] eqn:Hw; [|easy].
  apply (weigh_sound _ _ _ _ _ _ _ Hgiven values) in Hw as (_ & Hown & _). rewrite weight_as_pull in Hown.
  set (a := tabulate _ _). destruct (ends_of _) as [ends|] eqn:Hends; [|easy]. intros <-%Some_inj.
  apply ends_of_sound with (x := dot (size k) (real_vec a) (pull_gaps (size k) g h b)) in Hends.
  - eapply Rle_trans; [|apply round_up_ge]. unfold encloses in Hends. cbn [fst]. rewrite real_max, real_opp.
    apply Rabs_le, Rmax_case_strong; lra.
  - unfold pull_gaps. rewrite dot_minus_r. apply holds_sub.
    + eapply holds_quotient; [apply holds_ln | apply holds_scale].
      erewrite dot_ext_both; [exact Hown | | easy]. intros i Hi. unfold a. now rewrite real_tabulate, real_sub, !real_big.
    + rewrite <- (dot_ext _ _ _ _ (real_pull k h c' b Hk)), <- real_dot. apply holds_around.
Qed.

(** * Step 5 *)

Definition solved (n : nat) (Z : list (list Q)) (zeros : list nat) (equations : option (list (list bigQ * bigQ))) :=
  match equations with
  | Some found =>
      option_map (fun solve => solve (map snd found ++ noughts zeros)) (solver n Z (map fst found ++ units n zeros))
  | None => None
  end.

Lemma solved_sound {A} n Z zeros (f : A -> _) l radii x : solved n Z zeros (each f l) = Some radii ->
  (forall y found, f y = Some found -> bounds_row n x (fst found) (snd found)) ->
  (forall k, In k zeros -> (k < n)%nat -> x k = 0) -> bounded_by n x radii.
Proof.
  unfold solved. destruct (each f l) as [found|] eqn:E; [|easy]. destruct (solver _ _ _) as [solve|] eqn:S; [|easy].
  intros <-%Some_inj equations zero. apply (solver_sound _ _ _ _ _ _ S), Forall2_app; [|now apply units_sound].
  now apply (each_sound f) with (l := l).
Qed.

(** The last token as a row, and the radii of its pull. *)
Definition pull_radii (k : Known) (read : Reader) (rows : list nat) (column : token * System) :=
  let '(b, system) := column in
  option_map (pair (token_row (size k) b))
             (solved (size k) (inverse system) rows (each (read b (pull_of k b)) (used system))).

(** One equation for all of W and u, which are laid out row by row. *)
Definition flat_equation (k : Known) (read : Reader) answers (n : nat) (steps : list Step) :=
  let b := last (first_input answers steps) [] in
  let row := token_row (size k) b in
  option_map (fun found => (tabulate (size k * n) (fun m => at_ (fst found) (m / n) * at_ row (m mod n))%bigQ, snd found))
             (read b (pull_of k b) steps).

Lemma flat_index n i j : (j < n)%nat -> ((i * n + j) / n = i /\ (i * n + j) mod n = j)%nat.
Proof. intros Hj. split; symmetry; [apply Nat.div_unique with j | apply Nat.mod_unique with i]; lia. Qed.

Lemma Sum_flat d n f :
  Sum (seq 0 (d * n)) (fun m => f (m / n) (m mod n))%nat = Sum (seq 0 d) (fun i => Sum (seq 0 n) (f i)).
Proof.
  induction d as [|d IH]; [reflexivity|]. rewrite Nat.mul_succ_l, seq_app, seq_S, !Sum_app, IH. cbn [Sum Nat.add].
  assert (shifted : forall start, seq start n = map (Nat.add start) (seq 0 n)).
  { induction start as [|start moved]; [now rewrite map_id | now rewrite <- seq_shift, moved, map_map]. }
  rewrite (shifted (d * n)%nat), Sum_map, Rplus_0_r. f_equal. apply Sum_ext. intros j Hj%in_range.
  now destruct (flat_index n d j Hj) as [-> ->].
Qed.

Definition check_scores (k : Known) (read : Reader) answers (n : nat) (plan : Design) (radius : Q) : bool :=
  match scores plan with
  | ByLast systems Z =>
      match each (pull_radii k read (zero_rows plan)) systems with
      | Some found =>
          match solver n Z (map fst found ++ units n (zero_columns plan)) with
          | Some solve =>
              forallb (fun i => all_within n radius (solve (map (fun y => at_ (snd y) i) found ++ noughts (zero_columns plan))))
                      (seq 0 (size k))
          | None => false
          end
      | None => false
      end
  | AtOnce system =>
      match solved (size k * n) (inverse system) [] (each (flat_equation k read answers n) (used system)) with
      | Some radii => all_within (size k * n) radius radii
      | None => false
      end
  end.

Lemma scores_sound k s bias answers g h c c' read plan radius : Situation k s bias answers g h c c' -> reads k g h read ->
  (forall b i, In i (zero_rows plan) -> pull_gaps (size k) g h b i = 0) ->
  (forall i j, (i < size k)%nat -> In j (zero_columns plan) -> row_gaps (size k) g h i j = 0) ->
  check_scores k read answers (B_size (size k) bias) plan radius = true ->
  forall i, (i < size k)%nat -> bounded (B_size (size k) bias) (row_gaps (size k) g h i) (Q2R radius).
Proof.
  intros S Hread rows columns checked i Hi. unfold check_scores in checked. set (n := B_size _ _) in *.
  destruct (scores plan) as [systems Z|system].
  - destruct (each _ _) as [found|] eqn:E; [|easy]. destruct (solver _ _ _) as [solve|] eqn:Hsolve; [|easy].
    rewrite forallb_range in checked. apply (all_within_sound _ _ _ _ (checked i Hi)).
    apply (solver_sound _ _ _ _ _ _ Hsolve), Forall2_app; [|apply units_sound; auto].
    revert E. apply each_sound. intros [b system] y. unfold pull_radii.
    destruct (solved _ _ _ _) as [radii|] eqn:E; [|easy]. intros <-%Some_inj. unfold bounds_row, n. cbn [fst snd].
    rewrite (pull_gap _ _ _ _ _ _ _ _ _ _ S Hi). apply (solved_sound _ _ _ _ _ _ _ E); eauto.
  - destruct (solved _ _ _ _) as [radii|] eqn:E; [|easy].
    apply solved_sound with (x := fun m => row_gaps (size k) g h (m / n) (m mod n)) in E; [| |easy].
    + intros j Hj. pose proof (all_within_sound _ _ _ _ checked E (i * n + j)%nat ltac:(nia)) as H. cbv beta in H.
      now destruct (flat_index n i j Hj) as [Hdiv Hmod]; rewrite Hdiv, Hmod in H.
    + intros steps y. unfold flat_equation. cbv zeta. generalize (last (first_input answers steps) []). intros b.
      destruct (read _ _ _) as [found|] eqn:R; [|easy]. intros <-%Some_inj. apply Hread in R.
      refine (Rle_trans _ _ _ (Req_le _ _ _) R). f_equal. cbn [fst]. unfold dot.
      set (f := fun i j => real_vec (fst found) i * (real_vec (token_row (size k) b) j * row_gaps (size k) g h i j)).
      transitivity (Sum (seq 0 (size k * n)) (fun m => f (m / n) (m mod n))%nat).
      * apply Sum_ext. intros m Hm%in_range. rewrite real_tabulate, real_mul by assumption. apply Rmult_assoc.
      * rewrite Sum_flat. apply Sum_ext. intros r Hr%in_range. unfold f.
        now rewrite Sum_scale, <- (pull_gap _ _ _ _ _ _ _ _ _ _ S Hr).
Qed.

(** * The zeros of the model itself *)

Definition check_zeros (d : nat) (rows columns : list nat) (h : HeadData) : bool :=
  let W := big_mat d (data_W h) in
  forallb (fun i => (i <? d)%nat && zero_at (data_u h) i && forallb (fun j => big_eqb (at_ (nth i W []) j) 0) (seq 0 d)) rows &&
  forallb (fun j => (j <? d)%nat && big_eqb (at_ (big_row d (data_v h) 0) j) 0 &&
                    forallb (fun i => big_eqb (at_ (nth i W []) j) 0) (seq 0 d)) columns.

Lemma zeros_sound d rows columns h : check_zeros d rows columns h = true ->
  head_zero_in d rows columns (head_entries 0 h) /\ forall j, In j columns -> (j < d)%nat.
Proof.
  unfold check_zeros. cbv zeta. rewrite andb_true_iff, !forallb_forall. intros [by_row by_column].
  assert (entry : forall i j, (i < d)%nat -> (j < d)%nat ->
            big_eqb (at_ (nth i (big_mat d (data_W h)) []) j) 0 = true -> mat_of (data_W h) i j = 0).
  { intros i j Hi Hj H%big_eqb_true. now rewrite <- (real_big_mat d), <- real_0. }
  split; [split|].
  - intros i [[Hi%Nat.ltb_lt Hu%zero_at_sound]%andb_prop HW]%by_row%andb_prop. rewrite forallb_range in HW.
    split; [exact Hu|]. intros j Hj. apply entry; auto.
  - intros j [[Hj%Nat.ltb_lt Hv%big_eqb_true]%andb_prop HW]%by_column%andb_prop. rewrite forallb_range in HW.
    split; [|intros i Hi; apply entry; auto]. cbn [head_entries v]. now rewrite <- (real_row d), <- real_0.
  - now intros j [[Hj%Nat.ltb_lt _]%andb_prop _]%by_column%andb_prop.
Qed.

(** * The whole argument *)

Definition check_design d s (bias : bool) (model : ModelData) answers (radius : Q) (plan : Design) : bool :=
  match data_heads model with
  | [h] =>
      let k := Build_Known d (big_mat d (data_W h)) (big_vec (data_u h)) (big_row d (data_v h) 0)
                           (big (nth 0 (data_c model) 0%Q)) in
      let n := B_size d bias in
      match solved n (lone_inverse plan) (zero_columns plan) (each (lone_equation k answers) (lone plan)) with
      | Some radii =>
          (bias || check_unbiased d model) && check_zeros d (zero_rows plan) (zero_columns plan) h &&
          big_leb 0 (big radius) && all_within n radius radii &&
          check_scores k (reading plan d s (value_interval (fine plan) k n radii) answers) answers n plan radius
      | None => false
      end
  | _ => false
  end.

Lemma followed_bounded d bias x t r : 0 <= r -> (bias = false -> t = 0) ->
  bounded (B_size d bias) (followed_by d x t) r -> bounded d x r /\ Rabs t <= r.
Proof.
  intros Hr plain H. split.
  - intros i Hi. rewrite <- (followed_by_before d x t i Hi). apply H. destruct bias; simpl; lia.
  - destruct bias; [rewrite <- (followed_by_last d x t); apply H; simpl; lia | now rewrite plain, Rabs_R0].
Qed.

Theorem design_sound d s bias model answers radius plan :
  check_design d s bias model answers radius plan = true ->
  forall rival, length (heads rival) = 1%nat -> (bias = false -> unbiased d rival) ->
  zero_in d (zero_rows plan) (zero_columns plan) rival ->
  gives d (with_scale (scale_of s) rival) answers -> within d (Q2R radius) rival (entries model).
Proof.
  unfold check_design, zero_in, within. intros checked [[|g [|]] c] one plain zeros Hgiven; try easy.
  apply Forall_inv in zeros.
  pose proof (unbiased_sound d model) as own_plain. unfold unbiased in *. cbn [entries heads Model.c] in *.
  destruct (data_heads model) as [|data [|]]; try easy. cbv zeta in checked. cbn [map] in *.
  set (k := Build_Known _ _ _ _ _) in checked. set (h := head_entries 0 data) in *. set (c' := vec_of _ 0%nat) in *.
  destruct (solved _ _ _ _) as [radii|] eqn:E; [|easy]. rewrite !andb_true_iff in checked.
  destruct checked as [[[[Hbias [own_zeros inside]%zeros_sound] Hr%big_leb_true] values_small] scores_small].
  fold h in own_zeros. rewrite real_0, real_big in Hr.
  assert (S : Situation k s bias answers g h c c').
  { split; [|exact Hgiven|].
    - repeat split; [apply real_big_mat | intros i _; apply real_big_vec | apply real_row | apply real_big].
    - intros ->. destruct (plain eq_refl) as [-> Hg%Forall_inv], (own_plain Hbias) as [-> Hh%Forall_inv].
      split; [ring|]. intros i Hi. rewrite Hg, Hh by assumption. unfold zero. ring. }
  destruct zeros as [rows columns], own_zeros as [own_rows own_columns].
  apply solved_sound with (x := value_gaps d g h c c') in E; [|intros y found; apply (lone_sound _ _ _ _ _ _ _ _ _ _ S)|].
  2: { intros j Hj _. unfold value_gaps. rewrite followed_by_before by auto.
       destruct (columns j Hj) as [-> _], (own_columns j Hj) as [-> _]. ring. }
  assert (gaps : forall i, (i < d)%nat -> bounded (B_size d bias) (row_gaps d g h i) (Q2R radius)).
  { refine (scores_sound _ _ _ _ _ _ _ _ _ _ _ S _ _ _ scores_small).
    - apply (reading_sound _ _ _ _ _ _ _ _ _ _ S). intros x. now apply (value_interval_sound _ _ _ _ _ _ _ _ _ _ _ S).
    - intros b i Hi. unfold pull_gaps, pull. destruct (rows i Hi) as [-> Hg], (own_rows i Hi) as [-> Hh].
      rewrite !(dot_comm _ _ (vec_of b)), (dot_ext _ _ _ _ Hg), (dot_ext _ _ _ _ Hh). ring.
    - intros i j Hi Hj. unfold row_gaps. rewrite followed_by_before by now apply inside.
      rewrite (proj2 (columns j Hj)), (proj2 (own_columns j Hj)) by assumption. ring. }
  pose proof (no_bias _ _ _ _ _ _ _ _ S) as none.
  apply (all_within_sound _ _ _ _ values_small), followed_bounded in E as [Hv Hc]; [|exact Hr | apply none].
  split; [exact Hc|]. exists [g]. split; [reflexivity|]. constructor; [|constructor]. intros i Hi.
  destruct (followed_bounded _ _ _ _ _ Hr (fun no => proj2 (none no) i Hi) (gaps i Hi)) as [HW Hu]. auto.
Qed.

(** * A design that assumes no zeros, as those for Transformers and labels do *)

Definition check_plain d s bias model answers radius (plan : Design) : bool :=
  match zero_rows plan, zero_columns plan with
  | [], [] => check_design d s bias model answers radius plan
  | _, _ => false
  end.

Theorem plain_sound d s bias model answers radius plan :
  check_plain d s bias model answers radius plan = true ->
  forall rival, length (heads rival) = 1%nat -> (bias = false -> unbiased d rival) ->
  gives d (with_scale (scale_of s) rival) answers -> within d (Q2R radius) rival (entries model).
Proof.
  unfold check_plain. destruct (zero_rows plan) eqn:rows, (zero_columns plan) eqn:columns; try easy.
  intros checked rival one plain. apply (design_sound _ _ _ _ _ _ _ checked _ one plain).
  rewrite rows, columns. now apply Forall_forall.
Qed.
