"""A fitted model that speaks the user's own ids."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import as_text
from kinrec.errors import KinrecError, unknown
from kinrec.models.registry import spec_text
from kinrec.progress import log, track
from kinrec.recommender import model_file
from kinrec.recommender.filters import Filters, listed, select
from kinrec.recommender.groups import groups_frame, user_groups_frame
from kinrec.recommender.ranker import Ranker
from kinrec.recommender.reasons import reasons_frame
from kinrec.scoring.groups import GroupScorer
from kinrec.scoring.scorer import NO_USER, Query, Scorer
from kinrec.scoring.topk import EXCLUDED, Top, blocks, top_k

_ROWS_A_FRAME = 200_000


@dataclass(frozen=True, eq=False, repr=False)
class Recommender:
    """What `kinrec.fit` and `kinrec.load` return. Every result is a Polars frame."""

    scorer: Scorer
    name: str
    settings: dict[str, Any]
    """Every setting, as resolved for this data."""
    seed: int

    def __repr__(self) -> str:
        return f"<kinrec {self.name} model of {self.data.n_users:,} users and {self.data.n_items:,} items>"

    @property
    def data(self) -> Dataset:
        return self.scorer.data

    @property
    def spec(self) -> str:
        """The text that fits this model again, with every setting."""
        return spec_text(self.name, self.settings)

    @cached_property
    def ranker(self) -> Ranker:
        return Ranker(self.scorer)

    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        recent: Any = None,
        per_domain: bool = False,
        **filters: Unpack[Filters],
    ) -> pl.DataFrame:
        """Return the k best items for one user, several users, or a visitor with no id.

        `recent` lists the items just touched, oldest first; for several users it maps each to a list.
        `per_domain` gives k items in each domain.
        """
        return pl.concat(self._lists(*self._query(users, recent), k, per_domain, filters))

    def recommend_all(
        self, k: int = 10, *, per_domain: bool = False, **filters: Unpack[Filters]
    ) -> pl.DataFrame:
        """Return the k best items for every user."""
        return pl.concat(self.stream_all(k, per_domain=per_domain, **filters))

    def stream_all(
        self, k: int = 10, *, per_domain: bool = False, **filters: Unpack[Filters]
    ) -> Iterator[pl.DataFrame]:
        """Yield `recommend_all` in parts of bounded size."""
        return self._lists(
            self.data.users.labels, Query(np.arange(self.data.n_users)), k, per_domain, filters
        )

    def similar(self, items: Any = None, k: int = 10, **filters: Unpack[Filters]) -> pl.DataFrame:
        """Return the k items most like each of `items`, or like every item if none is named."""
        check_k(k)
        queries = np.arange(self.data.n_items) if items is None else self._known_items(listed(items))
        barred = select(self.data, filters).barred
        tops = []
        for block in self._tracked(list(blocks(len(queries), self.data.n_items)), "Finding similar items"):
            scores = self.scorer.similarity(queries[block])
            scores[np.arange(len(scores)), queries[block]] = EXCLUDED
            if barred is not None:
                scores[:, barred] = EXCLUDED
            tops.append(top_k(scores, k).shifted(block.start))
        top = Top.joined(tops)
        asked = {"query": self.data.items.labels.gather(queries[top.rows])}
        if self.data.items.scoped:
            asked["query_domain"] = self.data.item_details["domain"].gather(queries[top.rows])
        return self._frame(asked, top)

    def explain(self, user: Any, item: Any, *, recent: Any = None, k: int = 10) -> pl.DataFrame:
        """Return up to k things of each kind that led to `item` for `user`, the weightiest first.

        `measure` says whether a weight is an exact share of the score, an attention weight, or a likeness.
        """
        check_k(k)
        _, query = self._query(None if user is None else [user], recent)
        index = int(self._known_items([item])[0])
        reasons = self.scorer.reasons(query, index) if self.scorer.knows(query)[0] else []
        return reasons_frame(self.data, reasons, k)

    def embeddings(self, side: Literal["user", "item"] = "item") -> pl.DataFrame:
        """Return each id with its vector. A score is the inner product of a user's and an item's."""
        if side not in ("user", "item"):
            raise unknown("side", side, ["user", "item"])
        if (vectors := self.scorer.vectors(side)) is None:
            raise KinrecError(f"A {self.name} model has no {side} vectors. Fit sgcf for those.")
        ids = self._item_columns if side == "item" else self.data.users.labels.to_frame("user")
        return ids.with_columns(vector=pl.Series(vectors))

    def groups(self, user: Any = None, k: int = 5) -> pl.DataFrame:
        """Return each latent group's size, anchors and k most typical items; or only `user`'s groups."""
        check_k(k)
        if not isinstance(self.scorer, GroupScorer):
            raise KinrecError(f"A {self.name} model has no groups. Fit saglg for those.")
        return groups_frame(self.scorer, k) if user is None else user_groups_frame(self.scorer, user, k)

    def save(self, path: str | Path) -> None:
        """Write one file that holds the model, its ids, events, friends and catalogue."""
        model_file.write(
            Path(path), self.scorer, {"name": self.name, "settings": self.settings, "seed": self.seed}
        )

    def _query(self, users: Any, recent: Any) -> tuple[pl.Series, Query]:
        """Return the `user` column's values, and the same people in indices."""
        if users is None and isinstance(recent, Mapping):
            users = list(recent)
        if users is None and recent is None:
            raise KinrecError("Name a user, or give a visitor's items as `recent`.")
        names = [None] if users is None else [as_text(name) for name in listed(users)]
        indices = np.array([NO_USER]) if users is None else self.data.users.find(names)
        labels = self.data.users.labelled(pl.Series(names, dtype=pl.String))
        if recent is None:
            return labels, Query(indices)
        if isinstance(recent, Mapping):
            by_user = {as_text(user): items for user, items in recent.items()}
            for stranger in by_user.keys() - set(names):
                raise KinrecError(
                    f"`recent` has items for '{stranger}', who is not among the users asked for."
                )
            baskets = [listed(by_user.get(name or "", [])) for name in names]
        elif len(names) == 1:
            baskets = [listed(recent)]
        else:
            raise KinrecError("Recent items belong to one user. For several, map each user to their items.")
        found = [self.data.items.find(basket) for basket in baskets]
        skipped = [
            name for pair in zip(baskets, found, strict=True) for name, i in zip(*pair, strict=True) if i < 0
        ]
        if skipped:
            log.warning("Skipped %d unknown recent item(s), such as %r.", len(skipped), skipped[0])
        return labels, Query(indices, [items[items >= 0] for items in found])

    def _known_items(self, names: list[Any]) -> np.ndarray:
        indices = self.data.items.find(names)
        if (indices < 0).any():
            raise KinrecError(f"Item '{names[int(indices.argmin())]}' has no events in this model's data.")
        return indices

    def _lists(
        self, labels: pl.Series, query: Query, k: int, per_domain: bool, filters: Filters
    ) -> Iterator[pl.DataFrame]:
        check_k(k)
        selection = select(self.data, filters)
        if per_domain and not self.data.domains:
            raise KinrecError("Lists per domain need events with a domain column.")
        sources = pl.Series(self.ranker.sources(query), dtype=pl.String)
        tops: list[Top] = []
        waiting = 0
        for block in self._tracked(list(blocks(len(query), self.data.n_items)), "Ranking"):
            if waiting >= _ROWS_A_FRAME:
                yield self._user_frame(labels, sources, Top.joined(tops))
                tops, waiting = [], 0
            tops.append(self.ranker.top(query[block], selection, k, per_domain).shifted(block.start))
            waiting += len(tops[-1].rows)
        yield self._user_frame(labels, sources, Top.joined(tops))

    def _user_frame(self, labels: pl.Series, sources: pl.Series, top: Top) -> pl.DataFrame:
        # Indexing skips the query engine that `gather` goes through, which would double a live call's time.
        return self._frame({"user": labels[top.rows]}, top, source=sources[top.rows])

    def _frame(self, asked: dict[str, pl.Series], top: Top, **after_score: pl.Series) -> pl.DataFrame:
        item, *details = self._item_columns[top.items].get_columns()
        ranked = {"rank": top.ranks, "item": item, "score": top.scores}
        return pl.DataFrame(asked | ranked | after_score | {column.name: column for column in details})

    @cached_property
    def _item_columns(self) -> pl.DataFrame:
        details = self.data.item_details
        return details.select(name for name in ("item", "domain", "title") if name in details.columns)

    @staticmethod
    def _tracked(work: list[slice], description: str) -> Iterable[slice]:
        return track(work, description) if len(work) > 10 else work


def load(path: str | Path) -> Recommender:
    """Open a file written by `Recommender.save`. It needs neither the data nor PyTorch."""
    scorer, about = model_file.read(Path(path))
    return Recommender(scorer, **about)


def check_k(k: object) -> None:
    if not isinstance(k, Integral) or int(k) < 1:
        raise KinrecError(f"k is the length of a list, so a whole number from 1 up, not {k!r}.")
