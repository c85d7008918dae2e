"""`read`: events, friends and a catalogue in, a `Dataset` out."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.options import ReadOptions
from kinrec.errors import KinrecError, unknown

ROLES = ("user", "item", "time", "rating", "event", "session", "domain")


def read(source: Any, *, friends: Any = None, catalog: Any = None, **options: Any) -> Dataset:
    """Read events, with their friends and catalogue."""
    names = [option.name for option in fields(ReadOptions)]
    for name in options.keys() - names:
        raise unknown("option", name, ["friends", "catalog", *names])
    if isinstance(source, Dataset):
        return source
    chosen = ReadOptions(**options)
    table = _load(source)
    table = table.select(role for role in ROLES if role in table.columns)
    if "rating" in table.columns:
        table = table.cast({"rating": pl.Float64})
    if "time" in table.columns:
        table = table.with_columns(time=_times(table["time"]))
    if friends is not None:
        friends = _load(friends).select(pl.col("user", "friend").cast(pl.String))
        if chosen.mutual:
            friends = pl.concat([friends, friends.select(user="friend", friend="user")])
        friends = friends.filter(pl.col("user") != pl.col("friend")).unique(maintain_order=True)
    if catalog is not None:
        catalog = _load(catalog).cast({"item": pl.String}).unique("item", maintain_order=True)
    table = table.with_columns(pl.col("^(event|session|domain)$").cast(pl.String))
    return Dataset.encode(table, friends, catalog, chosen)


def read_like(source: Any, data: Dataset) -> Dataset:
    """Read a test, validation or update file as `data` was read."""
    other = read(source, **asdict(data.options))
    if (data.items.locate(other.items.keys) < 0).all() and (data.users.locate(other.users.keys) < 0).all():
        raise KinrecError("These events have no id in common with the training events.")
    return other


def read_ids(path: Path) -> list[str]:
    """Read user ids, one a line."""
    return [line.strip() for line in Path(path).read_text("utf-8-sig").splitlines() if line.strip()]


def _load(source: Any) -> pl.DataFrame:
    if isinstance(source, list | tuple):
        return pl.concat(map(_load, source), how="diagonal_relaxed")
    if not isinstance(source, str | Path):
        return pl.DataFrame(source)
    path = Path(source)
    if path.suffix == ".parquet":
        return pl.read_parquet(path, glob=False)
    if path.suffix == ".txt":
        rows = [line.split() for line in path.read_text().splitlines() if line.strip()]
        return pl.DataFrame(
            [(row[0], item) for row in rows for item in row[1:]], ["user", "item"], orient="row"
        )
    return pl.read_csv(path, separator="\t" if path.suffix == ".tsv" else ",", infer_schema=False, glob=False)


def _times(column: pl.Series) -> pl.Series:
    numbers = column.cast(pl.Int64, strict=False)
    if not column.dtype.is_temporal() and not numbers.has_nulls():
        column = numbers * 1_000_000
    elif column.dtype == pl.String:
        column = column.str.to_datetime(time_zone="UTC")
    return column.cast(pl.Datetime("us", "UTC"))
