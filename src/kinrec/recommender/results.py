"""Ranked items in the user's own ids: as a frame, or as plain rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.scoring.topk import Top

_FEW = 100
"""Polars' gather has a fixed cost that would double a live call's time, so short lists go through Python."""
_SOURCES = {name: pl.Series("source", [name]) for name in ("model", "recent", "friends", "popular")}


class Answer(NamedTuple):
    """One person's list."""

    items: list[dict[str, Any]]
    """The rows of `recommend`, without `user`."""
    source: str
    skipped: list[object]
    """The recent items that the model does not know."""


class Results:
    def __init__(self, data: Dataset) -> None:
        details = data.item_details
        self.items = details.select(name for name in ("item", "domain", "title") if name in details.columns)
        """What a result shows of each item."""
        self._types = dict(self.items.schema)

    def frame(self, asked: list[pl.Series], top: Top, *after_score: pl.Series) -> pl.DataFrame:
        """Return a row an item. `asked` and `after_score` are columns with a value for each list."""
        item, *details = self._shown(top.items)
        ranked = [pl.Series("rank", top.ranks), item, pl.Series("score", top.scores)]
        (first, *before), after = (
            [_spread(each, top.rows) for each in side] for side in (asked, after_score)
        )
        return first.to_frame().hstack([*before, *ranked, *after, *details], in_place=True)

    def user_frame(self, users: pl.Series, sources: Sequence[str], top: Top) -> pl.DataFrame:
        source = _SOURCES[sources[0]] if len(sources) == 1 else pl.Series("source", sources, pl.String)
        return self.frame([users.alias("user")], top, source)

    def answers(self, sources: Sequence[str], skipped: dict[int, list[object]], top: Top) -> list[Answer]:
        answers = [Answer([], source, skipped.get(row, [])) for row, source in enumerate(sources)]
        (_, ids), *details = self._lists.items()
        for row, rank, item, score in zip(*(part.tolist() for part in top), strict=True):
            entry = {"rank": rank, "item": ids[item], "score": score, "source": sources[row]}
            for name, values in details:
                entry[name] = values[item]
            answers[row].items.append(entry)
        return answers

    def _shown(self, items: np.ndarray) -> list[pl.Series]:
        if len(items) > _FEW:
            return self.items[items].get_columns()
        picks = items.tolist()
        return [
            pl.Series(name, [values[i] for i in picks], self._types[name])
            for name, values in self._lists.items()
        ]

    @cached_property
    def _lists(self) -> dict[str, list[Any]]:
        return self.items.to_dict(as_series=False)


def _spread(column: pl.Series, rows: np.ndarray) -> pl.Series:
    return column.new_from_index(0, len(rows)) if len(column) == 1 else column[rows]
