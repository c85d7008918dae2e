"""Writing results so that ids and titles stay text, in a file, a spreadsheet or a terminal."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import polars as pl

from kinrec.errors import KinrecError
from kinrec.files import check_writable, replacing

Frames = Iterable[pl.DataFrame]

# Control characters, and the marks that make a terminal reorder the text around them.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA_START = r"^\s*[=+\-@＝＋－＠]"
# A sign or an @ before one word, number or address can call nothing: -5, +4420, @ana, -Xy_3.
_HARMLESS = r"^(?:[+\-@][\w.@\-]*|[+\-][\d.]+[eE]\+\d+)$"
_SUM = r"^(?:[+\-]+[A-Za-z]{0,3}[\d.]+){2,}$|^[+\-]+[A-Za-z]{1,3}\d+$"
"""But -1-2 and +A1 would be worked out."""


def printable(text: object) -> str:
    """Spell out control characters, so that a terminal shows them and does not obey them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def check_output(path: Path) -> None:
    """Fail now, not after the work, if results cannot be written to `path`."""
    _writer(path)
    check_writable(path)


def write(frames: Frames, path: Path | None) -> None:
    """Write one table, given in parts, to `path`; without it, to standard output."""
    if path is not None:
        writer = _writer(path)
        with replacing(path) as file:
            writer(frames, file)
    elif _on_terminal():
        _show(frames)
    else:
        sys.stdout.flush()
        _write_csv(frames, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _on_terminal() -> bool:
    return sys.stdout.isatty()


def _writer(path: Path) -> Callable[[Frames, IO[bytes]], None]:
    writers: dict[str, Callable[[Frames, IO[bytes]], None]] = {
        ".csv": _write_csv,
        ".tsv": partial(_write_csv, separator="\t"),
        ".parquet": _write_parquet,
        ".jsonl": _write_jsonl,
    }
    if path.suffix.lower() not in writers:
        raise KinrecError(f"Cannot tell the format of {path}. End its name in one of {', '.join(writers)}.")
    return writers[path.suffix.lower()]


def _write_csv(frames: Frames, file: IO[bytes], separator: str = ",") -> None:
    for number, frame in enumerate(frames):
        cells = _flat(frame).with_columns(_guarded(pl.col(pl.String)))
        cells.columns = pl.select(_guarded(pl.lit(pl.Series(cells.columns)))).to_series().to_list()
        file.write(cells.write_csv(include_header=number == 0, separator=separator).encode())


def _write_jsonl(frames: Frames, file: IO[bytes]) -> None:
    for frame in frames:
        file.write(frame.write_ndjson().encode())


def _write_parquet(frames: Frames, file: IO[bytes]) -> None:
    # Polars cannot append to a Parquet file, so the parts wait on disk and not in memory.
    with TemporaryDirectory() as folder:
        try:
            parts = []
            for number, frame in enumerate(frames):
                parts.append(Path(folder, f"{number}.arrow"))
                frame.write_ipc(parts[-1], compression="lz4")
            pl.scan_ipc(parts, glob=False).sink_parquet(file)
        except pl.exceptions.ComputeError as error:
            raise OSError(str(error)) from error


def _guarded(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    runs = text.str.contains(_FORMULA_START) & (~text.str.contains(_HARMLESS) | text.str.contains(_SUM))
    return pl.when(runs).then(text.str.replace("^", "'")).otherwise(text)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn into text what a cell cannot hold: categories, and lists and records as JSON."""
    nested = [name for name, dtype in frame.schema.items() if dtype.is_nested()]
    as_json = {
        name: pl.struct(v=name).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
        for name in nested
    }
    return frame.with_columns((pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String), **as_json)


def _show(frames: Frames) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    for page in _pages(frames):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for name, dtype in page.schema.items():
            table.add_column(
                Text(printable(name)), justify="right" if dtype.is_numeric() else "left", overflow="fold"
            )
        for row in _flat(page).iter_rows():
            table.add_row(*(Text(_cell(value)) for value in row))
        console.print(table)


def _pages(frames: Frames, rows: int = 1000) -> Iterator[pl.DataFrame]:
    """Cut the frames into pages, because Rich lays out a whole table before it prints a line."""
    frames = iter(frames)
    first = next(frames)
    pages = (page for frame in chain([first], frames) for page in frame.iter_slices(rows) if len(page))
    yield next(pages, first)
    yield from pages


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else printable(value)
