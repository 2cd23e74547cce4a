(** Finite sums, dot products and the equality tests.  No attention yet. *)

From Coq Require Export Bool Lra Lia.
From ExactAttn Require Export Vocabulary.

(** * Sums *)

Lemma Sum_ext {A} (l : list A) f g : (forall x, In x l -> f x = g x) -> Sum l f = Sum l g.
Proof. induction l as [|x l IH]; simpl; intros H; [|rewrite H, IH]; auto. Qed.

Lemma Sum_plus {A} (l : list A) f g : Sum l (fun x => f x + g x) = Sum l f + Sum l g.
Proof. induction l; simpl; lra. Qed.

Lemma Sum_scale {A} (l : list A) k f : Sum l (fun x => k * f x) = k * Sum l f.
Proof. induction l as [|x l IH]; simpl; [|rewrite IH]; ring. Qed.

(** Most steps below have this shape, and leave one identity for [ring] or [field]. *)
Lemma Sum_linear {A} (l : list A) j f k g h :
  (forall x, In x l -> h x = j * f x + k * g x) -> Sum l h = j * Sum l f + k * Sum l g.
Proof. intros H. rewrite <- !Sum_scale, <- Sum_plus. now apply Sum_ext. Qed.

Lemma Sum_zero {A} (l : list A) f : (forall x, In x l -> f x = 0) -> Sum l f = 0.
Proof. induction l as [|x l IH]; simpl; intros H; [|rewrite H, IH]; auto; ring. Qed.

Lemma Sum_app {A} (l l' : list A) f : Sum (l ++ l') f = Sum l f + Sum l' f.
Proof. induction l; simpl; lra. Qed.

Lemma Sum_map {A B} (g : A -> B) l f : Sum (map g l) f = Sum l (fun x => f (g x)).
Proof. induction l; simpl; lra. Qed.

Lemma Sum_repeat {A} (x : A) n f : Sum (repeat x n) f = INR n * f x.
Proof. induction n as [|n IH]; [|rewrite S_INR]; simpl; lra. Qed.

Lemma Sum_permute {A} (l l' : list A) f : Permutation l l' -> Sum l f = Sum l' f.
Proof. induction 1; simpl; lra. Qed.

Lemma Sum_swap {A B} (l : list A) (l' : list B) f :
  Sum l (fun x => Sum l' (f x)) = Sum l' (fun y => Sum l (fun x => f x y)).
Proof.
  induction l as [|x l IH]; simpl; [now rewrite Sum_zero | now rewrite Sum_plus, IH].
Qed.

Lemma Sum_filter {A} (p : A -> bool) l f :
  Sum (filter p l) f = Sum l (fun x => if p x then f x else 0).
Proof. induction l as [|x l IH]; simpl; [|destruct (p x); simpl]; lra. Qed.

Lemma Sum_split {A} (p : A -> bool) l f :
  Sum l f = Sum (filter p l) f + Sum (filter (fun x => negb (p x)) l) f.
Proof. induction l as [|x l IH]; simpl; [|destruct (p x); simpl]; lra. Qed.

(** Induction that may remove a whole class of elements in one step. *)
Lemma removal_ind {A} (P : list A -> Prop) :
  (forall l, (forall p x, In x l -> p x = true -> P (filter (fun y => negb (p y)) l)) -> P l) ->
  forall l, P l.
Proof.
  intros step l. induction l as [l IH] using (induction_ltof1 _ (@length A)).
  apply step. intros p x Hin Hx. apply IH. unfold ltof.
  assert (parts : (length (filter p l) + length (filter (fun y => negb (p y)) l) = length l)%nat).
  { clear. induction l as [|y l IH]; simpl; [|destruct (p y); simpl]; lia. }
  assert (removed : In x (filter p l)) by now apply filter_In.
  destruct (filter p l); [contradiction | simpl in parts; lia].
Qed.

(** * Dot products *)

Lemma in_range d i : In i (seq 0 d) <-> (i < d)%nat.
Proof. rewrite in_seq. lia. Qed.

Lemma dot_comm d x y : dot d x y = dot d y x.
Proof. apply Sum_ext. intros. ring. Qed.

Lemma dot_ext d x y y' : vec_eq d y y' -> dot d x y = dot d x y'.
Proof. intros H. apply Sum_ext. intros i Hi%in_range. now rewrite H. Qed.

Lemma dot_add d x y z : dot d (add x y) z = dot d x z + dot d y z.
Proof. unfold dot, add. rewrite <- Sum_plus. apply Sum_ext. intros. ring. Qed.

Lemma dot_scale d s x y : dot d (scale s x) y = s * dot d x y.
Proof. unfold dot, scale. rewrite <- Sum_scale. apply Sum_ext. intros. ring. Qed.

Lemma dot_zero d x : dot d zero x = 0.
Proof. apply Sum_zero. intros. unfold zero. ring. Qed.

Lemma dot_basis d i x : (i < d)%nat -> dot d (basis i) x = x i.
Proof.
  unfold dot, basis. induction d as [|d IH]; intros Hi; [lia|].
  rewrite seq_S, Sum_app. simpl. destruct (Nat.eq_dec d i) as [->|Hd].
  - rewrite Sum_zero; [ring|]. intros k Hk%in_range. destruct (Nat.eq_dec k i); [lia | ring].
  - rewrite IH by lia. ring.
Qed.

Lemma dot_Sum {A} d x (l : list A) f :
  dot d x (fun i => Sum l (fun k => f k i)) = Sum l (fun k => dot d x (f k)).
Proof. unfold dot. rewrite Sum_swap. apply Sum_ext. intros. now rewrite Sum_scale. Qed.

(** * The tests decide what they should *)

Lemma eqb_spec x y : reflect (x = y) (eqb x y).
Proof. unfold eqb. destruct (Req_EM_T x y); now constructor. Qed.

Lemma vec_eqb_true d x y : vec_eqb d x y = true <-> vec_eq d x y.
Proof.
  unfold vec_eqb, vec_eq. rewrite forallb_forall.
  split; intros H i Hi%in_range; apply (reflect_iff _ _ (eqb_spec _ _)); auto.
Qed.

Lemma same_scoresb_true d g h : same_scoresb d g h = true <-> same_scores d g h.
Proof.
  unfold same_scoresb, same_scores. rewrite andb_true_iff, forallb_forall, vec_eqb_true.
  split; intros [HW Hu]; split; auto; intros i Hi%in_range; apply vec_eqb_true; auto.
Qed.

Lemma same_scoresb_spec d g h : reflect (same_scores d g h) (same_scoresb d g h).
Proof. apply iff_reflect. symmetry. apply same_scoresb_true. Qed.

Lemma same_scores_refl d h : same_scores d h h.
Proof. now split. Qed.

Lemma same_scores_sym d g h : same_scores d g h -> same_scores d h g.
Proof. intros [HW Hu]. split; repeat intro; symmetry; [apply HW | apply Hu]; auto. Qed.

Lemma same_scores_trans d f g h : same_scores d f g -> same_scores d g h -> same_scores d f h.
Proof.
  intros [HW Hu] [HW' Hu']. split.
  - intros i Hi j Hj. rewrite (HW i Hi j Hj). now apply HW'.
  - intros i Hi. rewrite Hu; auto.
Qed.
