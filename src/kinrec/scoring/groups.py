"""Inner-product scores, with the latent groups that were found on the way."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from kinrec.graph.adjacency import transitions
from kinrec.scoring.factors import FactorScorer
from kinrec.scoring.scorer import GONE, Change, Query, Reason
from kinrec.scoring.topk import EXCLUDED, Top, top_k


@dataclass(frozen=True, eq=False)
class GroupScorer(FactorScorer):
    kind = "groups"

    anchor_users: np.ndarray
    """`GONE` where the anchor was forgotten."""
    anchor_items: np.ndarray
    user_groups: csr_array
    """(users, groups): closeness to each of the user's own groups, as shares of one."""
    item_groups: csr_array

    def reasons(self, query: Query, item: int) -> list[Reason]:
        """Add the groups that hold both the person and the item. A visitor is in their items' groups."""
        if self.knows_users(query.users)[0]:
            person = self.user_groups[query.users].toarray()[0]
        else:
            person = self.item_groups[self.own_items(query)].mean(axis=0)
        both = (person * self.item_groups[[item]].toarray()[0]).tolist()
        groups = [
            Reason("group", group, weight, "likeness") for group, weight in enumerate(both) if weight > 0
        ]
        return super().reasons(query, item) + groups

    def updated(self, change: Change) -> Self:
        """Also put each newcomer in the groups that their neighbours are closest to."""
        liked, item_groups = change.data.liked, change.item_moves @ self.item_groups
        user_groups = _joined(change.user_moves @ self.user_groups, liked, item_groups)
        return replace(
            super().updated(change),
            anchor_users=np.where(self.anchor_users == GONE, GONE, change.user_places[self.anchor_users]),
            anchor_items=np.where(self.anchor_items == GONE, GONE, change.item_places[self.anchor_items]),
            user_groups=user_groups,
            item_groups=_joined(item_groups, liked.T.tocsr(), user_groups),
        )

    def typical_items(self, k: int) -> Top:
        """Return, for each group, up to k of its items that its users like most surely beyond chance."""
        return top_k(self._typicality, k)

    @cached_property
    def _typicality(self) -> np.ndarray:
        # Poisson deviance: the ratio alone would favour the rarest items, and the count the most popular.
        likings = ((self.user_groups > 0).T @ self.data.liked).toarray().astype(np.float64)
        chance = np.outer(likings.sum(axis=1), self.data.popularity / max(self.data.liked.nnz, 1))
        eligible = (self.item_groups.T.toarray() > 0) & (likings > chance)
        seen, expected = likings[eligible], chance[eligible]
        scores = np.full(likings.shape, EXCLUDED)
        scores[eligible] = seen * np.log(seen / expected) - seen + expected
        return scores


def _joined(groups: csr_array, edges: csr_array, neighbours_groups: csr_array) -> csr_array:
    """Fill the empty rows of `groups`, each with as many as the others have."""
    sizes = np.diff(groups.indptr)
    outsiders = np.flatnonzero(sizes == 0)
    votes = (edges[outsiders] @ neighbours_groups).toarray()
    if not votes.any():
        return groups
    top = top_k(np.where(votes > 0, votes, EXCLUDED), max(sizes.max(), 1))
    return groups + transitions(csr_array((top.scores, (outsiders[top.rows], top.items)), groups.shape))
