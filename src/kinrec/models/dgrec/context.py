"""What could be known when a session began: the friends' latest sessions and the user's own habits.

Training and scoring both look only through here, so neither can see the future.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import History, Sessions, Timeline, dated_links, ranges

POOL = 256
"""Friends are chosen among a user's newest links, so that 100,000 of them cost no more than this many."""

_HABIT_SPANS = np.array([10.0, 60.0])
N_HABITS = 2 + len(_HABIT_SPANS)


class Hop(NamedTuple):
    """The friends of each node of the hop before: node n has `sessions[starts[n]:starts[n + 1]]`."""

    starts: np.ndarray
    sessions: np.ndarray
    """A friend stands in the graph as their latest session."""

    def edges(self) -> csr_array:
        """Return (nodes of the hop before, nodes of this hop)."""
        size = len(self.sessions)
        return csr_array(
            (np.ones(size, np.float32), np.arange(size), self.starts), (len(self.starts) - 1, size)
        )


class Friends:
    def __init__(self, data: Dataset, sessions: Sessions) -> None:
        links = dated_links(data).filter(pl.col("user") != pl.col("friend"))
        links = links.sort("user", "since", maintain_order=True)
        links = links.unique(["user", "friend"], keep="first", maintain_order=True)
        self._timeline = Timeline(links["user"].to_numpy(), links["since"].to_numpy())
        self._friends = links["friend"].to_numpy()
        self._sessions = sessions

    def around(
        self,
        users: np.ndarray,
        until: np.ndarray,
        widths: list[int],
        random: np.random.Generator | None = None,
    ) -> list[Hop]:
        """Return the users' friends, then theirs, and so on, as they all stood at each user's `until`.

        A node keeps its hop's width of friends: the most recently active, or a sample if `random` is given.
        """
        hops = []
        for width in widths:
            first, stop = self._timeline.before(users, until)
            counts = np.minimum(stop - first, POOL)
            nodes = np.repeat(np.arange(len(users)), counts)
            latest = self._sessions.latest(self._friends[ranges(stop - counts, counts)], until[nodes])
            nodes, latest = nodes[latest >= 0], latest[latest >= 0]
            order = random.random(len(latest)) if random else -self._sessions.ended[latest]
            latest = latest[np.lexsort((order, nodes))]
            kept = np.arange(len(nodes)) - nodes.searchsorted(nodes) < width
            nodes, latest = nodes[kept], latest[kept]
            hops.append(Hop(nodes.searchsorted(np.arange(len(users) + 1)), latest))
            users, until = self._sessions.users[latest], until[nodes]
        return hops


def habits(history: History, n_items: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct rows and items of `history`, and (pairs, `N_HABITS`) numbers about each pair.

    They are one, then the logarithm of one plus the pair's count, whole and fading over each span.
    """
    pairs, pair = np.unique(history.rows * n_items + history.items, return_inverse=True)
    fading = [np.bincount(pair, np.exp(-history.ages / span)) for span in _HABIT_SPANS]
    features = np.column_stack([np.ones(len(pairs)), *np.log1p([np.bincount(pair), *fading])])
    return pairs // n_items, pairs % n_items, features.astype(np.float32)
