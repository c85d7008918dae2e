"""What the scorers that follow a visit have in common."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import NOW, Sessions
from kinrec.scoring.scorer import Query, Scorer

BLOCK_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class VisitScorer(Scorer):
    session_rule: str

    def scores(self, query: Query) -> np.ndarray:
        # A row's visit, history and friends can take far more memory than its scores.
        if len(query) <= BLOCK_ROWS:
            return self.block_scores(query)
        starts = range(0, len(query), BLOCK_ROWS)
        return np.vstack([self.block_scores(query[start : start + BLOCK_ROWS]) for start in starts])

    @abstractmethod
    def block_scores(self, query: Query) -> np.ndarray:
        """`scores` for at most `BLOCK_ROWS` rows."""

    def replaying(self, log: Dataset) -> Self:
        replay = replace(self)
        vars(replay)["log"] = log
        return replay

    @cached_property
    def log(self) -> Dataset:
        """The events that may be looked into. Not a field, since a replay is never saved."""
        return self.data

    @cached_property
    def sessions(self) -> Sessions:
        return Sessions.of(self.log, self.session_rule, self.data.n_items)

    def visits(self, query: Query, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the last `most` items of each row's visit, flat, and how many each has.

        A row with no recent items goes on from its user's latest session.
        """
        latest = np.where(query.recent_counts, -1, self.sessions.latest(query.users, until(query)))
        items, lengths = self.sessions.last_items(latest, most)
        if query.recent is None:
            return items, lengths
        given = [recent[-most:] for recent in query.recent]
        given_lengths = np.minimum(query.recent_counts, most)
        # No row has both, so this puts each row's recent items in its empty place.
        places = np.repeat(lengths.cumsum(), given_lengths)
        return np.insert(items, places, np.concatenate([items[:0], *given])), lengths + given_lengths


def until(query: Query) -> np.ndarray:
    return np.full(len(query), NOW) if query.until is None else query.until
