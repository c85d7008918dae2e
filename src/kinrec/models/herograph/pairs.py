"""The (user, domain) pairs that occur. Nothing is kept for those that do not."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs are numbered by domain, then by user."""

    users: np.ndarray
    domains: np.ndarray
    item_domains: np.ndarray
    """Each item's domain, numbered from zero. Items that have none share one."""
    liked: csr_array
    """(pairs, items): each user's row, cut up by domain."""

    @classmethod
    def of(cls, liked: csr_array, item_domain: np.ndarray) -> Self:
        n_users, n_items = liked.shape
        item_domains = np.unique(item_domain, return_inverse=True)[1]
        edges = liked.tocoo()
        keys, pair = np.unique(item_domains[edges.col] * n_users + edges.row, return_inverse=True)
        domains, users = np.divmod(keys, n_users)
        by_pair = csr_array((edges.data, (pair, edges.col)), (len(keys), n_items))
        return cls(users, domains, item_domains, by_pair)

    def __len__(self) -> int:
        return len(self.users)
