"""Factors that all domains share, plus factors of each domain's own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.sparse import csr_array

from kinrec.scoring.factors import FactorScorer
from kinrec.scoring.fading import item_bias
from kinrec.scoring.folding import unit
from kinrec.scoring.scorer import GONE, NO_USER, Change, Query, Reason


@dataclass(frozen=True, eq=False)
class DomainFactorScorer(FactorScorer):
    """score = shared user·shared item + the item's bias + (user, item's domain)·local item.

    The last term is there only where the user has a history in the item's domain. The shared vectors
    alone serve the other domains, visitors, and similar items.
    """

    kind = "domain-factors"

    item_bias: np.ndarray
    item_domains: np.ndarray
    local_item_vectors: np.ndarray
    pair_users: np.ndarray
    pair_domains: np.ndarray
    pair_vectors: np.ndarray
    popularity: float = 0.0
    recency: float = 0.0
    """The weights of `fading.item_bias` within `item_bias`, by which it follows new events."""

    def scores(self, query: Query) -> np.ndarray:
        scores = super().scores(query)
        scores += self.item_bias
        starts, pairs = self._pairs_by_user.indptr, self._pairs_by_user.indices
        for row in np.flatnonzero(query.users != NO_USER):
            user = query.users[row]
            for pair in pairs[starts[user] : starts[user + 1]]:
                items, vectors = self._domains[self.pair_domains[pair]]
                np.add.at(scores[row], items, self.pair_vectors[pair] @ vectors)
        return scores

    def reasons(self, query: Query, item: int) -> list[Reason]:
        """Add how alike the item is to what the user likes in each other domain."""
        own, domains = self.own_items(query), self.data.item_domain
        reasons = super().reasons(query, item)
        for domain in np.setdiff1d(domains[own], domains[item]).tolist():
            taste = unit(self._directions[own[domains[own] == domain]].sum(axis=0))
            if (likeness := float(taste @ self._directions[item])) > 0:
                reasons.append(Reason("domain", domain, likeness, "likeness"))
        return reasons

    def updated(self, change: Change) -> Self:
        """Move the shared vectors and count the bias again. Newcomers have no local vectors."""
        weights = self.popularity, self.recency
        rest = change.by_item(self.item_bias - item_bias(change.before, *weights))
        pair_users = change.user_places[self.pair_users]
        kept = pair_users != GONE
        return replace(
            super().updated(change),
            item_bias=rest + item_bias(change.data, *weights),
            item_domains=change.by_item(self.item_domains),
            local_item_vectors=change.by_item(self.local_item_vectors),
            pair_users=pair_users[kept],
            pair_domains=self.pair_domains[kept],
            pair_vectors=self.pair_vectors[kept],
        )

    def vectors(self, side: Literal["user", "item"]) -> np.ndarray | None:
        """Return the shared vector, a column for the bias, and a block of columns for each domain."""
        if side == "user":
            shared, bias = self.user_vectors, np.ones(self.data.n_users, dtype=np.float32)
            rows, domains, local = self.pair_users, self.pair_domains, self.pair_vectors
        else:
            shared, bias = self.item_vectors, self.item_bias
            rows, domains, local = np.arange(self.data.n_items), self.item_domains, self.local_item_vectors
        blocks = np.zeros((len(shared), len(self._domains), local.shape[1]), dtype=np.float32)
        blocks[rows, domains] = local
        return np.column_stack([shared, bias, blocks.reshape(len(shared), -1)])

    def _shares(self, query: Query, item: int) -> list[Reason]:
        shares = [
            *super()._shares(query, item),
            Reason("popularity", -1, float(self.item_bias[item]), "share"),
        ]
        here = (self.pair_users == query.users[0]) & (self.pair_domains == self.item_domains[item])
        domain = int(self.data.item_domain[item]) if self.data.domains else -1
        local = (self.pair_vectors[here] @ self.local_item_vectors[item]).tolist()
        return [*shares, *(Reason("domain", domain, part, "share") for part in local)]

    @cached_property
    def _pairs_by_user(self) -> csr_array:
        pairs = np.arange(len(self.pair_users))
        return csr_array((np.ones(len(pairs)), (self.pair_users, pairs)), (self.data.n_users, len(pairs)))

    @cached_property
    def _domains(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each domain's items, and their local vectors as columns."""
        ends = np.bincount(self.item_domains).cumsum()
        members = np.split(np.argsort(self.item_domains, kind="stable"), ends[:-1])
        return [(items, self.local_item_vectors[items].T.copy()) for items in members]
