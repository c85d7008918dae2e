"""Scores from what a user's friends like."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import matmul
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from kinrec.data.sessions import dated_links, ranges
from kinrec.graph.adjacency import normalized
from kinrec.scoring.scorer import Change, Query, Reason, Scorer
from kinrec.scoring.terms import Product, Terms


@dataclass(frozen=True, eq=False)
class SocialScorer(Scorer):
    """score(j) = Σ 1/√(how many items they like), over the friends who like j."""

    kind = "social"

    def scores(self, query: Query) -> np.ndarray:
        return self.terms(query).dense()

    def terms(self, query: Query, product: Product = matmul) -> Terms:
        no_bias = np.zeros(self.data.n_items, dtype=np.float32)
        return Terms(len(query), no_bias, sparse=[product(self._friends(query), self._votes)])

    def reasons(self, query: Query, item: int) -> list[Reason]:
        friends = self._friends(query).nonzero()[1]
        votes = zip(friends.tolist(), self._votes[friends][:, [item]].toarray()[:, 0].tolist(), strict=True)
        return [Reason("friend", friend, vote, "share") for friend, vote in votes if vote]

    def updated(self, change: Change) -> Self:
        return replace(self, data=change.data)

    def _friends(self, query: Query) -> csr_array:
        """Return (batch, users), one for each friend that the row's user had by then."""
        users, friends, since = self._links
        first = users.searchsorted(query.users.astype(users.dtype))
        counts = users.searchsorted(query.users.astype(users.dtype), side="right") - first
        rows, links = np.arange(len(query)).repeat(counts), ranges(first, counts)
        made = np.ones(len(rows)) if query.until is None else since[links] < query.until[rows]
        places = rows.astype(np.int32), friends[links]
        return csr_array((made.astype(np.float32), places), (len(query), self.data.n_users))

    @cached_property
    def _links(self) -> list[np.ndarray]:
        links = dated_links(self.data).sort("user", "friend")
        return [column.to_numpy() for column in links.select("user", "friend", "since")]

    @cached_property
    def _votes(self) -> csr_array:
        return normalized(self.data.liked, rows=0.5, columns=0)
