"""The self-attentive graph convolution."""

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import elu, leaky_relu

from kinrec.learn.sparse import SparseGraph

_SLOPE = 0.2


def xavier(rows: int, columns: int) -> Tensor:
    return (
        nn.init.xavier_uniform_(torch.empty(rows, columns)) if rows * columns else torch.empty(rows, columns)
    )


class AttentionLayer(nn.Module):
    """e_u ← ELU(α_uu·W₁e_u + Σᵢ α_ui·(W₁eᵢ + W₂(eᵢ ⊙ e_u))), from (nodes, dim) to (nodes, dim).

    α_u· is the softmax of LeakyReLU(a·[W₃e_u ‖ W₃e_j]) over u's neighbours and u itself.

    With g = Σᵢ α_ui·eᵢ that is ELU(W₁(α_uu·e_u + g) + W₂(g ⊙ e_u)), and a logit is LeakyReLU(s_u + t_j)
    for two numbers a node. So an edge carries one number, never a vector.
    """

    def __init__(self, dim: int, identity: bool = False) -> None:
        super().__init__()
        self.w1 = nn.Parameter(torch.eye(dim) if identity else xavier(dim, dim))
        self.w2 = nn.Parameter(torch.zeros(dim, dim) if identity else xavier(dim, dim))
        self.w3 = nn.Parameter(xavier(dim, dim))
        self.a = nn.Parameter(xavier(2, dim))

    def forward(self, graph: SparseGraph, nodes: Tensor) -> Tensor:
        s, t = self.a @ self.w3 @ nodes.T
        own, edges = _attention(graph, s, t)
        total = own + torch.segment_reduce(edges, "sum", offsets=graph.starts)
        gathered = graph.product(edges, nodes) / total[:, None]
        mixed = gathered.addcmul((own / total)[:, None], nodes)
        return elu((mixed @ self.w1.T).addmm_(gathered * nodes, self.w2.T))


def _attention(graph: SparseGraph, s: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
    """Return the softmax's numerators for each node itself and each edge. A node's largest is one."""
    own = leaky_relu(s + t, _SLOPE)
    edges = leaky_relu(s.index_select(0, graph.rows).add_(t.index_select(0, graph.columns)), _SLOPE)
    peaks = torch.segment_reduce(edges.detach(), "max", offsets=graph.starts).maximum(own.detach())
    return (own - peaks).exp(), edges.sub_(peaks.index_select(0, graph.rows)).exp_()


class Network(nn.Module):
    """Joins each node's own vector to the mean of its groups', convolves, and averages the layers."""

    def __init__(
        self,
        adjacency: csr_array,
        own: Tensor,
        members: Tensor,
        *,
        dim: int,
        layers: int,
        dropout: float,
        pool_input: bool,
        identity: bool,
    ) -> None:
        """`own` is (nodes, at most dim); `members` is (nodes, groups), true where the node belongs."""
        super().__init__()
        self.graph = SparseGraph(adjacency, own.device)
        # A node in no group gets the zero vector.
        self.means = (members / members.sum(dim=1, keepdim=True).clamp(min=1)).to(own.device)
        self.own = nn.Parameter(own)
        self.groups = nn.Parameter(xavier(members.shape[1], dim - own.shape[1]))
        self.layers = nn.ModuleList(AttentionLayer(dim, identity) for _ in range(layers))
        self.dropout, self.pool_input = nn.Dropout(dropout), pool_input
        self.to(own.device)

    def forward(self) -> Tensor:
        """Return e*, (nodes, dim)."""
        outputs = [torch.cat([self.own, self.means @ self.groups], dim=1)]
        for layer in self.layers:
            outputs.append(layer(self.graph, self.dropout(outputs[-1])))
        first, *others = outputs if self.pool_input else outputs[1:]
        return sum(others, first) / (1 + len(others))
