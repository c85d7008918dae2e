"""A fitted model that speaks the user's own ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Self, Unpack

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import listed
from kinrec.errors import KinrecError, unknown
from kinrec.models.registry import spec_text
from kinrec.progress import log, track
from kinrec.recommender import model_file
from kinrec.recommender.bulk import bulk_lister
from kinrec.recommender.candidates import Strangers, for_candidates, ordered
from kinrec.recommender.export import export
from kinrec.recommender.filters import Filters, Sieve, find_items
from kinrec.recommender.groups import groups_frame, user_groups_frame
from kinrec.recommender.people import People, Person, find, persons, query_of
from kinrec.recommender.ranker import Ranker, Selection
from kinrec.recommender.reasons import reasons_frame
from kinrec.recommender.results import Answer, Results
from kinrec.scoring.groups import GroupScorer
from kinrec.scoring.scorer import NO_USER, Change, Scorer
from kinrec.scoring.topk import Top, by_blocks

_ROWS_A_FRAME = 200_000
_SCORES_A_FRAME = 1_000_000_000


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

    def _repr_html_(self) -> str:
        from kinrec.data.display import model_html

        return model_html(self.name, self.settings, self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        """Send another process the model, and not the caches around it."""
        return type(self), (self.scorer, self.name, self.settings, self.seed)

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
        selection, people = self._selection(k, per_domain, filters), self._find(users, recent)
        return self._user_frame(people, self.ranker.lists(people.query, selection, k, per_domain, "Ranking"))

    def answer(
        self, people: Sequence[Person], k: int = 10, *, per_domain: bool = False, **filters: Unpack[Filters]
    ) -> list[Answer]:
        """Return `recommend`'s lists as plain Python, for any mix of users and visitors."""
        selection, (_, query, skipped) = self._selection(k, per_domain, filters), find(self.scorer, people)
        top = self.ranker.lists(query, selection, k, per_domain)
        return self._results.answers(self.ranker.sources(query), skipped, top)

    def recommend_all(
        self, k: int = 10, *, per_domain: bool = False, device: str = "cpu", **filters: Unpack[Filters]
    ) -> pl.DataFrame:
        """Return the k best items for every user. `device="cuda"` ranks on a GPU."""
        return pl.concat(self.stream_all(k, per_domain=per_domain, device=device, **filters))

    def stream_all(
        self,
        k: int = 10,
        *,
        per_domain: bool = False,
        users: slice = slice(None),
        device: str = "cpu",
        **filters: Unpack[Filters],
    ) -> Iterator[pl.DataFrame]:
        """Yield `recommend_all` in bounded parts. `users` is a range of positions in `data.users`."""
        everyone, selection = range(self.data.n_users)[users], self._selection(k, per_domain, filters)
        lister = bulk_lister(self.ranker, selection, k, per_domain, len(everyone), device)
        longest = min(k * (len(self.data.domains) if per_domain else 1), self.data.n_items)
        size = max(1, min(_ROWS_A_FRAME // longest, _SCORES_A_FRAME // self.data.n_items))

        def part(start: int) -> pl.DataFrame:
            indices = np.array(everyone[start : start + size], dtype=np.int64)
            query = query_of(self.scorer, indices, self.data.users.keys[indices].to_list())
            labels = self.data.users.labels[indices]
            return self._results.user_frame(labels, self.ranker.sources(query), lister(query))

        starts = range(0, len(everyone) or 1, size)
        return map(part, track(starts, "Ranking") if len(starts) > 1 else starts)

    def rank(self, user: Any, items: Any, *, recent: Any = None, **filters: Unpack[Filters]) -> pl.DataFrame:
        """Return each of `items` once, best first, for a user or with None for a visitor.

        Unavailable items and then unknown ones come last, with no score. Only a filter leaves one out.
        """
        people, names = self._find_one(user, [] if user is None and recent is None else recent), listed(items)
        filters = for_candidates(filters)
        selection = self._sieve.select(filters, keep_unavailable=True)
        found = find_items(self.data.items, names, filters.get("domain"))
        [scores] = self.ranker.scores(people.query, selection)
        known = self._user_frame(people, ordered(scores, found[found >= 0], self._sieve.unavailable))
        known = known.with_columns(pl.col("score").fill_nan(None))
        if (found >= 0).all():
            return known
        strangers = self._strangers.passing(list(compress(names, found < 0)), filters)
        if strangers.is_empty():
            return known
        last = strangers.select(self._results.items.columns).with_columns(
            user=pl.lit(self._labels(people)).first(),
            rank=pl.int_range(pl.len()) + len(known) + 1,
            source=pl.lit(self.ranker.sources(people.query)[0]),
        )
        return pl.concat([known, last], how="diagonal_relaxed")

    def similar(self, items: Any = None, k: int = 10, **filters: Unpack[Filters]) -> pl.DataFrame:
        """Return the k items most like each of `items`, or like every item if none is named."""
        check_k(k)
        queries = np.arange(self.data.n_items) if items is None else self._known_items(listed(items))
        selection = self._sieve.select(filters)
        alike = partial(self.ranker.similar, selection=selection, k=k)
        top = by_blocks(alike, queries, self.data.n_items, "Finding similar items")
        asked = [self.data.items.labels[queries].alias("query")]
        if self.data.items.scoped:
            asked.append(self.data.item_details["domain"][queries].alias("query_domain"))
        return self._results.frame(asked, top)

    def explain(self, user: Any, item: Any, *, recent: Any = None, k: int = 10) -> pl.DataFrame:
        """Return up to k things of each kind that led to `item` for `user`, the weightiest first.

        `measure` says whether a weight is an exact share of the score, an attention weight, or a likeness.
        """
        check_k(k)
        query, [index] = self._find_one(user, recent).query, self._known_items([item]).tolist()
        return reasons_frame(self.data, self.ranker.reasons(query, index), k)

    def history(self, user: Any, k: int | None = None) -> pl.DataFrame:
        """Return the user's events, or their last k, newest first. An unknown user has none."""
        if k is not None:
            check_k(k)
        events = self.data.events_of(*self.data.users.find([user])).reverse()[:k]
        shown = self._results.items[events["item"]]
        return shown.hstack(events.drop("user", *shown.columns, strict=False).get_columns())

    def embeddings(self, side: Literal["user", "item"] = "item") -> pl.DataFrame:
        """Return each id with its vector. A score is the inner product of a user's and an item's."""
        if side not in ("user", "item"):
            raise unknown("side", side, ["user", "item"])
        if (vectors := self.scorer.vectors(side)) is None:
            raise KinrecError(
                f"This {self.name} model has no {side} vectors. Fit sgcf for those: --model sgcf."
            )
        ids = self._results.items if side == "item" else self.data.users.labels.to_frame("user")
        return ids.with_columns(vector=pl.Series(vectors))

    def export(self, folder: str | Path) -> dict[str, Any]:
        """Write users.parquet, items.parquet and vectors.json. Return the last, which names the metric."""
        items = self.embeddings("item").with_columns(available=~self._sieve.unavailable)
        return export(Path(folder), self.embeddings("user"), items, self.spec)

    def groups(self, user: Any = None, k: int = 5) -> pl.DataFrame:
        """Return each latent group's size, anchors and k most typical items; or only `user`'s groups."""
        check_k(k)
        if not isinstance(self.scorer, GroupScorer):
            raise KinrecError(f"A {self.name} model has no groups. Fit saglg for those.")
        return groups_frame(self.scorer, k) if user is None else user_groups_frame(self.scorer, user, k)

    def update(self, events: Any = None, *, friends: Any = None, catalog: Any = None, **options: Any) -> Self:
        """Return a model that also holds these events, friends or catalogue rows, without training.

        Each is whatever `read` takes, and is read as the model's own data was unless `options` say otherwise.
        Events that the model already holds are not added twice.
        """
        from kinrec.recommender.changes import updated_data

        return self._holding(updated_data(self.data, events, friends, catalog, options))

    def forget(self, users: Any) -> Self:
        """Return a model without these users' ids, events, vectors and links.

        What they taught the other vectors stays until the model is fitted again.
        """
        from kinrec.recommender.changes import data_without

        return self._holding(data_without(self.data, users))

    def save(self, path: str | Path) -> None:
        """Write one file that holds the model, its ids, events, friends and catalogue."""
        model_file.write(
            Path(path), self.scorer, {"name": self.name, "settings": self.settings, "seed": self.seed}
        )

    def _holding(self, data: Dataset) -> Self:
        return replace(self, scorer=self.scorer.updated(Change.between(self.data, data)))

    def _find(self, users: Any, recent: Any) -> People:
        people = find(self.scorer, persons(users, recent))
        if skipped := [name for names in people.skipped.values() for name in names]:
            log.warning("Skipped %d unknown recent item(s), such as %r.", len(skipped), skipped[0])
        return people

    def _find_one(self, user: Any, recent: Any) -> People:
        people = self._find(user, recent)
        if len(people.names) != 1:
            raise KinrecError(f"This takes one user at a time, not {len(people.names)}.")
        return people

    def _known_items(self, names: list[Any]) -> np.ndarray:
        indices = self.data.items.find(names)
        if (indices < 0).any():
            raise KinrecError(f"Item '{names[int(indices.argmin())]}' has no events in this model's data.")
        return indices

    def _selection(self, k: int, per_domain: bool, filters: Filters) -> Selection:
        """Check a request for lists."""
        check_k(k)
        if per_domain and not self.data.domains:
            raise KinrecError("Lists per domain need events with a domain column.")
        return self._sieve.select(filters)

    def _labels(self, people: People) -> pl.Series:
        if len(people.names) == 1 and (user := people.query.users.item()) != NO_USER:
            return self.data.users.labels.slice(user, 1)  # the usual live call, at a tenth of the cost
        return self.data.users.labelled(pl.Series(people.names, dtype=pl.String))

    def _user_frame(self, people: People, top: Top) -> pl.DataFrame:
        return self._results.user_frame(self._labels(people), self.ranker.sources(people.query), top)

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.data)

    @cached_property
    def _strangers(self) -> Strangers:
        return Strangers(self.data)

    @cached_property
    def _results(self) -> Results:
        return Results(self.data)


def load(path: str | Path) -> Recommender:
    """Open a file written by `Recommender.save`. It needs neither the data nor PyTorch."""
    scorer, about = model_file.read(Path(path))
    return Recommender(scorer, **about)


def check_k(k: object) -> None:
    if not isinstance(k, Integral) or int(k) < 1:
        raise KinrecError(f"k is the length of a list, so a whole number from 1 up, not {k!r}.")
