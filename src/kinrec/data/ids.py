"""The user's own ids, and the indices that stand for them inside."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import polars as pl

from kinrec.errors import KinrecError

SCOPE = "\x1f"
"""Joins a domain and an id into one key where ids are per domain."""


def as_text(value: object) -> str:
    """Spell an id as it is kept: 7, 7.0 and "7" are one id, and so are both ways to encode "ë"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return normalize("NFC", str(value).strip())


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


@dataclass(frozen=True, eq=False)
class Ids:
    """Distinct ids as text; an id's index is its position."""

    keys: pl.Series
    integer: bool = False
    """They came as integers, and go back as integers."""
    scoped: bool = False
    """Each key is a domain, `SCOPE`, then an id that holds in that domain alone."""

    @classmethod
    def encode(cls, column: pl.Series, scopes: pl.Series | None = None) -> tuple[Self, np.ndarray]:
        """Return the distinct ids of `column` in order of first appearance, and each row's index."""
        integer = column.dtype.is_integer()
        if scopes is not None:
            column = scopes + SCOPE + column.cast(pl.String)
        # One pass of hashing finds where each row's id first appears; the rest is arithmetic.
        rows = column.to_frame("id").with_row_index()
        first = rows.select(pl.col("index").first().over("id")).to_series().to_numpy()
        is_first = first == rows["index"].to_numpy()
        ids = cls(column.filter(is_first).cast(pl.String).rechunk(), integer, scoped=scopes is not None)
        return ids, (np.cumsum(is_first, dtype=np.int32) - 1)[first]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def text(self) -> pl.Series:
        """The ids as text, without their domains."""
        return self.keys.str.splitn(SCOPE, 2).struct[1] if self.scoped else self.keys

    @cached_property
    def labels(self) -> pl.Series:
        """The ids as the user gave them."""
        return self.labelled(self.text)

    def labelled(self, text: pl.Series) -> pl.Series:
        """Return ids in the type that ours came in, unless that would change one of them."""
        for dtype in (pl.Int64, pl.Int128) if self.integer else ():
            numbers = text.cast(dtype, strict=False)
            if numbers.cast(pl.String).equals(text):
                return numbers
        return text

    def name(self, index: int) -> str:
        """Return one id as `find` takes it."""
        return self.keys[index].replace(SCOPE, ":", 1) if self.scoped else self.keys[index]

    def locate(self, keys: pl.Series) -> np.ndarray:
        """Return the index of each key, or -1. For whole columns; `find` is for what a user types."""
        return _positions(keys, self.keys)

    def find(self, names: Iterable[object]) -> np.ndarray:
        """Return the index of each name, or -1.

        A per-domain id is named `domain:id` or `(domain, id)`, or bare where only one domain has it.
        """
        find_one = self._find_scoped if self.scoped else self._find_plain
        return np.array([find_one(name) for name in names], dtype=np.int32)

    def take(self, indices: np.ndarray) -> Self:
        return replace(self, keys=self.keys.gather(indices))

    def extended(self, other: "Ids") -> Self:
        """Return these ids, with their indices unchanged, followed by those of `other` that are new."""
        new = other.keys.filter(self.locate(other.keys) < 0)
        return replace(self, keys=pl.concat([self.keys, new], rechunk=True))

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.keys.to_list(), range(len(self)), strict=True))

    @cached_property
    def _scopes(self) -> list[str]:
        return sorted(self.keys.str.splitn(SCOPE, 2).struct[0].unique())

    def _find_plain(self, name: object) -> int:
        return self._index.get(as_text(name), -1)

    def _find_scoped(self, name: object) -> int:
        if isinstance(name, tuple):
            return self._index.get(SCOPE.join(map(as_text, name)), -1)
        text = as_text(name)
        for scope in self._scopes:
            if (
                text.startswith(f"{scope}:")
                and (key := scope + SCOPE + text[len(scope) + 1 :]) in self._index
            ):
                return self._index[key]
        homes = [scope for scope in self._scopes if scope + SCOPE + text in self._index]
        if len(homes) > 1:
            raise KinrecError(
                f"Item '{text}' is in the domains {' and '.join(homes)}. "
                f"Name one as DOMAIN:ID, such as '{homes[0]}:{text}'."
            )
        return self._index[homes[0] + SCOPE + text] if homes else -1


def _positions(values: pl.Series, distinct: pl.Series) -> np.ndarray:
    table = pl.DataFrame({"key": distinct, "index": np.arange(len(distinct), dtype=np.int32)})
    joined = values.to_frame("key").join(table, on="key", how="left", maintain_order="left")
    return joined["index"].fill_null(-1).to_numpy()
