"""The filters that every ranking call takes, and the items that they bar."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import TypedDict

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import Ids, as_text, listed
from kinrec.data.reading.kinds import ItemInDomain
from kinrec.errors import KinrecError, unknown
from kinrec.progress import log
from kinrec.recommender.matching import Matcher
from kinrec.recommender.ranker import Selection

_KEPT_MATCHES = 32


class Filters(TypedDict, total=False):
    """All apply before the cut, so a list is short only when too few items pass."""

    domain: object
    allow: Iterable[object] | None
    deny: Iterable[object] | None
    where: Mapping[str, object] | None
    exclude: str | Sequence[str]


class Sieve:
    """Turns filters into a selection. What depends on the catalogue alone is worked out once."""

    def __init__(self, data: Dataset) -> None:
        self._data, details = data, data.item_details
        self.unavailable = np.zeros(data.n_items, dtype=bool)
        if "available" in details.columns:
            self.unavailable = ~details["available"].cast(pl.Boolean).fill_null(True).to_numpy()
        self._always_barred = _indices(self.unavailable)
        self._matching = lru_cache(_KEPT_MATCHES, typed=True)(Matcher(details).rows)

    def select(self, filters: Filters, *, keep_unavailable: bool = False) -> Selection:
        for name in filters.keys() - Filters.__annotations__.keys():
            raise unknown("option", name, Filters.__annotations__)
        exclude = filters.get("exclude", "seen")
        exclude = exclude if isinstance(exclude, str) else [as_text(name) for name in listed(exclude)]
        barred = list(self._barred(filters))
        if not barred:
            return Selection(exclude, None if keep_unavailable else self._always_barred)
        return Selection(
            exclude, _indices(reduce(or_, barred if keep_unavailable else [*barred, self.unavailable]))
        )

    def _barred(self, filters: Filters) -> Iterator[np.ndarray]:
        data = self._data
        if (domain := filters.get("domain")) is not None:
            yield data.item_domain != _domain_index(data, as_text(domain))
        if (allow := filters.get("allow")) is not None:
            yield ~_named(data, listed(allow), domain)
        if (deny := filters.get("deny")) is not None:
            yield _named(data, listed(deny), domain)
        if not isinstance(where := filters.get("where") or {}, Mapping):
            raise KinrecError(
                f"`where` maps catalogue columns to values, as in {{'brand': 'Acme'}}, not {where!r}."
            )
        for column, wanted in where.items():
            values = listed(wanted)
            if not all(isinstance(value, Hashable) for value in values):
                raise KinrecError(f"`where` takes one or more values for '{column}', not {wanted!r}.")
            matching = self._matching(column, *values)
            if values and not matching.any():
                log.warning("No item with events has %r in the catalogue column %r.", values[0], column)
            yield ~matching


def _indices(barred: np.ndarray) -> np.ndarray | None:
    return np.flatnonzero(barred) if barred.any() else None


def _domain_index(data: Dataset, name: str) -> int:
    if not data.domains:
        raise KinrecError("This model's events have no domain. Fit it on events with a domain column.")
    if name not in data.domains:
        raise unknown("domain", name, data.domains)
    return data.domains.index(name)


def find_items(items: Ids, names: Sequence[object], domain: object) -> np.ndarray:
    """Return each item's index, or -1. Where ids are per domain, a `domain` filter says which is meant."""
    return items.find([in_domain(name, domain) for name in names] if items.scoped else names)


def in_domain(name: object, domain: object) -> object:
    if isinstance(name, ItemInDomain) and name.domain is not None:
        domain = name.domain
    if domain is None or isinstance(name, tuple):
        return name
    return domain, as_text(name).removeprefix(f"{as_text(domain)}:")


def _named(data: Dataset, names: list[object], domain: object) -> np.ndarray:
    found = find_items(data.items, names, domain)
    if len(found) and (found < 0).all():
        log.warning("No item in an allow or deny list is known; the first is %r.", names[0])
    named = np.zeros(data.n_items, dtype=bool)
    named[found[found >= 0]] = True
    return named
