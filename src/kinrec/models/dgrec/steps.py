"""Lays sequences out step by step, so that an LSTM spends nothing on padding."""

from typing import NamedTuple, Self

import numpy as np

from kinrec.data.sessions import ranges


class Steps(NamedTuple):
    """Every sequence's first event, then every second event, and so on; longest sequences first."""

    sizes: list[int]
    """How many sequences are still going at each step."""
    events: np.ndarray
    """For each place in this layout, the event's position when the sequences lie end to end."""
    places: np.ndarray
    """The inverse of `events`."""

    @classmethod
    def of(cls, lengths: np.ndarray) -> Self:
        step = ranges(np.zeros_like(lengths), lengths)
        events = np.lexsort((np.repeat(-lengths, lengths), step))
        places = np.empty_like(events)
        places[events] = np.arange(len(events))
        return cls(np.bincount(step).tolist(), events, places)
