"""The filters that every ranking call takes, and the items that they bar."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial, reduce
from numbers import Real
from operator import or_
from typing import TypedDict

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import as_text, listed
from kinrec.errors import KinrecError, unknown
from kinrec.progress import log
from kinrec.recommender.ranker import Selection

_TRUTHS = {"yes": "true", "1": "true", "no": "false", "0": "false"}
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
        self._matching = lru_cache(_KEPT_MATCHES, typed=True)(partial(_matches, details))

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
            yield ~self._matching(column, *values)


def _indices(barred: np.ndarray) -> np.ndarray | None:
    return np.flatnonzero(barred) if barred.any() else None


def _domain_index(data: Dataset, name: str) -> int:
    if not data.domains:
        raise KinrecError("This model's events have no domain. Fit it on events with a domain column.")
    if name not in data.domains:
        raise unknown("domain", name, data.domains)
    return data.domains.index(name)


def find_items(data: Dataset, names: list[object], domain: object) -> np.ndarray:
    """Return each item's index, or -1. Where ids are per domain, a `domain` filter says which is meant."""
    if data.items.scoped and domain is not None:
        prefix = f"{as_text(domain)}:"
        names = [n if isinstance(n, tuple) else (domain, as_text(n).removeprefix(prefix)) for n in names]
    return data.items.find(names)


def _named(data: Dataset, names: list[object], domain: object) -> np.ndarray:
    found = find_items(data, names, domain)
    if len(found) and (found < 0).all():
        log.warning("No item in an allow or deny list is known; the first is %r.", names[0])
    named = np.zeros(data.n_items, dtype=bool)
    named[found[found >= 0]] = True
    return named


def _is_number(value: object) -> bool:
    """Digits alone may be a code such as 007, so text counts only with a decimal point."""
    return isinstance(value, Real) or bool(re.fullmatch(r"-?\d+\.\d+", str(value)))


def _matches(details: pl.DataFrame, name: str, *values: object) -> np.ndarray:
    """Compare as numbers where either side holds them: a CSV file and a command line hold only text."""
    if name not in details.columns:
        raise unknown("catalogue column", name, details.columns)
    column, wanted = details[name], pl.Series([as_text(value) for value in values], dtype=pl.String)
    if column.dtype.is_nested():
        raise KinrecError(f"The catalogue column '{column.name}' holds lists; `where` needs single values.")
    if column.dtype == pl.Boolean or all(isinstance(value, bool) for value in values):
        column, wanted = (
            side.cast(pl.String).str.to_lowercase().replace(_TRUTHS) for side in (column, wanted)
        )
    elif column.dtype.is_float() or (column.name != "item" and all(map(_is_number, values))):
        column, wanted = column.cast(pl.Float64, strict=False), wanted.cast(pl.Float64, strict=False)
    else:
        column = column.cast(pl.String)
    return column.is_in(wanted.implode()).fill_null(False).to_numpy()
