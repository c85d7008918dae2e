"""Linear graph convolution."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from kinrec.learn.sparse import SparseGraph
from kinrec.learn.tables import new_table


class LinearConvolution(nn.Module):
    """Eᵏ⁺¹ = S·Eᵏ·Wᵏ for k < `layers`, where E⁰ is a table of (nodes, dim), S is symmetric and W optional.

    The output is the mean of E⁰ … Eᴷ, or their concatenation, (nodes, (K + 1)·dim).
    """

    def __init__(
        self,
        graph: SparseGraph,
        start: Tensor,
        layers: int,
        transform: bool,
        combine: Literal["mean", "concat"],
    ) -> None:
        super().__init__()
        self.graph, self.layers, self.combine = graph, layers, combine
        self.table = nn.Parameter(start)
        self.transforms = nn.ParameterList(
            torch.eye(start.shape[1]) for _ in range(layers if transform else 0)
        )

    def forward(self) -> Tensor:
        if self.combine == "mean" and self.layers and not self.transforms:
            return _MeanOfPowers.apply(self.graph, self.table, self.layers)
        outputs: list[Tensor] = [self.table]
        for layer in range(self.layers):
            spread = self.graph @ outputs[-1]
            outputs.append(spread @ self.transforms[layer] if self.transforms else spread)
        if self.combine == "concat":
            return torch.cat(outputs, dim=1)
        return sum(outputs[1:], self.table) / len(outputs)


class _MeanOfPowers(torch.autograd.Function):
    """(E + S·(E + S·(E + …))) / (K + 1), which holds two tables at any depth and is its own transpose."""

    @staticmethod
    def forward(ctx: Any, graph: SparseGraph, table: Tensor, layers: int) -> Tensor:
        ctx.graph, ctx.layers = graph, layers
        total = table
        for _ in range(layers):
            total = graph.multiply(graph.weights, total, onto=new_table(table).copy_(table))
        return total.div_(layers + 1)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, _MeanOfPowers.apply(ctx.graph, gradients[0], ctx.layers), None
