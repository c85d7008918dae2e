"""The data that a model holds after `update` or `forget`."""

from dataclasses import replace
from typing import Any

import polars as pl

from kinrec.data import merging
from kinrec.data.dataset import Dataset
from kinrec.data.ids import as_text, listed
from kinrec.data.read import check_options, read_additions, read_like
from kinrec.data.words import counted, quoted
from kinrec.errors import KinrecError
from kinrec.progress import log

_LEARNT_UNDER = ("weights", "min_rating", "item_ids", "session_gap", "session_period")
"""The reading options that say what events mean, and not only how a file spells them."""
_MOST_MOVED = 0.05
"""Above this share of a domain's ids taken from other domains, they may well be different items."""
_PADDING = r"^0*(\d+)(?:\.0+)?$"


def updated_data(data: Dataset, events: Any, friends: Any, catalog: Any, options: dict[str, Any]) -> Dataset:
    if isinstance(events, Dataset):
        friends = events.friends if friends is None else friends
        catalog = events.catalog if catalog is None else catalog
    if events is None and friends is None and catalog is None:
        raise KinrecError("There is nothing to update with. Give events, friends or a catalogue.")
    check_options(options)
    merged = replace(data, options=replace(data.options, **options))
    for name in _LEARNT_UNDER:
        held, asked = getattr(data.options, name), getattr(merged.options, name)
        if asked != held and (held, asked) != (None, "shared"):  # ids are shared where nothing was said
            raise KinrecError(f"An update cannot change --{name.replace('_', '-')}. Fit the model again.")
    if events is not None:
        export = read_like(events, merged, may_be_new=True)
        merged = merging.with_events(merged, export)
        if data.domains and not merged.options.item_ids:
            _check_moves(data, merged)
        _tell_of_events(data, export, merged)
        _tell_of_lookalikes("user", data.users.text, export.users.text)
        _tell_of_lookalikes("item", data.items.text, export.items.text)
        _tell_of_lookalikes("domain", data.domains, export.domains)
        _tell_of_lookalikes("event type", data.event_types, export.event_types)
    given = read_additions(merged, friends, catalog)
    if given.friends is not None:
        merged = merging.with_friends(merged, given.friends)
        _tell_of_lookalikes("friend", merged.users.text, given.friends.unpivot(["user", "friend"])["value"])
    if given.catalog is not None:
        merged = merging.with_catalog(merged, given.catalog)
        _tell_of_lookalikes("listed item", merged.items.text, given.catalog["item"])
        log.info("Took %s; any others stay as they were.", counted(len(given.catalog), "catalogue row"))
    return replace(merged, options=data.options)


def data_without(data: Dataset, users: Any) -> Dataset:
    names = list(dict.fromkeys(as_text(user) for user in listed(users)))
    rest = merging.without_users(data, names)
    strangers = [name for name, index in zip(names, data.users.find(names), strict=True) if index < 0]
    if strangers and data.friends is not None:
        linked = {*data.friends["user"], *data.friends["friend"]}
        strangers = [name for name in strangers if name not in linked]
    if strangers:
        log.warning(
            "The model holds nothing of %s, such as %r.", counted(len(strangers), "user"), strangers[0]
        )
    log.info(
        "Forgot %s and %s.",
        counted(len(names) - len(strangers), "user"),
        counted(len(data.events) - len(rest.events), "event"),
    )
    return rest


def _check_moves(before: Dataset, merged: Dataset) -> None:
    """Ask, as `read` does, before one domain's item 1 is taken to be another's."""
    was = before.item_details["domain"].replace(merging.NO_DOMAIN, None)
    was = was.extend_constant(None, merged.n_items - before.n_items)
    moved = (pl.col("was") != pl.col("domain")).fill_null(False)
    items = merged.item_details.select("item", "domain").with_columns(was=was)
    for item, domain, earlier in (
        items.filter(moved, moved.mean().over("domain") > _MOST_MOVED).head(1).rows()
    ):
        raise KinrecError(
            f"The new events have item {quoted(item)} in the domain {quoted(domain)}, and the model has it "
            f"in {quoted(earlier)}. Give --item-ids shared if an id means one item everywhere. If not, fit "
            "again with --item-ids per-domain."
        )


def _tell_of_events(before: Dataset, export: Dataset, merged: Dataset) -> None:
    added = len(merged.events) - len(before.events)
    if added and before.has("time") and not export.has("time"):
        log.warning("The new events have no times and the model's do, so the new ones count as the oldest.")
    if (homeless := _without_domain(merged) - _without_domain(before)) > 0:
        log.warning(
            "%s had no domain, and went to the domain '%s'.", counted(homeless, "item"), merging.NO_DOMAIN
        )
    log.info(
        "Added %s, %s and %s; %s already held.",
        counted(added, "event"),
        counted(merged.n_users - before.n_users, "user"),
        counted(merged.n_items - before.n_items, "item"),
        counted(len(export.events) - added, "event"),
    )


def _without_domain(data: Dataset) -> int:
    return int((data.item_details["domain"] == merging.NO_DOMAIN).sum()) if data.domains else 0


def _tell_of_lookalikes(noun: str, held: pl.Series | list[str], given: pl.Series | list[str]) -> None:
    """Excel saves 007 as 7, and pandas 7 as 7.0. They may be two ids, so they are not joined unasked."""
    ours, theirs = (pl.DataFrame({"name": names}, {"name": pl.String}) for names in (held, given))
    new = theirs.join(ours, "name", "anti", maintain_order="left").unique(maintain_order=True)
    if new.is_empty():
        return
    plain = pl.col("name").str.to_lowercase().str.replace(_PADDING, "${1}").alias("plain")
    alike = new.with_columns(plain).join(ours.with_columns(plain), "plain", maintain_order="left")
    for name, _, known in alike.head(1).rows():
        log.warning(
            "Took %s as new that the model holds with other zeros or capitals, such as %s beside %s. "
            "If they are the same, mend the file and update the earlier model again.",
            counted(alike["name"].n_unique(), noun),
            quoted(name),
            quoted(known),
        )
