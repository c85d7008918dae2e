"""DGRec as it answers, in NumPy. `network.py` has the same formulas for training."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from kinrec.graph.adjacency import transitions
from kinrec.models.dgrec.context import Friends, Hop, habits
from kinrec.models.dgrec.steps import Steps
from kinrec.scoring.folding import line, unit
from kinrec.scoring.scorer import NEW, NO_USER, Change, Query, Reason
from kinrec.scoring.visits import BLOCK_ROWS, VisitScorer, until


@dataclass(frozen=True, eq=False)
class DGRecScorer(VisitScorer):
    kind = "dgrec"

    weights: dict[str, np.ndarray]
    """The network's parameters, by their names there."""
    window: int
    widths: list[int]
    history: int
    own_session: bool
    own_embedding: bool
    short_term: bool
    long_term: bool
    interests: np.ndarray | None = None
    """(users, dim), each user's vector as a friend, from their last session. Live calls read it."""

    def block_scores(self, query: Query) -> np.ndarray:
        read, lengths = self.visits(query, self.window)
        visit = self._last_states(read, lengths)
        parts = [visit] * self.own_session
        if self.widths:
            parts.append(self._influence(query, visit, self._around(query))[0])
        if self.own_embedding:
            parts.append(self._long_term(query.users))
        scores = np.hstack(parts) @ self.weights["output.weight"].T @ self.weights["items"].T
        scores += self.weights["item_bias"]
        history = self.sessions.history(query.users, until(query), self.history)
        rows, items, features = habits(history, self.data.n_items)
        scores[rows, items] += features @ self.weights["habit_weights"]
        # A past session that stands in for the visit is not under way, so its items are no repeats.
        rows = np.repeat(np.arange(len(query)), lengths)
        under_way = query.recent_counts[rows] > 0
        scores[rows[under_way], read[under_way]] += self.weights["repeat"]
        return scores

    def reasons(self, query: Query, item: int) -> list[Reason]:
        """Give the last layer's attention on the user and on each friend, then the items like this one."""
        reasons, hops = super().reasons(query, item), self._around(query)
        if not hops or not len(hops[0].sessions):
            return reasons
        visit = self._last_states(*self.visits(query, self.window))
        attention = self._influence(query, visit, hops)[1].tolist()
        friends = zip(self.sessions.users[hops[0].sessions].tolist(), attention, strict=True)
        return [
            Reason("self", int(query.users[0]), max(1 - sum(attention), 0.0), "attention"),
            *(
                Reason("friend", friend, weight, "attention")
                for friend, weight in friends
                if friend < self.data.n_users
            ),
            *reasons,
        ]

    def similarity(self, items: np.ndarray) -> np.ndarray:
        return self._directions[items] @ self._directions.T

    def updated(self, change: Change) -> Self:
        """Sessions, habits and friends are read from the data, so only newcomers need anything.

        A new user has no long-term vector, as a visitor has none. A new item gets the mean of what its
        fans like, and the bias that is usual for its popularity.
        """
        data, new = change.data, change.items == NEW
        items, bias = change.by_item(self.weights["items"]), change.by_item(self.weights["item_bias"])
        if new.any():
            tastes = transitions(data.liked[:, ~new]) @ items[~new]
            items[new] = transitions(data.liked[:, new].T.tocsr()) @ tastes
            intercept, slope = line(np.log1p(change.before.popularity), self.weights["item_bias"])
            bias[new] = intercept + slope * np.log1p(data.popularity[new])
        moved = {"users": change.by_user(self.weights["users"]), "items": items, "item_bias": bias}
        return replace(self, data=data, weights=self.weights | moved).precomputed()

    def precomputed(self) -> Self:
        """Return this scorer with the vectors of all who are somebody's friend computed ahead."""
        if not self.widths:
            return self
        friends = self.data.links["friend"].unique().sort().to_numpy()
        interests = np.zeros_like(self.weights["users"])
        for block in np.array_split(friends, len(friends) // BLOCK_ROWS + 1):
            latest = self.sessions.latest(block, until(Query(block)))
            interests[block[latest >= 0]] = self._encode_friends(latest[latest >= 0])
        return replace(self, interests=interests)

    def _around(self, query: Query) -> list[Hop]:
        return self._friends.around(query.users, until(query), self.widths)

    def _influence(self, query: Query, visit: np.ndarray, hops: list[Hop]) -> tuple[np.ndarray, np.ndarray]:
        """Return hᴸ, and the last layer's attention on each friend in the first hop."""
        levels = [visit, *(self._friend_vectors(query, hop.sessions) for hop in hops)]
        for layer in range(len(hops)):
            attended = [_attend(*pair, hop) for pair, hop in zip(pairwise(levels), hops, strict=False)]
            levels = [
                np.maximum(mixed @ self.weights[f"layers.{layer}.weight"].T, 0) for mixed, _ in attended
            ]
        return levels[0], attended[0][1]

    def _friend_vectors(self, query: Query, sessions: np.ndarray) -> np.ndarray:
        if self.interests is not None and query.until is None and self.log is self.data:
            return self.interests[self.sessions.users[sessions]]
        distinct, positions = np.unique(sessions, return_inverse=True)
        return self._encode_friends(distinct)[positions]

    def _encode_friends(self, sessions: np.ndarray) -> np.ndarray:
        """Return ReLU(W₁·[short-term; long-term]) for the owner of each session."""
        parts = []
        if self.short_term:
            parts.append(self._last_states(*self.sessions.last_items(sessions, self.window)))
        if self.long_term:
            parts.append(self._long_term(self.sessions.users[sessions]))
        return np.maximum(np.hstack(parts) @ self.weights["interest.weight"].T, 0)

    def _long_term(self, users: np.ndarray) -> np.ndarray:
        trained = (users != NO_USER) & (users < self.data.n_users)
        return self.weights["users"][users * trained] * trained[:, None]

    def _last_states(self, items: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the LSTM's state after each sequence; zero for an empty one."""
        weights, steps = self.weights, Steps.of(lengths)
        inputs = weights["items"][items[steps.events]] @ weights["lstm.weight_ih"].T
        inputs += weights["lstm.bias_ih"] + weights["lstm.bias_hh"]
        state, cell = np.zeros((2, len(lengths), weights["items"].shape[1]), dtype=np.float32)
        start = 0
        for size in steps.sizes:
            gates = inputs[start : start + size] + state[:size] @ weights["lstm.weight_hh"].T
            enter, keep, new, leave = gates.reshape(size, 4, -1).swapaxes(0, 1)
            cell[:size] = _sigmoid(keep) * cell[:size] + _sigmoid(enter) * np.tanh(new)
            state[:size] = _sigmoid(leave) * np.tanh(cell[:size])
            start += size
        return state[np.argsort(np.argsort(-lengths, kind="stable"))]

    @cached_property
    def _friends(self) -> Friends:
        return Friends(self.log, self.sessions)

    @cached_property
    def _directions(self) -> np.ndarray:
        return unit(self.weights["items"])


def _attend(own: np.ndarray, friends: np.ndarray, hop: Hop) -> tuple[np.ndarray, np.ndarray]:
    """Return Σₖ αₖ·hₖ for each node, and each friend's α. The node itself has the rest of the weight."""
    edges, rows = hop.edges(), np.repeat(np.arange(len(own)), np.diff(hop.starts))
    own_logits, logits = np.vecdot(own, own), np.vecdot(own[rows], friends)
    log_total = own_logits.copy()
    np.logaddexp.at(log_total, rows, logits)
    edges.data = np.exp(logits - log_total[rows])
    return np.exp(own_logits - log_total)[:, None] * own + edges @ friends, edges.data


def _sigmoid(values: np.ndarray) -> np.ndarray:
    # By way of tanh, it cannot overflow.
    return 0.5 + 0.5 * np.tanh(0.5 * values)
