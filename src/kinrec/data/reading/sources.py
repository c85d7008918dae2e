"""Everything that `read` takes, turned into tables: paths, streams, frames, matrices and lists of them."""

import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl
from scipy.sparse import issparse

from kinrec.data.dataset import Dataset
from kinrec.data.ids import as_text
from kinrec.data.reading.formats import check_size, drain, parse
from kinrec.data.reading.kinds import Reading
from kinrec.data.reading.table import Table, numbered
from kinrec.data.words import quoted
from kinrec.errors import KinrecError


def tables(source: Any, reading: Reading) -> Iterator[tuple[Table, str | None]]:
    """Yield each table in `source`, with the domain that a mapping gives it."""
    if isinstance(source, Mapping) and (
        all(map(_is_whole_table, source.values())) or not reading.is_header(list(source))
    ):
        for domain, part in source.items():
            if isinstance(part, list) and not all(map(_is_source, part)):
                raise KinrecError(
                    f"The keys {quoted(list(source))} name neither the columns nor domains of events."
                )
            yield from ((table, as_text(domain)) for table, _ in tables(part, reading))
    elif isinstance(source, list | tuple) and all(map(_is_source, source)):
        for part in source:
            yield from tables(part, reading)
    elif isinstance(source, str | os.PathLike):
        yield _from_path(Path(source), reading), None
    elif hasattr(source, "read"):
        name = str(getattr(source, "name", "the stream"))
        yield parse(drain(source, name), name, reading), None
    else:
        yield _from_memory(source, f"the {reading.kind.name} table"), None


def _is_whole_table(part: object) -> bool:
    """Tell a domain's table from a column, since a domain may be called `movie` as an item column is."""
    if isinstance(part, str):
        return Path(part).suffix != "" and os.path.lexists(part)
    return isinstance(part, os.PathLike) or len(getattr(part, "shape", ())) == 2


def _is_source(part: object) -> bool:
    """Tell a list of sources from a list of rows."""
    if isinstance(part, Mapping):
        return all(
            isinstance(value, list | os.PathLike) or hasattr(value, "shape") for value in part.values()
        )
    return not isinstance(part, list | tuple | int | float)


def _from_path(path: Path, reading: Reading) -> Table:
    name = str(path)
    if name == "-":
        return parse(drain(sys.stdin.buffer, "standard input"), "standard input", reading)
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on ~$book.xlsx)
    try:
        if path.is_dir():
            return _from_folder(path, reading)
        check_size(path.stat().st_size, name)
        with path.open("rb") as file:
            data = file.read() if path.is_file() else drain(file, name)
    except FileNotFoundError:
        beside = [other.name for other in path.parent.glob("*")]
        hint = "".join(
            f" Did you mean {path.with_name(near)}?" for near in get_close_matches(path.name, beside, 1)
        )
        raise KinrecError(f"{name}: no such file.{hint}") from None
    except OSError as error:
        raise KinrecError(f"{name}: cannot read it ({error.strerror}).") from None
    return parse(data, name, reading)


def _from_folder(folder: Path, reading: Reading) -> Table:
    """Read the parts that Spark or a warehouse wrote. A folder `domain=toys` gives its parts a column."""
    parts = []
    for path in sorted(folder.rglob("*")):
        steps = path.relative_to(folder).parts
        is_part = path.suffix.lower() in (".parquet", ".pq") or path.name.startswith("part-")
        if is_part and path.is_file() and not any(step.startswith(("_", ".")) for step in steps):
            keys = dict(unquote(step).split("=", 1) for step in steps[:-1] if "=" in step)
            values = {
                key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in keys.items()
            }
            part = _from_path(path, reading)
            added = {key: pl.lit(value, pl.String) for key, value in values.items() if key not in part.frame}
            parts.append(replace(part, frame=part.frame.with_columns(**added)))
    if not parts:
        raise KinrecError(f"{folder}: the folder holds no Parquet parts. Name the files to read.")
    ends = np.cumsum([len(part.frame) for part in parts])

    def place(row: int) -> str:
        at = int(np.searchsorted(ends, row, side="right"))
        return f"{parts[at].place(row - int(ends[at]) + len(parts[at].frame))} of {parts[at].name}"

    reading.notes.append(f"{folder}: read {len(parts):,} parts as one table.")
    return Table(stacked([part.frame for part in parts]), str(folder), parts[0].headed, place)


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Put frames one under another. Integers that meet floats or text become text, so no id is rounded."""
    if len(frames) == 1:
        return frames[0]
    integer = {name for frame in frames for name in frame.select(pl.selectors.integer()).columns}
    floating = {name for frame in frames for name in frame.select(pl.selectors.float()).columns}
    mixed = pl.selectors.by_name(integer & floating, require_all=False)
    texts = [frame.with_columns(mixed.cast(pl.String).str.strip_suffix(".0")) for frame in frames]
    try:
        return pl.concat(texts, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise KinrecError(
            f"The tables hold different types in one column ({str(error).splitlines()[0]})."
        ) from None


def _from_memory(source: Any, name: str) -> Table:
    if isinstance(source, Dataset):
        ids = {"user": source.users.labels, "item": source.items.labels}
        return Table(source.events.with_columns(**{r: ids[r].gather(source.events[r]) for r in ids}), name)
    if issparse(source):
        cells = source.tocsr().tocoo()
        frame = pl.DataFrame({"user": cells.row, "item": cells.col, "rating": cells.data})
        return Table(frame.drop("rating") if (cells.data == 1).all() else frame, "the matrix")
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(source, name)
    is_rows = isinstance(source, np.ndarray) or (
        isinstance(source, list | tuple) and isinstance(source[0], list | tuple)
    )
    try:
        if source is None or isinstance(source, bytes):
            raise TypeError("it holds no columns")
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            return Table(source.lazy().collect(), name)
        frame = pl.DataFrame(
            source, orient="row" if is_rows else None, infer_schema_length=None, strict=False
        )
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise KinrecError(
            f"Cannot read a {type(source).__name__} as a table ({str(error).splitlines()[0]}). "
            "Give a path, a pandas, Polars or Arrow table, or a SciPy sparse matrix."
        ) from None
    if is_rows:
        frame.columns = numbered(frame.width)
    return Table(frame, name, headed=not is_rows)


def _from_pandas(source: Any, name: str) -> Table:
    headed = list(source.columns) != list(range(source.shape[1]))
    if indexed := [
        level for level in source.index.names if level is not None and level not in source.columns
    ]:
        source = source.reset_index(indexed)
    names = list(map(str, source.columns)) if headed else numbered(source.shape[1])
    if len(set(names)) < len(names):
        raise KinrecError(
            f"{name}: two columns are called {quoted(max(names, key=names.count))}. Rename one."
        )
    columns = {column: _from_pandas_column(source.iloc[:, at]) for at, column in enumerate(names)}
    return Table(pl.DataFrame(columns), name, headed)


def _from_pandas_column(column: Any) -> pl.Series:
    try:
        return pl.Series(pl.from_pandas(column))
    except (ImportError, TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        # The column mixes types, or PyArrow is not installed.
        values = [
            None if absent else value for value, absent in zip(column.tolist(), column.isna(), strict=True)
        ]
        if all(value is None or (type(value) is int and abs(value) < 2**127) for value in values):
            return pl.Series(values, dtype=pl.Int128)
        return pl.Series([None if value is None else as_text(value) for value in values], dtype=pl.String)
