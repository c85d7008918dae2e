"""All that is trained: each domain's own tables, and the networks on the shared graph."""

import torch
from torch import Tensor, nn

from kinrec.learn.tables import weighted_squares
from kinrec.models.herograph.network import SampledNetwork
from kinrec.models.herograph.pairs import Pairs
from kinrec.models.sgcf.network import LinearConvolution


class JointVectors(nn.Module):
    """Vectors whose inner products are E_u·E_i + G_u·G_i + L_u·L_i + b_i.

    E is `local`, a row for each pair and then each item. G comes from `sampled` and L from `plain`, each
    a row for each user and then each item; either may be absent. The bias b is fixed.
    """

    def __init__(
        self,
        pairs: Pairs,
        local: Tensor,
        sampled: SampledNetwork | None,
        plain: LinearConvolution | None,
        bias: Tensor,
        n_users: int,
    ) -> None:
        super().__init__()
        self.local, self.sampled, self.plain = nn.Parameter(local), sampled, plain
        self.n_nodes = n_users + len(bias)
        self.nodes = nn.Buffer(
            torch.cat([torch.from_numpy(pairs.users), torch.arange(n_users, self.n_nodes)])
        )
        """For each row of `local`, its node in the shared graph."""
        self.bias = nn.Buffer(torch.cat([torch.ones(len(pairs)), bias])[:, None])

    def forward(self, shares: Tensor, l2: float, plain_l2: float) -> tuple[Tensor, Tensor]:
        """Return a vector for each row of `local`, and the penalty, in which a row counts by its share."""
        node_shares = shares.new_zeros(self.n_nodes).index_add_(0, self.nodes, shares)
        shared, penalty = [], l2 * weighted_squares(self.local, shares)
        if self.sampled is not None:
            shared.append(self.sampled())
            penalty += l2 * weighted_squares(self.sampled.table, node_shares)
        if self.plain is not None:
            shared.append(self.plain())
            penalty += plain_l2 * weighted_squares(self.plain.table, node_shares)
        parts = [self.local, self.bias, *(part.index_select(0, self.nodes) for part in shared)]
        return torch.cat(parts, dim=1), penalty

    @torch.no_grad()
    def shared(self, draws: int) -> Tensor:
        """Return [G; L] for each node, where G is the mean over several draws of neighbours."""
        parts = []
        if self.sampled is not None:
            parts.append(torch.stack([self.sampled() for _ in range(draws)]).mean(dim=0))
        if self.plain is not None:
            parts.append(self.plain())
        return torch.cat(parts, dim=1)
