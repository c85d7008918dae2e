"""`read`: events, friends and a catalogue in, a `Dataset` out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.options import ReadOptions
from kinrec.data.output import printable
from kinrec.data.reading import cells
from kinrec.data.reading.columns import choose_columns
from kinrec.data.reading.events import read_events
from kinrec.data.reading.kinds import CATALOG, EVENTS, FRIENDS, ID_LISTS, ItemInDomain, Kind, Reading
from kinrec.data.reading.related import read_catalog, read_friends
from kinrec.data.reading.rows import data_rows
from kinrec.data.reading.sources import tables
from kinrec.data.reading.table import NoRowsError
from kinrec.data.words import examples
from kinrec.errors import KinrecError, unknown
from kinrec.progress import log


def read(source: Any, *, friends: Any = None, catalog: Any = None, **options: Any) -> Dataset:
    """Read events, with who follows whom and a table of items if there are any.

    Each of the three is a path ("-" is standard input), a pandas, Polars or Arrow table, a sparse matrix,
    a list of these, or a mapping of domain name to these. `options` are the fields of `ReadOptions`.
    Which columns were taken, and which rows were left out, goes to the `kinrec` logger at level INFO.
    """
    check_options(options)
    with _told() as notes:
        if isinstance(source, Dataset):
            data = _with_options(source, options, notes)
        else:
            data, _ = read_events(source, Reading(EVENTS, ReadOptions(**options), notes=notes))
        return _with_related(data, friends, catalog, notes, whole=True)


def read_additions(data: Dataset, friends: Any, catalog: Any) -> Dataset:
    """Return `data` with only an update's friends and catalogue rows."""
    with _told() as notes:
        return _with_related(replace(data, friends=None, catalog=None), friends, catalog, notes, whole=False)


def check_options(options: dict[str, Any]) -> None:
    names = [option.name for option in fields(ReadOptions)]
    for name in options:
        if name not in names:
            raise unknown("option", name, ["friends", "catalog", *names])


def read_like(source: Any, data: Dataset, *, may_be_new: bool = False) -> Dataset:
    """Read a test, validation or update file with the options that `data` was read with.

    Events that share no item with `data` are refused, unless they `may_be_new`.
    """
    with _told() as notes:
        options = _by_role(data.options) if isinstance(source, Dataset) else data.options
        other, name = read_events(source, Reading(EVENTS, options, inherited=True, notes=notes))
        sides = {"item": (data.items, other.items), "user": (data.users, other.users)}
        for role, (ours, theirs) in sides.items():
            if (ours.locate(theirs.keys) < 0).all():
                apart = (
                    f"{name} has no {role} id in common with the training events: it has "
                    f"{examples(theirs.text)}, and they have {examples(ours.text)}."
                )
                # A test may be all of newcomers, but with no known item every score would be zero.
                if role == "item" and not may_be_new:
                    raise KinrecError(
                        f"{apart} Check that both spell ids alike and order their columns alike."
                    )
                notes.append(apart)
    return other


def read_ids(path: Path | str, role: str = "user") -> list[str]:
    """Read user or item ids: one a line, or that column of a table. There may be none."""
    with _told() as notes:
        reading = Reading(ID_LISTS[role], ReadOptions(), notes=notes)
        try:
            [(table, _)] = tables(path, reading)
            columns = choose_columns(table, reading)
            table, ids = data_rows(table, columns, reading)
        except NoRowsError:
            notes.append(f"{path}: lists no {role}s.")
            return []
        names = ids[role].cast(pl.String).to_list()
        if "domain" in columns:
            return list(map(ItemInDomain, names, cells.labels(table, columns["domain"])))
        return names


@contextmanager
def _told() -> Iterator[list[str]]:
    """Gather notes and log them at the end, so that a refusal stands alone. Both may quote a file's text."""
    notes: list[str] = []
    try:
        yield notes
    except KinrecError as error:
        raise KinrecError(printable(error)) from None
    for note in notes:
        log.info("%s", printable(note))


def _with_related(data: Dataset, friends: Any, catalog: Any, notes: list[str], *, whole: bool) -> Dataset:
    if friends is not None:
        data = replace(data, friends=read_friends(friends, data, _beside(FRIENDS, data, notes)))
    if catalog is not None:
        data = replace(data, catalog=read_catalog(catalog, data, _beside(CATALOG, data, notes), whole=whole))
    return data


def _with_options(data: Dataset, changes: dict[str, Any], notes: list[str]) -> Dataset:
    options = replace(data.options, **changes)
    if options == data.options:
        return data
    fresh, _ = read_events(data, Reading(EVENTS, replace(_by_role(data.options), **changes), notes=notes))
    fresh = replace(fresh, friends=data.friends, catalog=data.catalog, options=options)
    if options.mutual and data.friends is not None:
        return replace(fresh, friends=read_friends(data.friends, fresh, Reading(FRIENDS, options)))
    return fresh


def _by_role(options: ReadOptions) -> ReadOptions:
    """In a data set the columns go by their roles, whatever the file called them."""
    unnamed: dict[str, Any] = {f"{role}_col": None for role in EVENTS.roles}
    return replace(options, **unnamed)


def _beside(kind: Kind, data: Dataset, notes: list[str]) -> Reading:
    """Friends and catalogues often come from the same program as the events, but have their own shape."""
    options = replace(data.options, header=None, layout=None, sheet=None)
    return Reading(kind, options, inherited=True, notes=notes)
