"""Sparse products with gradients, none of which makes an (edges, dim) tensor."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from kinrec.learn.tables import chunks, new_table


class SparseGraph:
    """A fixed CSR matrix on a device. Edges are numbered in CSR order."""

    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        self.shape: tuple[int, int] = matrix.shape
        self.device = device
        self.starts = torch.tensor(matrix.indptr, dtype=torch.int32, device=device)
        self.columns = torch.tensor(matrix.indices, dtype=torch.int32, device=device)
        self.weights = torch.tensor(matrix.data, dtype=torch.float32, device=device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.product(self.weights, dense)

    def product(self, weights: Tensor, dense: Tensor) -> Tensor:
        """Return A·dense, (rows, dim), where A has `weights` on the edges."""
        return _Product.apply(self, weights, dense)

    def edge_dots(self, left: Tensor, right: Tensor) -> Tensor:
        """Return left[row]·right[column] for each edge."""
        return _EdgeDots.apply(self, left, right)

    @cached_property
    def rows(self) -> Tensor:
        """Each edge's row."""
        return torch.repeat_interleave(self.starts.diff())

    def edges_of(self, rows: slice) -> tuple[slice, Tensor]:
        """Return the edges of a run of rows, and each one's place in that run."""
        edges = slice(int(self.starts[rows.start]), int(self.starts[rows.stop]))
        return edges, self.rows[edges] - rows.start

    def multiply(self, weights: Tensor, dense: Tensor, onto: Tensor | None = None) -> Tensor:
        """`product` without gradients. It is added in place to `onto`, if that is given."""
        return _sum_rows(self.starts, self.columns, weights, dense, onto)

    def multiply_transposed(self, weights: Tensor, dense: Tensor, onto: Tensor | None = None) -> Tensor:
        """The same for Aᵀ·dense."""
        starts, columns, order, own_weights = self._transposed
        weights = own_weights if weights is self.weights else weights.index_select(0, order)
        return _sum_rows(starts, columns, weights, dense, onto)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """`edge_dots` without gradients."""
        return torch.sparse.sampled_addmm(self._pattern, left.detach(), right.detach().T, beta=0).values()

    @cached_property
    def _transposed(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        edges = np.arange(len(self.columns), dtype=np.int32)
        flipped = csr_array(
            (edges, self.columns.cpu().numpy(), self.starts.cpu().numpy()), self.shape
        ).tocsc()
        starts, columns, order = (
            torch.tensor(array, dtype=torch.int32, device=self.device)
            for array in (flipped.indptr, flipped.indices, flipped.data)
        )
        return starts, columns, order, self.weights.index_select(0, order)

    @cached_property
    def _pattern(self) -> Tensor:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(
                self.starts, self.columns, self.weights, self.shape, check_invariants=False
            )


def _sum_rows(starts: Tensor, columns: Tensor, weights: Tensor, dense: Tensor, onto: Tensor | None) -> Tensor:
    weights, dense = weights.detach(), dense.detach().contiguous()
    sums = new_table(dense, len(starts) - 1) if onto is None else onto
    keep = Tensor.copy_ if onto is None else Tensor.add_
    for rows in chunks(len(sums), dense.shape[1], dense.device):
        bounds = starts[rows.start : rows.stop + 1]
        edges = slice(int(bounds[0]), int(bounds[-1]))
        # embedding_bag is a CSR product by another name, and twice as fast as torch.sparse on a CPU.
        part = embedding_bag(
            columns[edges],
            dense,
            bounds - edges.start,
            mode="sum",
            per_sample_weights=weights[edges],
            include_last_offset=True,
        )
        keep(sums[rows], part)
    return sums


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, weights: Tensor, dense: Tensor) -> Tensor:
        ctx.graph, ctx.weights = graph, weights
        ctx.save_for_backward(dense if weights.requires_grad else None)
        return graph.multiply(weights, dense)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gradient = gradients[0].contiguous()
        _, for_weights, for_dense = ctx.needs_input_grad
        return (
            None,
            ctx.graph.dots(gradient, *ctx.saved_tensors) if for_weights else None,
            ctx.graph.multiply_transposed(ctx.weights, gradient) if for_dense else None,
        )


class _EdgeDots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, left: Tensor, right: Tensor) -> Tensor:
        ctx.graph = graph
        ctx.save_for_backward(left, right)
        return graph.dots(left, right)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        weights = gradients[0].contiguous()
        return None, ctx.graph.multiply(weights, right), ctx.graph.multiply_transposed(weights, left)
