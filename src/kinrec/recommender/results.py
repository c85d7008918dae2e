"""Ranked items in the user's own ids: as a frame, or as plain rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.scoring.topk import Top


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

    def frame(self, asked: dict[str, pl.Series], top: Top, **after_score: pl.Series) -> pl.DataFrame:
        # Indexing skips the query engine that `gather` goes through, which would double a live call's time.
        item, *details = self.items[top.items].get_columns()
        ranked = {"rank": top.ranks, "item": item, "score": top.scores}
        return pl.DataFrame(asked | ranked | after_score | {column.name: column for column in details})

    def user_frame(self, users: pl.Series, sources: Sequence[str], top: Top) -> pl.DataFrame:
        return self.frame(
            {"user": users[top.rows]}, top, source=pl.Series(sources, dtype=pl.String)[top.rows]
        )

    def answers(self, sources: Sequence[str], skipped: dict[int, list[object]], top: Top) -> list[Answer]:
        answers = [Answer([], source, skipped.get(row, [])) for row, source in enumerate(sources)]
        (_, ids), *details = self._lists.items()
        for row, rank, item, score in zip(*(part.tolist() for part in top), strict=True):
            entry = {"rank": rank, "item": ids[item], "score": score, "source": sources[row]}
            for name, values in details:
                entry[name] = values[item]
            answers[row].items.append(entry)
        return answers

    @cached_property
    def _lists(self) -> dict[str, list[Any]]:
        return self.items.to_dict(as_series=False)
