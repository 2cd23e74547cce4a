"""Any torch module as a batched function of NumPy arrays."""

import sys
from typing import Any

from exactattn.networks.modes import evaluating
from exactattn.networks.modules import float_tensors
from exactattn.numbers.matrices import Floats
from exactattn.targets.functions import Function


def module_function(module: Any) -> Function:
    """X ↦ the module's output, in evaluation mode and without gradients.

    The module gets B×N×d in its own dtype, and returns B×N×m, B×m or B, alone or first in a tuple.
    """
    torch = sys.modules["torch"]
    like = next(iter(float_tensors(module)), torch.zeros(0, dtype=torch.float64))

    def call(X: Floats) -> Any:
        x = torch.from_numpy(X).to(like)
        with evaluating(module):
            if isinstance(module, torch.nn.MultiheadAttention):
                x = x if module.batch_first else x.transpose(0, 1)
                y = module(x, x, x, need_weights=False)[0]
                y = y if module.batch_first else y.transpose(0, 1)
            else:
                y = module(x)
        y = y[0] if isinstance(y, tuple | list) else y
        return y if not torch.is_tensor(y) or y.ndim == 3 else y.reshape(len(X), -1)

    vars(call)["takes"] = "tensor; wrap a module that needs another shape, or positions or a mask"
    call.__name__ = type(module).__name__
    return call
