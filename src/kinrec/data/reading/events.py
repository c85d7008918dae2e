"""From tables of events to a `Dataset`, and the checks that need all of them at once."""

from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.reading import cells
from kinrec.data.reading.columns import choose_columns
from kinrec.data.reading.kinds import Reading
from kinrec.data.reading.rows import data_rows
from kinrec.data.reading.sources import stacked, tables
from kinrec.data.reading.table import Table
from kinrec.data.reading.times import read_times
from kinrec.data.words import counted, examples, quoted
from kinrec.errors import KinrecError

_MOST_SHARED = 0.05
"""Above this share of a domain's ids in other domains too, they may well be different items."""


def read_events(source: Any, reading: Reading) -> tuple[Dataset, str]:
    """Return the data set, and what messages call its source."""
    parts = [(table.name, _clean(table, domain, reading)) for table, domain in tables(source, reading)]
    if not parts:
        raise KinrecError("There are no events to read. Give a path or a table.")
    name = ", ".join(dict.fromkeys(name for name, _ in parts[:3])) + (", ..." if parts[3:] else "")
    events = _without_gaps(stacked([frame for _, frame in parts]), name, reading)
    _check_needs(events, name, reading)
    if reading.options.weights and "event" in events.columns:
        events = events.with_columns(event=_weighed_types(events["event"], name, reading))
    data = Dataset.encode(events, options=reading.options)
    if not reading.inherited:
        _check_shared_ids(data, name, reading)
        _note_repeats(data, name, reading)
    return data, name


def _clean(table: Table, domain: str | None, reading: Reading) -> pl.DataFrame:
    columns = choose_columns(table, reading)
    table, values = data_rows(table, columns, reading)
    for role, column in columns.items():
        if role == "time":
            values[role] = read_times(table, column, reading)
        elif role == "rating":
            fix = "Mend it, or read without ratings: --rating-col none."
            values[role] = cells.numbers(table, column, reading.options.decimal, fix)
        elif role not in values:
            values[role] = cells.labels(table, column)
    if "domain" in columns and domain is None and reading.options.item_ids == "per-domain":
        table.refuse(
            columns["domain"], values["domain"].is_null(), "gives no domain, which per-domain ids need."
        )
    frame = pl.DataFrame(values)
    return frame if domain is None else frame.with_columns(domain=pl.lit(domain))


def _without_gaps(events: pl.DataFrame, name: str, reading: Reading) -> pl.DataFrame:
    """Drop the columns that are wholly empty, and say what becomes of the empty cells in the others."""
    fates = {
        "time": "they count as the oldest",
        "rating": "they count as likings",
        "event": "they weigh 1",
        "session": "they are kept",
        "domain": "they take their item's, or else 'unknown'",
    }
    for role, fate in fates.items():
        empty = events[role].null_count() if role in events.columns else 0
        if empty == len(events):
            reading.notes.append(f"{name}: the {role} column is empty, so it is not used.")
            events = events.drop(role)
        elif empty:
            reading.notes.append(f"{name}: {counted(empty, 'row')} with no {role}; {fate}.")
            if role == "domain":
                known = pl.col("domain").drop_nulls().last().over("item")
                events = events.with_columns(pl.coalesce("domain", known, pl.lit("unknown")))
    return events


def _check_needs(events: pl.DataFrame, name: str, reading: Reading) -> None:
    """Refuse an option that would have nothing to act on."""
    options = reading.options
    needs = [("--item-ids per-domain", options.item_ids == "per-domain", "domain")]
    if not reading.inherited:
        needs += [
            ("--weights", bool(options.weights), "event"),
            ("--min-rating", options.min_rating is not None, "rating"),
            ("--session-gap", bool(options.session_gap), "time"),
            ("--session-period", bool(options.session_period), "time"),
        ]
    for flag, given, role in needs:
        if given and role not in events.columns:
            raise KinrecError(
                f"{name}: {flag} needs the {role} of each row. Name its column with --{role}-col."
            )


def _weighed_types(types: pl.Series, name: str, reading: Reading) -> pl.Series:
    """Spell event types as the weights do, whatever their case, and catch a misspelt weight."""
    weights = reading.options.weights or {}
    spellings = {weighed.casefold(): weighed for weighed in weights}
    found = sorted(types.drop_nulls().unique())
    respelt = {each: each if each in weights else spellings.get(each.casefold(), each) for each in found}
    plain = [each for each in found if respelt[each] not in weights]
    for unused in [] if reading.inherited else sorted(weights.keys() - respelt.values()):
        near = get_close_matches(unused, plain, 1, 0.7)
        if near or len(plain) == len(found):
            hint = (
                f"Did you mean {quoted(near[0])}?"
                if near
                else f"The types are {examples(pl.Series(found), 10)}."
            )
            raise KinrecError(f"{name}: --weights names {quoted(unused)}, but no event has that type. {hint}")
        reading.notes.append(f"{name}: no event has the weighed type {quoted(unused)}.")
    if plain:
        reading.notes.append(f"{name}: event types with no weight count 1: {examples(pl.Series(plain), 10)}.")
    return types.replace(respelt)


def _check_shared_ids(data: Dataset, name: str, reading: Reading) -> None:
    if not data.has("domain") or data.options.item_ids:
        return
    homes = data.events.select("item", "domain").unique().with_columns(shared=pl.len().over("item") > 1)
    domain, share = homes.group_by("domain").agg(pl.mean("shared")).sort("shared", "domain").row(-1)
    shared = homes.filter("shared")
    if share > _MOST_SHARED:
        item = shared.filter(domain=domain)["item"].sort()[0]
        domains = " and ".join(map(quoted, shared.filter(item=item)["domain"].sort().head(3)))
        raise KinrecError(
            f"{name}: item {quoted(data.items.text[item])} is in the domains {domains}, and {share:.0%} of "
            f"the ids in {quoted(domain)} are also in another. Give --item-ids shared if an id means one "
            "item everywhere, or --item-ids per-domain if not."
        )
    if len(shared):
        moved = counted(shared["item"].n_unique(), "item")
        reading.notes.append(f"{name}: {moved} in more than one domain; each belongs to its latest.")


def _note_repeats(data: Dataset, name: str, reading: Reading) -> None:
    events = data.events
    if data.has("time"):  # They are in order of time, so a duplicate ties with a neighbour.
        time = events["time"]
        events = events.filter(time.eq_missing(time.shift(1)) | time.eq_missing(time.shift(-1)))
    hashes = np.sort(events.hash_rows().to_numpy())
    if repeats := int(np.count_nonzero(hashes[1:] == hashes[:-1])):
        reading.notes.append(
            f"{name}: {counted(repeats, 'duplicate row')}, kept; a pair still counts as one liking."
        )
