"""Work on tensors as large as an embedding table, where a CPU's time goes to memory, not arithmetic."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

_CACHE_LINE = 64
_CELLS_A_CHUNK = 2**20
_CELLS_A_GPU_CHUNK = 2**27


def new_table(like: Tensor, rows: int | None = None) -> Tensor:
    """Return an empty tensor as wide as `like`. On a CPU it comes from NumPy, which asks for huge pages.

    PyTorch's own is faulted in by small pages, which takes several times as long as filling it.
    """
    shape = (len(like) if rows is None else rows, like.shape[1])
    size = math.prod(shape) * like.element_size()
    if not like.is_cpu or size <= _CELLS_A_CHUNK:
        return like.new_empty(shape)
    memory = np.empty(size + _CACHE_LINE, dtype=np.uint8)
    aligned = memory[-memory.ctypes.data % _CACHE_LINE :][:size]
    return torch.from_numpy(aligned.view(like.detach().numpy().dtype).reshape(shape))


def chunks(rows: int, cells_a_row: int, device: torch.device) -> Iterator[slice]:
    """Cut rows into runs whose temporaries stay in a CPU's cache, or are enough to fill a GPU."""
    cells = _CELLS_A_CHUNK if device.type == "cpu" else _CELLS_A_GPU_CHUNK
    size = max(1, cells // max(1, cells_a_row))
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def with_gradient(table: Tensor, loss: Tensor, gradient: Tensor) -> Tensor:
    """Return `loss`, telling autograd its `gradient` by `table`. The backward pass uses that tensor up."""
    return _KnownGradient.apply(table, loss, gradient)


class _KnownGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, loss: Tensor, gradient: Tensor) -> Tensor:
        ctx.save_for_backward(gradient)
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.saved_tensors[0].mul_(gradients[0]), None, None


def weighted_squares(table: Tensor, weights: Tensor) -> Tensor:
    """Return Σ w·‖row‖² / 2."""
    return _WeightedSquares.apply(table, weights)


class _WeightedSquares(torch.autograd.Function):
    """Makes one pass over the table in each direction where autograd makes several."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, weights: Tensor) -> Tensor:
        ctx.save_for_backward(table, weights)
        return weights @ torch.linalg.vector_norm(table, dim=1).square() / 2

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        table, weights = ctx.saved_tensors
        return torch.mul(table, (gradients[0] * weights)[:, None], out=new_table(table)), None
