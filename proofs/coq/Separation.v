(** One pair (a, b) tells finitely many score functions from a given one.

    The bad pairs lie on finitely many hypersurfaces.  To avoid them without
    measure or dimension, move along a line: an affine function that is not
    zero on the whole line is non-zero from some point on. *)

From Coq Require Import Classical_Prop.
From ExactAttn Require Export Probes.

Definition eventually (P : R -> Prop) : Prop := exists T, forall s, T < s -> P s.

Lemma eventually_and P Q : eventually P -> eventually Q -> eventually (fun s => P s /\ Q s).
Proof.
  intros [T HP] [T' HQ]. exists (Rmax T T'). intros s [? ?]%Rmax_Rlt. auto.
Qed.

Lemma eventually_imp (P Q : R -> Prop) : eventually P -> (forall s, P s -> Q s) -> eventually Q.
Proof. intros [T H] HPQ. exists T. auto. Qed.

(** [x] at s = 0 and [y] at s = 1. *)
Definition line (x y : vec) (s : R) : vec := add (scale (1 - s) x) (scale s y).

(** True of one point of a line, then true of all points far along it. *)
Definition generic (P : vec -> Prop) : Prop :=
  forall x y, P x \/ P y -> eventually (fun s => P (line x y s)).

Definition affine (F : vec -> R) : Prop := forall x y s, F (line x y s) = (1 - s) * F x + s * F y.

Lemma affine_generic F G : affine F -> affine G -> generic (fun x => F x <> G x).
Proof.
  intros HF HG x y H. set (p := F x - G x). set (q := F y - G y).
  exists (p / (p - q)). intros s Hs. rewrite HF, HG. intros E.
  assert (root : p = s * (p - q)) by (unfold p, q; lra).
  destruct (Req_dec p q) as [flat|steep].
  - assert (p = 0) by nra. unfold p, q in *. lra.
  - rewrite root in Hs at 1. replace (s * (p - q) / (p - q)) with s in Hs by (field; lra). lra.
Qed.

Lemma exists_generic {A} (P : A -> vec -> Prop) :
  (forall k, generic (P k)) -> generic (fun x => exists k, P k x).
Proof.
  intros H x y [[k Hk]|[k Hk]]; apply (eventually_imp (fun s => P k (line x y s))); eauto;
    apply H; auto.
Qed.

(** Generic conditions that can each be met can all be met at once. *)
Lemma common_point {A} (P : A -> vec -> Prop) l : (forall k, generic (P k)) ->
  exists x, forall k, In k l -> (exists y, P k y) -> P k x.
Proof.
  intros HP. induction l as [|k0 l [x Hx]]; [now exists zero|].
  destruct (classic (exists y, P k0 y)) as [[y Hy]|never].
  - assert (far : eventually (fun s => forall k, In k l -> P k x -> P k (line x y s))).
    { clear Hx. induction l as [|k l IH]; [now exists 0|].
      destruct (classic (P k x)) as [Hk|Hk].
      - apply (eventually_imp _ _ (eventually_and _ _ IH (HP k x y (or_introl Hk)))).
        intros s [? ?] k' [<-|?]; auto.
      - apply (eventually_imp _ _ IH). intros s ? k' [<-|?]; [tauto | auto]. }
    destruct (eventually_and _ _ far (HP k0 x y (or_intror Hy))) as [T HT].
    destruct (HT (T + 1)) as [old new]; [lra|].
    exists (line x y (T + 1)). intros k [<-|Hk]; auto.
  - exists x. intros k [<-|Hk]; [tauto | auto].
Qed.

Lemma dot_affine d z : affine (fun x => dot d x z).
Proof. intros x y s. unfold line. now rewrite dot_add, !dot_scale. Qed.

Lemma score_affine d h a : affine (score d h a).
Proof.
  intros x y s. apply Sum_linear. intros i _.
  rewrite !(dot_comm d (W h i)), dot_affine. ring.
Qed.

(** First b, so that each W b + u differs from that of [g]; then a. *)
Lemma separating_pair d hs g z : nonzero d z ->
  exists a b, dot d a z <> 0 /\
              forall h, In h hs -> score d g a b = score d h a b -> same_scores d g h.
Proof.
  intros (i & Hi & Hz).
  destruct (common_point (fun h b => exists a, score d g a b <> score d h a b) hs) as [b Hb].
  { intros h. apply exists_generic. intros a. apply affine_generic; apply score_affine. }
  set (wanted o a := match o with
                     | Some h => score d g a b <> score d h a b
                     | None => dot d a z <> 0
                     end).
  destruct (common_point wanted (None :: map Some hs)) as [a Ha].
  { intros [h|]; apply affine_generic; try apply dot_affine. intros x y s. ring. }
  exists a, b. split.
  - apply (Ha None); [now left|]. exists (basis i). simpl. now rewrite dot_basis.
  - intros h Hh E. apply same_scores_iff. intros x q. apply NNPP. intros differ.
    apply (Ha (Some h)); [right; now apply in_map | | exact E]. apply Hb; eauto.
Qed.
