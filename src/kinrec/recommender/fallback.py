"""A list for someone who has friends but likes nothing yet. It is built alike on every model."""

import numpy as np

from kinrec.scoring.scorer import NO_USER, Query, Reason, Scorer

_FAVOURITES = 50
_TIE_BREAK = 0.99


def friends_scores(scorer: Scorer, friends: np.ndarray) -> np.ndarray:
    """Give an item a point for each friend who likes it, and under one more for fitting their favourites."""
    votes = np.bincount(scorer.data.liked[friends].indices, minlength=scorer.data.n_items)
    liked = np.flatnonzero(votes)
    favourites = liked[np.lexsort((scorer.data.popularity[liked], votes[liked]))][-_FAVOURITES:]
    [fit] = scorer.scores(Query(np.array([NO_USER]), [favourites]))
    return votes + _TIE_BREAK * (fit - fit.min()) / (np.ptp(fit) or 1)


def friends_reasons(scorer: Scorer, friends: np.ndarray, item: int) -> list[Reason]:
    fans = friends[scorer.data.liked[friends][:, [item]].nonzero()[0]].tolist()
    rest = float(friends_scores(scorer, friends)[item]) - len(fans)
    return [*(Reason("friend", fan, 1.0, "share") for fan in fans), Reason("friend", NO_USER, rest, "share")]
