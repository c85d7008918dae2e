"""The filters that every ranking call takes, and the items that they bar."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypedDict

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import as_text
from kinrec.errors import KinrecError, unknown
from kinrec.recommender.ranker import Selection


class Filters(TypedDict, total=False):
    """All apply before the cut, so a list is short only when too few items pass."""

    domain: object
    allow: Iterable[object] | None
    deny: Iterable[object] | None
    where: Mapping[str, object] | None
    exclude: str | Sequence[str]


def select(data: Dataset, filters: Filters) -> Selection:
    for name in filters.keys() - Filters.__annotations__.keys():
        raise unknown("option", name, Filters.__annotations__)
    details = data.item_details
    passes = np.ones(data.n_items, dtype=bool)
    if "available" in details.columns:
        passes &= details["available"].cast(pl.Boolean).fill_null(True).to_numpy()
    if (domain := filters.get("domain")) is not None:
        passes &= data.item_domain == _domain_index(data, as_text(domain))
    if (allow := filters.get("allow")) is not None:
        passes &= _named(data, allow)
    if (deny := filters.get("deny")) is not None:
        passes &= ~_named(data, deny)
    for column, wanted in (filters.get("where") or {}).items():
        if column not in details.columns:
            raise unknown("catalogue column", column, details.columns)
        passes &= _matches(details[column], listed(wanted))
    return Selection(filters.get("exclude", "seen"), None if passes.all() else np.flatnonzero(~passes))


def listed(names: Any) -> list[Any]:
    """Take one id, or any collection of ids, as a list."""
    if hasattr(names, "to_pylist"):
        return names.to_pylist()
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def _domain_index(data: Dataset, name: str) -> int:
    if not data.domains:
        raise KinrecError("This model's events have no domain. Fit it on events with a domain column.")
    if name not in data.domains:
        raise unknown("domain", name, data.domains)
    return data.domains.index(name)


def _named(data: Dataset, names: Iterable[object]) -> np.ndarray:
    return np.isin(np.arange(data.n_items), data.items.find(listed(names)))


def _matches(column: pl.Series, values: list[object]) -> np.ndarray:
    """Compare as numbers where either side holds them: a CSV file and a command line hold only text."""
    wanted = pl.Series([as_text(value) for value in values], dtype=pl.String)
    if column.dtype.is_nested():
        raise KinrecError(f"The catalogue column '{column.name}' holds lists; `where` needs single values.")
    if column.dtype == pl.Boolean or all(isinstance(value, bool) for value in values):
        column, wanted = column.cast(pl.String).str.to_lowercase(), wanted.str.to_lowercase()
    elif column.dtype.is_float() or (column.name != "item" and all(isinstance(v, Real) for v in values)):
        column, wanted = column.cast(pl.Float64, strict=False), wanted.cast(pl.Float64, strict=False)
    else:
        column = column.cast(pl.String)
    return column.is_in(wanted.implode()).fill_null(False).to_numpy()
