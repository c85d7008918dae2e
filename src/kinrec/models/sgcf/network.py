"""Linear graph convolution."""

from typing import Literal

import torch
from torch import Tensor, nn

from kinrec.learn.sparse import SparseGraph


class LinearConvolution(nn.Module):
    """Eᵏ⁺¹ = S·Eᵏ·Wᵏ for k < `layers`, where E⁰ is a table of (nodes, dim) and W is optional.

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
        outputs: list[Tensor] = [self.table]
        for layer in range(self.layers):
            spread = self.graph @ outputs[-1]
            outputs.append(spread @ self.transforms[layer] if self.transforms else spread)
        if self.combine == "concat":
            return torch.cat(outputs, dim=1)
        total = outputs[0].clone()
        for output in outputs[1:]:
            total += output
        return total.div_(len(outputs))
