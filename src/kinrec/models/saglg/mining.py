"""Latent group mining: anchors by PageRank, members by walks that restart at the anchors."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from kinrec.graph.pagerank import pagerank, restart_walks


class Groups(NamedTuple):
    anchor_users: np.ndarray
    anchor_items: np.ndarray
    user_groups: csr_array
    """(users, groups): closeness to each of the user's own groups, as shares of one."""
    item_groups: csr_array


def mine_groups(
    liked: csr_array,
    count: int,
    share: float,
    *,
    jump: float,
    restart: float,
    pairing: Literal["matched", "random"],
    seed: int,
) -> Groups:
    """Put each user and item in the closest `share` of `count` groups, among those whose walks reach it.

    There are fewer groups where there are fewer users or items to anchor them.
    """
    fans = liked.T.tocsr()
    count = min(count, *(int(np.count_nonzero(np.diff(side.indptr))) for side in (liked, fans)))
    users, items = (np.argsort(-ranks, kind="stable")[:count] for ranks in pagerank(liked, jump))
    each = max(1, round(share * count))
    user_groups = _closest(restart_walks(liked, users, restart), each)
    item_groups = _closest(restart_walks(fans, items, restart), each)
    if pairing == "matched":
        order = _matching(user_groups.T @ (liked @ item_groups.toarray()))
    else:
        order = np.random.default_rng(seed).permutation(count)
    return Groups(users, items[order], user_groups, item_groups[:, order])


def _closest(closeness: np.ndarray, each: int) -> csr_array:
    farther = np.argsort(-closeness, axis=1, kind="stable")[:, each:]
    np.put_along_axis(closeness, farther, 0, axis=1)
    totals = closeness.sum(axis=1, keepdims=True)
    return csr_array(closeness / np.where(totals > 0, totals, 1))


def _matching(likings: np.ndarray) -> np.ndarray:
    """Give each set of users a set of items, so that their likings exceed chance by the most in all."""
    chance = np.outer(likings.sum(axis=1), likings.sum(axis=0) / max(likings.sum(), 1e-9))
    return linear_sum_assignment(likings - chance, maximize=True)[1]
