"""Turns sessions into training batches, each with all that its network pass needs."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import History, Sessions, ranges
from kinrec.models.dgrec.context import Friends, Hop, habits
from kinrec.scoring.scorer import NO_USER

if TYPE_CHECKING:
    from kinrec.models.dgrec.model import DGRec

_RUNS = 4
_PIECES_TOGETHER = 25
_STEPS_AN_EPOCH = 180
_EXAMPLES_A_STEP = (128, 2048)


@dataclass(frozen=True)
class Batch:
    """Pieces of sessions. Each of their events but the last is an example, whose target is the next."""

    users: np.ndarray
    """(pieces,), `NO_USER` for those that pose as visitors."""
    lengths: np.ndarray
    """(pieces,), the number of examples in each."""
    items: np.ndarray
    """(examples,)"""
    hops: list[Hop]
    """Around each piece."""
    candidates: np.ndarray
    """The items that the softmax runs over, sorted."""
    stands_for: np.ndarray
    """(candidates,), how many items each counts as in the softmax's sum."""
    targets: np.ndarray
    """(examples,), as positions in `candidates`."""
    habits: tuple[np.ndarray, np.ndarray, np.ndarray]
    """Pieces, positions in `candidates`, and the features of each pair."""
    repeats: tuple[np.ndarray, np.ndarray]
    """Examples, and the positions in `candidates` of the items that each has read so far."""


class Batches:
    """The pieces to train on, in order of time. A long session makes several, of a window each."""

    def __init__(self, settings: "DGRec", data: Dataset, rule: str) -> None:
        self.settings, self.n_users, self.n_items = settings, data.n_users, data.n_items
        self.sessions = sessions = Sessions.of(data, rule)
        self.friends = Friends(data, sessions)
        examples = np.diff(sessions.starts) - 1
        repeat_visit = np.diff(sessions.users, prepend=NO_USER) == 0
        if not settings.first_sessions and examples[repeat_visit].any():
            examples *= repeat_visit
        by_time = np.argsort(sessions.began, kind="stable")
        pieces = -(-examples[by_time] // settings.window)
        offsets = settings.window * ranges(np.zeros_like(pieces), pieces)
        order = _spreading(offsets >= _PIECES_TOGETHER * settings.window)
        self.session, offsets = np.repeat(by_time, pieces)[order], offsets[order]
        self.starts = sessions.starts[self.session] + offsets
        self.lengths = np.minimum(examples[self.session] - offsets, settings.window)
        wanted = np.clip(self.lengths.sum() / _STEPS_AN_EPOCH, *_EXAMPLES_A_STEP)
        self.size = settings.batch or (math.ceil(wanted / self.lengths.mean()) if pieces.any() else 1)

    def __len__(self) -> int:
        return math.ceil(len(self.session) / self.size)

    def meet_friends(self) -> bool:
        """Tell whether any piece sees a friend's session, judging by an even sample."""
        sample = self.session[:: len(self.session) // 20_000 + 1]
        [hop] = self.friends.around(self.sessions.users[sample], self.sessions.began[sample], [1])
        return len(hop.sessions) > 0

    def only(self, pieces: np.ndarray) -> Self:
        part = copy(self)
        part.session, part.starts, part.lengths = (
            self.session[pieces],
            self.starts[pieces],
            self.lengths[pieces],
        )
        return part

    def epoch(self, random: np.random.Generator) -> Iterator[Batch]:
        """Yield every piece once. A batch is a few runs close in time, which share friends' sessions."""
        pieces = np.roll(np.arange(len(self.session)), random.integers(len(self.session)))
        runs = np.array_split(pieces, min(len(self) * _RUNS, len(pieces)))
        for chosen in np.array_split(random.permutation(len(runs)), len(self)):
            yield self.batch(np.concatenate([runs[run] for run in chosen]), random)

    def batch(self, pieces: np.ndarray, random: np.random.Generator) -> Batch:
        settings, sessions = self.settings, self.sessions
        session, lengths = self.session[pieces], self.lengths[pieces]
        users = np.where(random.random(len(pieces)) < settings.visitors, NO_USER, sessions.users[session])
        began = sessions.began[session]
        events = ranges(self.starts[pieces], lengths)
        candidates, stands_for = self._candidates(sessions.items[events + 1], random)
        position = np.full(self.n_items, -1)
        position[candidates] = np.arange(len(candidates))
        rows, items, ages = sessions.history(users, began, settings.history)
        ranked = position[items] >= 0
        return Batch(
            users,
            lengths,
            sessions.items[events],
            self.friends.around(users, began, settings.widths, random if settings.sample_friends else None),
            candidates,
            stands_for,
            position[sessions.items[events + 1]],
            habits(History(rows[ranked], position[items[ranked]], ages[ranked]), len(candidates)),
            _repeats(position[sessions.items[events]], lengths),
        )

    def _candidates(self, targets: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the batch's targets and a sample of the rest, weighted so that their sum is unbiased."""
        weights = np.zeros(self.n_items, dtype=np.float32)
        weights[targets] = 1
        others = np.flatnonzero(weights == 0)
        drawn = random.choice(others, min(self.settings.negatives, len(others)), replace=False)
        weights[drawn] = len(others) / max(len(drawn), 1)
        candidates = np.flatnonzero(weights)
        return candidates, weights[candidates]


def _spreading(loose: np.ndarray) -> np.ndarray:
    """Return an order with the `loose` pieces spread evenly, so that a robot's cannot swell one batch."""
    places = np.empty(len(loose))
    for part in (loose, ~loose):
        places[part] = np.linspace(0, 1, part.sum())
    return np.argsort(places, kind="stable")


def _repeats(columns: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each example with the distinct columns of its piece up to itself, leaving out -1."""
    examples, read = np.arange(len(columns)), ranges(np.ones_like(lengths), lengths)
    rows, earlier = np.repeat(examples, read), columns[ranges(examples - read + 1, read)]
    width = max(columns.max(), 0) + 1
    return np.divmod(np.unique((rows * width + earlier)[earlier >= 0]), width)
