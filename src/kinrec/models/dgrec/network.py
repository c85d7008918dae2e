"""DGRec's network, as it is trained. `scorer.py` runs the same formulas in NumPy."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding, linear, relu

from kinrec.data.sessions import Sessions
from kinrec.learn.share import split
from kinrec.learn.sparse import SparseGraph
from kinrec.models.dgrec.batches import Batch
from kinrec.models.dgrec.context import N_HABITS
from kinrec.models.dgrec.steps import Steps
from kinrec.scoring.scorer import NO_USER

if TYPE_CHECKING:
    from kinrec.models.dgrec.model import DGRec

_SPREAD = 0.05
_HEAD_START = 0.7
_REPEAT_SCALE = 4.0


class Network(nn.Module):
    def __init__(self, settings: "DGRec", sessions: Sessions, n_users: int, n_items: int) -> None:
        super().__init__()
        self.settings, self.sessions = settings, sessions
        dim = settings.dim
        self.items = nn.Parameter(torch.randn(n_items, dim) * _SPREAD)
        # Someone who is never trained on then counts for nothing, as a visitor does.
        self.users = nn.Parameter(torch.zeros(n_users, dim))
        # Starting from the counts saves the steps that a sampled softmax would spend on finding them.
        counts = torch.tensor(np.bincount(sessions.items, minlength=n_items) + 1, dtype=torch.float32)
        bias = _HEAD_START * (counts / counts.mean()).log() * settings.item_bias
        self.item_bias = nn.Parameter(bias, requires_grad=settings.item_bias)
        self.habit_weights = nn.Parameter(torch.full((N_HABITS,), _HEAD_START * bool(settings.history)))
        self.repeat = nn.Parameter(torch.zeros(1), requires_grad=settings.repeat_bias)
        self.lstm = nn.LSTMCell(dim, dim)
        self.interest = nn.Linear(dim * max(settings.short_term + settings.long_term, 1), dim, bias=False)
        self.layers = nn.ModuleList(nn.Linear(dim, dim, bias=False) for _ in settings.widths)
        parts = settings.own_session + bool(settings.widths) + settings.own_embedding
        self.output = nn.Linear(dim * parts, dim, bias=False)
        # Small embeddings shed their random start quickly. Large weights next to them keep the signal whole.
        nn.init.normal_(self.lstm.weight_ih, std=0.5 / _SPREAD / dim**0.5)
        nn.init.normal_(self.output.weight, std=0.2 / _SPREAD / (dim * parts) ** 0.5)
        for layer in self.interest, *self.layers:
            nn.init.kaiming_normal_(layer.weight)

    def loss(self, batch: Batch) -> Tensor:
        share, examples = split().batch, len(batch.targets)
        targets = self._tensor(batch.targets[share.of(examples)])
        return cross_entropy(self.logits(batch), targets, reduction="sum") / (examples / share.workers)

    def logits(self, batch: Batch) -> Tensor:
        """Return (examples, candidates): W₂·[hₙ; hᴸ; own embedding] · z, plus the biases and the habits.

        One of several workers returns only its share of the examples.
        """
        settings = self.settings
        piece = np.repeat(np.arange(len(batch.users)), batch.lengths)
        friends, nodes = _distinct([hop.sessions for hop in batch.hops])
        friend_items, friend_lengths = self.sessions.last_items(
            friends, settings.window * settings.short_term
        )

        # A gather's gradient is as large as its table, so each table is read once.
        read = np.concatenate([batch.items, friend_items])
        steps = Steps.of(np.concatenate([batch.lengths, friend_lengths]))
        inputs, outputs = self._rows(self.items, read[steps.events], batch.candidates)
        people = self._tensor(np.concatenate([batch.users.clip(0), self.sessions.users[friends]]))
        own, long_term = embedding(people, self.users, sparse=True).split([len(batch.users), len(friends)])

        last_events = len(piece) - 1 + friend_lengths.cumsum()
        states = self._states(self._dropout(inputs), steps.sizes)
        visit, short_term = self._rows(states, steps.places[: len(piece)], steps.places[last_events])

        parts = [visit] * settings.own_session
        if batch.hops:
            known = [short_term] * settings.short_term + [long_term] * settings.long_term
            interests = relu(self.interest(torch.cat(known, dim=1)))
            edges = [batch.hops[0].edges()[piece], *(hop.edges() for hop in batch.hops[1:])]
            graphs = [SparseGraph(matrix, visit.device) for matrix in edges]
            parts.append(self._influence([visit, *self._rows(interests, *nodes)], graphs))
        if settings.own_embedding:
            parts.append(*self._rows(own * self._tensor(batch.users != NO_USER)[:, None], piece))
        kept = split().batch.of(len(piece))
        mixed = self.output(self._dropout(torch.cat(parts, dim=1))[kept])
        logits = torch.addmm(self._offsets(batch, piece[kept]), mixed, outputs.T)
        if not settings.repeat_bias:
            return logits
        examples, columns = batch.repeats
        pairs = slice(*examples.searchsorted([kept.start, kept.stop]))
        cells = self._tensor(examples[pairs] - kept.start), self._tensor(columns[pairs])
        return logits.index_put_(cells, self.repeat_bias, accumulate=True)

    @property
    def repeat_bias(self) -> Tensor:
        """What an item gains by being in the visit. Scaled, or weight decay would hold it near zero."""
        return _REPEAT_SCALE * self.repeat

    def arrays(self) -> dict[str, np.ndarray]:
        tensors = self.state_dict() | {"repeat": self.repeat_bias.detach()}
        return {name: values.cpu().numpy() for name, values in tensors.items()}

    def _states(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        """Run the LSTM over inputs laid out as `Steps`. On a CPU this beats nn.LSTM on packed sequences."""
        lstm = self.lstm
        states: list[Tensor] = []
        cell = inputs.new_zeros(sizes[0], lstm.hidden_size)
        for gates in linear(inputs, lstm.weight_ih, lstm.bias_ih + lstm.bias_hh).split(sizes):
            if states:
                gates = torch.addmm(gates, states[-1][: len(gates)], lstm.weight_hh.T)
            enter, keep, new, leave = gates.chunk(4, dim=1)
            cell = keep.sigmoid() * cell[: len(gates)] + enter.sigmoid() * new.contiguous().tanh()
            states.append(leave.sigmoid() * cell.tanh())
        return torch.cat(states)

    def _influence(self, levels: list[Tensor], graphs: list[SparseGraph]) -> Tensor:
        """Return hᴸ. Each layer updates every level from the next one out, which leaves one level fewer."""
        for layer in self.layers:
            levels = [relu(layer(attend(*level))) for level in zip(levels, levels[1:], graphs, strict=False)]
        return levels[0]

    def _offsets(self, batch: Batch, piece: np.ndarray) -> Tensor:
        """Return the part of the logits that holds for a whole session. Without habits it is one row."""
        shared = self._rows(self.item_bias, batch.candidates)[0] + self._tensor(batch.stands_for).log()
        if not self.settings.history:
            return shared
        rows, columns, features = map(self._tensor, batch.habits)
        offsets = shared.expand(len(batch.users), -1)
        offsets = offsets.index_put((rows, columns), features @ self.habit_weights, accumulate=True)
        return offsets.index_select(0, self._tensor(piece))

    def _dropout(self, values: Tensor) -> Tensor:
        # On a CPU, nn.Dropout takes twice as long to draw its mask.
        kept = 1 - self.settings.dropout
        return values * torch.rand_like(values).lt_(kept).div_(kept) if self.training else values

    def _rows(self, table: Tensor, *groups: np.ndarray) -> tuple[Tensor, ...]:
        return table.index_select(0, self._tensor(np.concatenate(groups))).split([len(g) for g in groups])

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.items.device)


def attend(own: Tensor, friends: Tensor, graph: SparseGraph) -> Tensor:
    """Return Σₖ αₖ·hₖ, where α = softmax(h·hₖ) over a node's friends and the node itself. (nodes, dim)."""
    rows = graph.rows.long()
    own_logits, logits = own.square().sum(dim=1), graph.edge_dots(own, friends)
    peak = own_logits.detach().scatter_reduce(0, rows, logits.detach(), "amax")
    own_weights, weights = (own_logits - peak).exp(), (logits - peak[rows]).exp()
    total = own_weights.index_add(0, rows, weights)
    return (own_weights[:, None] * own + graph.product(weights, friends)) / total[:, None]


def _distinct(groups: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the distinct values of all groups, and each group as positions among them."""
    values = np.unique(np.concatenate([np.empty(0, dtype=np.int64), *groups]))
    return values, [values.searchsorted(group) for group in groups]
