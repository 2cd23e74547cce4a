"""The three kinds of model. Constructors validate, so a model that exists is well formed."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from exactattn import limits
from exactattn.errors import InputError, counted, listed
from exactattn.keywords import keyword
from exactattn.models.attention import Formula
from exactattn.models.evaluate import Evaluable
from exactattn.models.forms import Pairing
from exactattn.models.masks import MaskKind
from exactattn.models.norms import Norm, NormKind
from exactattn.models.origins import Context, ModuleTest, Origin
from exactattn.models.score import Score
from exactattn.models.score_keys import expect, norm_of, score_of
from exactattn.numbers.matrices import Array, Matrix, to_array
from exactattn.numbers.scalars import Scale


def _value(v: Any, V: Any, O: Any) -> Matrix:
    if (v is None) == (V is None) or (V is None) != (O is None):
        raise InputError("v: give either v, or both V and O")
    if isinstance(v, Matrix):
        return v
    if v is not None:
        v = to_array(v, "v", (1, 2))
        return Matrix((v.reshape(len(v), -1),))
    V, O = to_array(V, "V", (2,)), to_array(O, "O", (2,))
    expect("O", O.shape, (len(O), len(V)), "to match the rows of V")
    return Matrix((V.T, O.T))


def _freeze(instance: object, **fields: object) -> None:
    for name, value in fields.items():
        object.__setattr__(instance, name, value)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Head(Evaluable):
    """f(X) = Σᵢ softmaxᵢ(scale · xᵢᵀ(W x_N + u)) · xᵢᵀv.

    Give W or its factors (W = KᵀQ), and v or its factors (v = VᵀOᵀ). Entries may be integers,
    fractions, text such as "2/3", or floats, which mean their exact binary values. The keywords from
    `key_bias` on are for the layers of real models; see docs/files.md.

    >>> Head(K=[[1, 2]], Q=[["1/2", 0]], v=[1, 0]).W[1, 0]
    Fraction(1, 1)
    >>> float(Head([[0]], [1])([[1], [2]]))
    1.5
    """

    score: Score
    value: Matrix
    origins: Mapping[str, Origin]  # of W, u and v, if they were read from stored tensors

    def __init__(
        self,
        W: Any = None,
        v: Any = None,
        *,
        K: Any = None,
        Q: Any = None,
        V: Any = None,
        O: Any = None,
        u: Any = None,
        scale: Any = 1,
        key_bias: Any = None,
        query_bias: Any = None,
        frequencies: Any = None,
        pairing: Pairing | None = None,
        amplitude: Any = None,
        qk_eps: Any = None,
        key_gain: Any = None,
        query_gain: Any = None,
        cap: Any = None,
        offset_bias: Any = None,
        mask: MaskKind | None = None,
        window: int | None = None,
    ) -> None:
        product = {"W": W, "K": K, "Q": Q, "u": u, "key_bias": key_bias, "query_bias": query_bias}
        rotation = {"frequencies": frequencies, "pairing": pairing, "amplitude": amplitude}
        norm = {"qk_eps": qk_eps, "key_gain": key_gain, "query_gain": query_gain}
        after = {"scale": scale, "cap": cap, "offset_bias": offset_bias, "mask": mask, "window": window}
        self._hold(score_of(**product, **rotation, **norm, **after), _value(v, V, O))

    def _hold(self, score: Score, value: Matrix) -> None:
        expect("v", value.shape[:1], (score.dim,), "to match W")
        _freeze(self, score=score, value=value, origins={})

    @classmethod
    def of(cls, score: Score, v: Any) -> "Head":
        """The head with this whole score."""
        head = cls.__new__(cls)
        head._hold(score, _value(v, None, None))
        return head

    @property
    def dim(self) -> int:
        return self.score.dim

    @property
    def W(self) -> Array:
        return self.score.W.array()

    @property
    def v(self) -> Array:
        """A vector for one output, and d×m for m outputs."""
        return self.value.array()[:, 0] if self.value.shape[1] == 1 else self.value.array()

    @property
    def u(self) -> Array:
        return self.score.u

    @property
    def scale(self) -> Scale:
        return self.score.scale

    @property
    def formula(self) -> Formula:
        return Formula([(self.score, self.value)], np.zeros(self.value.shape[1]))

    def with_value(self, v: Any) -> "Head":
        return Head.of(self.score, v)

    def __repr__(self) -> str:
        return f"<Head of width {self.dim}>"


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Model(Evaluable):
    """A sum of heads plus a constant c. With `norm` and `eps`, the tokens are normalised first."""

    heads: tuple[Head, ...]
    c: Array
    norm: Norm | None
    origins: Mapping[str, Origin]  # of c, if it was read from stored tensors
    trial: ModuleTest | None  # if it was read from a live module
    context: Context | None  # if it was read from a checkpoint

    def __init__(
        self,
        heads: Iterable[Head],
        c: Any = 0,
        *,
        norm: NormKind | None = None,
        eps: Any = None,
        gain: Any = None,
        shift: Any = None,
    ) -> None:
        heads = tuple(heads)
        if not 1 <= len(heads) <= limits.HEADS or not all(isinstance(head, Head) for head in heads):
            raise InputError(f"heads: give a list of 1 to {limits.HEADS:,} heads")
        shape = heads[0].value.shape
        for index, head in enumerate(heads):
            expect(f"heads[{index}].v", head.value.shape, shape, "like the first head")
            if head.score.mask.kind != heads[0].score.mask.kind:
                raise InputError(f"heads[{index}].mask: differs from the first head's; give all heads one")
        c = to_array(c, "c", (0, 1))
        c = np.broadcast_to(c, shape[1:]) if c.ndim == 0 else c
        expect("c", c.shape, shape[1:], "to match the outputs of v")
        in_front = norm_of(shape[0], norm=norm, eps=eps, gain=gain, shift=shift)
        _freeze(self, heads=heads, c=c, norm=in_front, origins={}, trial=None, context=None)

    @property
    def dim(self) -> int:
        return self.heads[0].dim

    @property
    def formula(self) -> Formula:
        return Formula([(head.score, head.value) for head in self.heads], self.c, norm=self.norm)

    @property
    def outputs(self) -> int:
        return len(self.c)

    @property
    def biased(self) -> bool:
        return bool(self.c.any() or any(head.u.any() for head in self.heads))

    def output(self, index: int) -> "Model":
        """The model that computes one output coordinate of this one."""
        if not 0 <= index < self.outputs:
            raise InputError(f"{keyword('output', index)} is out of range; use 0 to {self.outputs - 1}")

        def column(origins: Mapping[str, Origin]) -> dict[str, Origin]:
            return {name: x.column(index) if name in ("v", "c") else x for name, x in origins.items()}

        heads = [with_origins(h.with_value(h.value.column(index)), column(h.origins)) for h in self.heads]
        return _read_like(self, Model(heads, self.c[[index]]), column(self.origins))

    def __repr__(self) -> str:
        return f"<Model of width {self.dim} with {counted(len(self.heads), 'head')}>"


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Transformer(Evaluable):
    """f(X) = wᵀReLU(Aᵀz), where z is the attention-weighted mean of the tokens."""

    attention: Head  # its value matrix is A, so it computes Aᵀz
    w: Array

    def __init__(
        self, W: Any = None, A: Any = None, w: Any = None, *, K: Any = None, Q: Any = None, scale: Any = 1
    ) -> None:
        score, A, w = score_of(W=W, K=K, Q=Q, scale=scale), to_array(A, "A", (2,)), to_array(w, "w", (1,))
        expect("A", A.shape, (score.dim, len(w)), "to match W and w")
        _freeze(self, attention=Head.of(score, A), w=w)

    @property
    def formula(self) -> Formula:
        return Formula(self.attention.formula.heads, np.zeros(1), self.w)

    @property
    def dim(self) -> int:
        return self.attention.dim

    @property
    def heads(self) -> tuple[Head, ...]:
        return (self.attention,)

    @property
    def outputs(self) -> int:
        return 1

    @property
    def W(self) -> Array:
        return self.attention.W

    @property
    def A(self) -> Array:
        return self.attention.value.array()

    def __repr__(self) -> str:
        return f"<Transformer of width {self.dim} with {counted(len(self.w), 'unit')}>"


AnyModel = Model | Transformer
_Part = TypeVar("_Part", Head, Model)


def with_origins(part: _Part, origins: Mapping[str, Origin]) -> _Part:
    """The same head or model, knowing which stored tensors its parameters were computed from."""
    part = copy.copy(part)
    _freeze(part, origins=origins)
    return part


def with_source(model: Model, *, trial: ModuleTest | None = None, context: Context | None = None) -> Model:
    """The same model, knowing about the module or the checkpoint that it was read from."""
    model = copy.copy(model)
    _freeze(model, trial=trial, context=context)
    return model


def with_norm(model: Model, norm: Norm | None) -> Model:
    """The same heads behind another norm, or behind none."""
    model = copy.copy(model)
    _freeze(model, norm=norm)
    return model


def require_plain(model: AnyModel, needing: str) -> None:
    """`needing` names what can be done only with plain heads, as the subject of a sentence."""
    if features := model.formula.features:
        raise InputError(
            f"{needing} needs plain heads, with scores xᵀ(Wb + u), and this model has {listed(features)}; "
            "to compare it with another, use `equiv`"
        )


def _read_like(whole: Model, part: Model, origins: Mapping[str, Origin]) -> Model:
    part = with_norm(part, whole.norm)
    return with_source(with_origins(part, origins), trial=whole.trial, context=whole.context)


def with_heads(model: Model, heads: Iterable[Head]) -> Model:
    """Other heads beside this model's norm and c, which keeps its origin."""
    return _read_like(model, Model(heads, model.c), model.origins)
