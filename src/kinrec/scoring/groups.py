"""Inner-product scores, with the latent groups that were found on the way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from kinrec.scoring.factors import FactorScorer
from kinrec.scoring.topk import EXCLUDED, Top, top_k


@dataclass(frozen=True, eq=False)
class GroupScorer(FactorScorer):
    kind = "groups"

    anchor_users: np.ndarray
    anchor_items: np.ndarray
    user_groups: csr_array
    """(users, groups): closeness to each of the user's own groups, as shares of one."""
    item_groups: csr_array

    def typical_items(self, k: int) -> Top:
        """Return, for each group, up to k of its items that its users like most surely beyond chance."""
        return top_k(self._typicality, k)

    @cached_property
    def _typicality(self) -> np.ndarray:
        # Poisson deviance: the ratio alone would favour the rarest items, and the count the most popular.
        likings = ((self.user_groups > 0).T @ self.data.liked).toarray().astype(np.float64)
        chance = np.outer(likings.sum(axis=1), self.data.popularity / self.data.liked.nnz)
        eligible = (self.item_groups.T.toarray() > 0) & (likings > chance)
        seen, expected = likings[eligible], chance[eligible]
        scores = np.full(likings.shape, EXCLUDED)
        scores[eligible] = seen * np.log(seen / expected) - seen + expected
        return scores
