"""The one form that every model learns from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kinrec.data.ids import SCOPE, Ids, as_text
from kinrec.data.options import ReadOptions
from kinrec.errors import KinrecError, unknown


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """An event log in indices, with the ids, friends and catalogue that go with it.

    Every user and item has at least one event, so a part cut from a data set knows nothing of the rest.
    """

    events: pl.DataFrame
    """`user` and `item` (Int32), then any of `time` (Datetime, µs, UTC), `rating` (Float64), `event`,
    `session` and `domain` (String). Oldest first; rows that tie, or have no time, keep the file's order."""
    users: Ids
    items: Ids
    friends: pl.DataFrame | None = None
    """Distinct `user`, `friend` (ids as text: either may have no events) and perhaps `time`."""
    catalog: pl.DataFrame | None = None
    """Distinct `item` (id as text, with `domain` where ids are per domain), then any other columns."""
    options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def encode(
        cls,
        table: pl.DataFrame,
        friends: pl.DataFrame | None = None,
        catalog: pl.DataFrame | None = None,
        options: ReadOptions | None = None,
    ) -> Self:
        """Build a data set from a clean table, which is like `events` but holds the user's ids."""
        options = options or ReadOptions()
        users, user = Ids.encode(table["user"])
        items, item = Ids.encode(table["item"], table["domain"] if options.item_ids == "per-domain" else None)
        table = table.with_columns(user=user, item=item)
        # Indices sort faster than text. Nanoseconds, where the source has them, decide the order and then go.
        ordered = oldest_first(table)
        events = ordered.with_columns(pl.selectors.datetime().dt.cast_time_unit("us"))
        data = cls(events, users, items, friends, catalog, options)
        return data if ordered is table else data.take(pl.lit(True))

    def __repr__(self) -> str:
        return (
            f"<kinrec data of {len(self.events):,} events, {self.n_users:,} users and {self.n_items:,} items>"
        )

    def _repr_html_(self) -> str:
        from kinrec.data.display import dataset_html

        return dataset_html(self)

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    def has(self, column: str) -> bool:
        return column in self.events.columns

    @cached_property
    def event_types(self) -> list[str]:
        return sorted(self.events["event"].drop_nulls().unique()) if self.has("event") else []

    def event_type(self, name: object) -> str:
        """Return an event type that the user named, if these events have it."""
        if not self.event_types:
            raise KinrecError(f"The events have no types, so none is '{name}'. Name a column as --event-col.")
        if as_text(name) not in self.event_types:
            raise unknown("event type", name, self.event_types)
        return as_text(name)

    @cached_property
    def seen(self) -> csr_array:
        """(users, items), one where the user has any event on the item."""
        return self.matrix(self.events)

    @cached_property
    def liked(self) -> csr_array:
        """(users, items), one where the user likes the item."""
        return self.seen if self.liked_events is self.events else self.matrix(self.liked_events)

    @cached_property
    def liked_events(self) -> pl.DataFrame:
        """The events on pairs whose latest rating and total weight, where they have them, are above zero."""
        bad_rating = pl.col("rating") <= 0
        if self.options.min_rating is not None:
            bad_rating |= pl.col("rating") < self.options.min_rating
        disliked = []
        if self.has("rating") and self.events.select(bad_rating.any()).item():
            disliked.append(bad_rating.drop_nulls().last().fill_null(False))
        if self.has("event") and self.options.weights:
            weight = pl.col("event").replace_strict(self.options.weights, default=1, return_dtype=pl.Float64)
            disliked.append(weight.sum() <= 0)
        if not disliked:
            return self.events
        return self.events.filter(~pl.any_horizontal(rule.over("user", "item") for rule in disliked))

    @cached_property
    def popularity(self) -> np.ndarray:
        """How many users like each item."""
        return np.bincount(self.liked.indices, minlength=self.n_items)

    @cached_property
    def activity(self) -> np.ndarray:
        """How many items each user likes."""
        return np.diff(self.liked.indptr)

    @cached_property
    def domains(self) -> list[str]:
        """The sorted names of the domains that hold an item; empty where the events have no domain."""
        return sorted(self._latest_domains.drop_nulls().unique()) if self.has("domain") else []

    @cached_property
    def item_domain(self) -> np.ndarray:
        """Each item's position in `domains`: that of its latest event. All zero without domains."""
        if not self.domains:
            return np.zeros(self.n_items, dtype=np.int32)
        return Ids(pl.Series(self.domains)).locate(self._latest_domains)

    @cached_property
    def links(self) -> pl.DataFrame:
        """`friends` in indices, between the users who have events. Empty without friends."""
        if self.friends is None:
            return pl.DataFrame(schema={"user": pl.Int32, "friend": pl.Int32})
        ends = {end: self.users.locate(self.friends[end]) for end in ("user", "friend")}
        return self.friends.with_columns(**ends).filter(pl.col("user") >= 0, pl.col("friend") >= 0)

    def events_of(self, user: int) -> pl.DataFrame:
        """Return one user's events, oldest first; none for -1."""
        rows = self._event_rows
        return self.events[rows.indices[rows.indptr[user] : rows.indptr[user + 1]]]

    def followed(self, user: str) -> np.ndarray:
        """Return the users with likings whom `user` follows. `user` is an id, and need have no events."""
        if self.friends is None:
            return np.empty(0, dtype=np.int32)
        followers, follows = self._follows
        [row] = followers.find([user])
        return follows.indices[follows.indptr[row] : follows.indptr[row + 1]]  # empty for row -1

    @cached_property
    def item_details(self) -> pl.DataFrame:
        """A row an item, in index order: `item`, `domain` if any, and the catalogue's other columns."""
        details = pl.DataFrame({"item": self.items.labels})
        if self.domains:
            details = details.with_columns(domain=self._latest_domains)
        if self.catalog is None:
            return details
        keys = self.catalog["item"]
        if self.items.scoped and "domain" in self.catalog.columns:
            rows = Ids(self.catalog["domain"] + SCOPE + keys).locate(self.items.keys)
        else:
            rows = Ids(keys).locate(self.items.text)
        others = self.catalog.select(pl.all().gather(pl.Series(rows).replace(-1, None)))
        return details.with_columns(others.drop(details.columns, strict=False).get_columns())

    def matrix(self, events: pl.DataFrame) -> csr_array:
        """Return (users, items), with one for each pair that occurs in `events`."""
        pairs = events["user"].to_numpy(), events["item"].to_numpy()
        matrix = csr_array((np.ones(len(events), dtype=np.float32), pairs), (self.n_users, self.n_items))
        matrix.data[:] = 1
        return matrix

    def take(self, keep: np.ndarray | pl.Series | pl.Expr) -> Self:
        """Return the events where `keep` holds, with only their own users and items, indexed afresh."""
        events = self.events.filter(keep)
        users, items = (events[name].unique(maintain_order=True).to_numpy() for name in ("user", "item"))
        events = events.with_columns(
            user=_inverse(users, self.n_users)[events["user"].to_numpy()],
            item=_inverse(items, self.n_items)[events["item"].to_numpy()],
        )
        return replace(self, events=events, users=self.users.take(users), items=self.items.take(items))

    def aligned(self, other: "Dataset") -> tuple[pl.DataFrame, Ids, Ids]:
        """Return the events of `other` in our indices, and our users and items extended by its new ones."""
        users, items = self.users.extended(other.users), self.items.extended(other.items)
        events = other.events.with_columns(
            user=users.locate(other.users.keys)[other.events["user"].to_numpy()],
            item=items.locate(other.items.keys)[other.events["item"].to_numpy()],
        )
        return events, users, items

    def joined(self, other: "Dataset") -> Self:
        """Return our events and those of `other`. Our indices hold; new users and items come after."""
        events, users, items = self.aligned(other)
        events = oldest_first(pl.concat([self.events, events], how="diagonal"))
        return replace(self, events=events, users=users, items=items)

    @cached_property
    def _event_rows(self) -> csr_array:
        rows = np.arange(len(self.events), dtype=np.int32)
        return csr_array((np.ones(len(rows), dtype=bool), (self.events["user"].to_numpy(), rows)))

    @cached_property
    def _follows(self) -> tuple[Ids, csr_array]:
        links = self.friends
        assert links is not None
        followers, rows = Ids.encode(links["user"])
        friends = self.users.locate(links["friend"])
        useful = (friends >= 0) & (self.activity[friends] > 0)
        return followers, csr_array(
            (useful[useful], (rows[useful], friends[useful])), (len(followers), self.n_users)
        )

    @cached_property
    def _latest_domains(self) -> pl.Series:
        return self.events.group_by("item").agg(pl.col("domain").drop_nulls().last()).sort("item")["domain"]


def oldest_first(events: pl.DataFrame) -> pl.DataFrame:
    if "time" not in events.columns or events["time"].is_sorted():
        return events
    return events.sort("time", maintain_order=True)


def _inverse(indices: np.ndarray, size: int) -> np.ndarray:
    inverse = np.full(size, -1, dtype=np.int32)
    inverse[indices] = np.arange(len(indices))
    return inverse
