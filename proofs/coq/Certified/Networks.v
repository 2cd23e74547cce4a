(** The reduced form of a ReLU network, and the mean token on which a Transformer runs it. *)

From ExactAttn Require Export Probes Certified.Claims Certified.Lone.
Open Scope R_scope.

(** * Every ReLU network has a reduced form, since ReLU t = (t + |t|) / 2 *)

(** A unit is a column of A, and its entry of w. *)
Definition reduce (scores : mat) (units : list (vec * R)) : Transformer :=
  {| attention := scores;
     linear := fun i => Sum units (fun '(A, w) => w * A i);
     kinks := map (fun '(A, w) => {| upward := if Rle_dec 0 w then true else false; across := scale w A |}) units |}.

Theorem reduced_form d scores units z :
  network d (reduce scores units) z = Sum units (fun '(A, w) => w * Rmax 0 (dot d z A)).
Proof.
  unfold network. cbn [reduce linear kinks]. rewrite dot_Sum, Sum_map, <- Sum_plus. unfold Rdiv.
  rewrite Rmult_comm, <- Sum_scale. apply Sum_ext. intros [A w] _. cbn [upward across].
  change (fun i => w * A i) with (scale w A). rewrite (dot_comm d z), dot_scale, (dot_comm d A), Rabs_mult.
  unfold Rmax, signed. destruct (Rle_dec 0 w), (Rle_dec 0 (dot d z A)); split_Rabs; nra.
Qed.

(** * The network *)

Lemma network_ext d t x y : vec_eq d x y -> network d t x = network d t y.
Proof.
  intros same. unfold network. rewrite (dot_ext_l _ _ _ _ same). do 2 f_equal.
  apply Sum_ext. intros k _. now rewrite (dot_ext_l _ _ _ _ same).
Qed.

Lemma odd_part_is_linear d t x : network d t (scale 1 x) - network d t (scale (-1) x) = dot d x (linear t).
Proof.
  unfold network. rewrite (Sum_ext _ _ (fun k => signed (upward k) (Rabs (dot d (scale (-1) x) (across k))))).
  - rewrite !dot_scale. lra.
  - intros k _. rewrite !dot_scale. f_equal. split_Rabs; lra.
Qed.

Lemma dot_signed d z plus y : dot d z (fun i => signed plus (y i)) = signed plus (dot d z y).
Proof.
  destruct plus; [reflexivity|]. unfold signed, dot.
  rewrite (Sum_linear _ (-1) (fun i => z i * y i) 0 y); intros; ring.
Qed.

(** [reach] bounds what a change of each entry by the radius does to a product with z. *)
Lemma networks_near d radius reach t t' z :
  (forall x y, (forall i, (i < d)%nat -> Rabs (x i - y i) <= radius) -> Rabs (dot d z x - dot d z y) <= reach) ->
  (forall i, (i < d)%nat -> Rabs (linear t i - linear t' i) <= radius) ->
  (exists sorted, Permutation (kinks t) sorted /\ Forall2 (kink_within d radius) sorted (kinks t')) ->
  Rabs (network d t z - network d t' z) <= (1 + INR (length (kinks t'))) * reach / 2.
Proof.
  intros moves linears%moves (sorted & order & near). unfold network. rewrite (Sum_permute _ _ _ order).
  set (f := fun k => signed _ _).
  assert (bent : Rabs (Sum sorted f - Sum (kinks t') f) <= INR (length (kinks t')) * reach).
  { clear order. induction near as [|k k' l l' (sign & same & close%moves) _ IH]; cbn [Sum length].
    - rewrite Rminus_0_r, Rabs_R0. simpl. lra.
    - rewrite dot_signed in close. rewrite S_INR.
      assert (own : Rabs (f k - f k') <= reach).
      { unfold f. rewrite sign. revert close. destruct same, (upward k'); cbn [signed]; split_Rabs; lra. }
      revert IH own. split_Rabs; lra. }
  revert linears bent. split_Rabs; lra.
Qed.

(** * The mean token *)

Definition with_v (h : Head) (y : vec) : Head := {| W := W h; u := u h; v := y |}.

Lemma dot_mean d h X y : dot d (mean_token d h X) y = attend d (with_v h y) X.
Proof.
  unfold mean_token. rewrite dot_comm, dot_Sum. apply Sum_ext. intros x _.
  rewrite dot_comm. apply (dot_scale d _ x).
Qed.

Lemma mean_of_one d h x : vec_eq d (mean_token d h [x]) x.
Proof. intros i _. unfold mean_token, softmax. cbn [Sum]. field. apply Rgt_not_eq, exp_pos. Qed.

Lemma mean_of_two d h x b : exists p, 0 <= p <= 1 /\
  forall y, dot d (mean_token d h [x; b]) y = p * dot d x y + (1 - p) * dot d b y.
Proof.
  pose proof (exp_pos (score d h x b)) as first. pose proof (exp_pos (score d h b b)) as second.
  exists (exp (score d h x b) / (exp (score d h x b) + exp (score d h b b))). split.
  - split; [apply Rlt_le, Rdiv_lt_0_compat; lra|].
    apply Rmult_le_reg_r with (exp (score d h x b) + exp (score d h b b)); [lra|]. field_simplify; lra.
  - intros y. rewrite dot_mean. unfold attend, softmax. cbn [Sum last v with_v].
    change (score d (with_v h y)) with (score d h). field. lra.
Qed.
