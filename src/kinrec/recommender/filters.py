"""The filters that every ranking call takes, and the items that they bar."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypedDict

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import as_text
from kinrec.errors import KinrecError, unknown
from kinrec.progress import log
from kinrec.recommender.ranker import Selection

_TRUTHS = {"yes": "true", "1": "true", "no": "false", "0": "false"}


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
        passes &= _named(data, listed(allow), domain)
    if (deny := filters.get("deny")) is not None:
        passes &= ~_named(data, listed(deny), domain)
    if not isinstance(where := filters.get("where") or {}, Mapping):
        raise KinrecError(
            f"`where` maps catalogue columns to values, as in {{'brand': 'Acme'}}, not {where!r}."
        )
    for column, wanted in where.items():
        if column not in details.columns:
            raise unknown("catalogue column", column, details.columns)
        passes &= _matches(details[column], listed(wanted))
    exclude = filters.get("exclude", "seen")
    exclude = exclude if isinstance(exclude, str) else [as_text(name) for name in listed(exclude)]
    return Selection(exclude, None if passes.all() else np.flatnonzero(~passes))


def listed(names: Any) -> list[Any]:
    """Take one id, or any collection of ids, as a list."""
    shape: tuple[int, ...] = getattr(names, "shape", ())
    if len(shape) == 2:
        if shape[1] != 1:
            raise KinrecError(f"Give one column of ids, not a table of {shape[1]} columns.")
        return list(names[:, 0] if isinstance(names, np.ndarray) else pl.DataFrame(names).to_series())
    if hasattr(names, "to_pylist"):
        return names.to_pylist()
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def _domain_index(data: Dataset, name: str) -> int:
    if not data.domains:
        raise KinrecError("This model's events have no domain. Fit it on events with a domain column.")
    if name not in data.domains:
        raise unknown("domain", name, data.domains)
    return data.domains.index(name)


def _named(data: Dataset, names: list[object], domain: object) -> np.ndarray:
    if data.items.scoped and domain is not None:
        prefix = f"{as_text(domain)}:"
        names = [n if isinstance(n, tuple) else (domain, as_text(n).removeprefix(prefix)) for n in names]
    found = data.items.find(names)
    if len(found) and (found < 0).all():
        log.warning("No item in an allow or deny list is known; the first is %r.", names[0])
    return np.isin(np.arange(data.n_items), found)


def _is_number(value: object) -> bool:
    """Digits alone may be a code such as 007, so text counts only with a decimal point."""
    return isinstance(value, Real) or bool(re.fullmatch(r"-?\d+\.\d+", str(value)))


def _matches(column: pl.Series, values: list[object]) -> np.ndarray:
    """Compare as numbers where either side holds them: a CSV file and a command line hold only text."""
    wanted = pl.Series([as_text(value) for value in values], dtype=pl.String)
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
