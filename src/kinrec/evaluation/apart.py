"""A model fitted on each domain alone, to show what the other domains add."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kinrec.data.dataset import Dataset
from kinrec.recommender.ranker import Selection
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.scorer import NO_USER, Query, Scorer


@dataclass(frozen=True, eq=False)
class _Apart(Scorer):
    """Scores compare within a domain only, which is how top-n lists are judged."""

    kind = "apart"

    parts: list[tuple[Recommender, np.ndarray, np.ndarray]]
    """Each domain's model, our users in its indices, and its items in ours."""

    def scores(self, query: Query) -> np.ndarray:
        scores = np.zeros((len(query), self.data.n_items), dtype=np.float32)
        for model, users, items in self.parts:
            own = Query(np.where(query.users == NO_USER, NO_USER, users[query.users]), until=query.until)
            scores[:, items] = model.ranker.scores(own, Selection(exclude="none"))
        return scores


def fit_apart(
    fit: Callable[[Dataset, Dataset | None], Recommender], train: Dataset, valid: Dataset | None
) -> Recommender:
    """`fit` takes one domain's training and validation events. The settings reported are the first's."""
    parts = []
    for domain in np.unique(train.item_domain[train.popularity > 0]):
        own = train.take(train.item_domain[train.events["item"].to_numpy()] == domain)
        model = fit(own, None if valid is None else _on_items_of(own, valid))
        parts.append((model, model.data.users.locate(train.users.keys), train.items.locate(own.items.keys)))
    return replace(parts[0][0], scorer=_Apart(train, parts))


def _on_items_of(own: Dataset, valid: Dataset) -> Dataset | None:
    kept = (own.items.locate(valid.items.keys) >= 0)[valid.events["item"].to_numpy()]
    return valid.take(kept) if kept.any() else None
