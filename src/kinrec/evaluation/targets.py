"""Which held-out events a model is asked to find, in the training part's indices."""

from dataclasses import replace

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.splits import Split
from kinrec.errors import KinrecError


def top_n_targets(
    split: Split, known_items: bool, target: str | None = None
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Return the distinct pairs to find (`user`, `item`, `domain`), and how many events each rule left out.

    Items absent from training have indices from `train.n_items` up. `target` is the event type that counts.
    """
    train, test = split.train, split.test
    events, _, _ = train.aligned(replace(test, events=test.liked_events))
    counts = {"test_events": len(test.events), "events_not_liked": len(test.events) - len(events)}

    def keep(reason: str, kept: pl.DataFrame) -> pl.DataFrame:
        counts[reason] = len(events) - len(kept)
        return kept

    if target is not None:
        events = keep("events_of_other_types", events.filter(of_type(test, target)))
    events = keep("events_of_new_users", events.filter(pl.col("user") < train.n_users))
    events = keep("events_seen_in_training", events.join(train.events, on=["user", "item"], how="anti"))
    on_known_items = events.filter(pl.col("item") < train.n_items)
    if known_items:
        events = keep("events_on_new_items", on_known_items)
    else:
        counts["events_on_new_items_scored_as_misses"] = len(events) - len(on_known_items)
    if events.is_empty():
        hint = "Try another split."
        if counts["events_of_new_users"] and (np.diff(train.seen.indptr) <= 1).all():
            hint = "A user needs two items, one to learn from and one to find."
        raise nothing_to_score(counts, target, hint)
    if train.domains and not test.has("domain") and len(events) > len(on_known_items):
        raise KinrecError(
            "The test set has new items but no domain column, so no domain can count them as misses. "
            "Add the column, or leave them out with --known-items."
        )
    targets = _pairs(events, train)
    scored = targets["user"].n_unique()
    return targets, {
        "users_scored": scored,
        "users_not_scored": test.n_users - scored,
        "targets": len(targets),
    } | counts


def newcomer_targets(split: Split, known_items: bool, target: str | None = None) -> pl.DataFrame:
    """Return the pairs that `top_n_targets` leaves out because their users are absent from training."""
    train, test = split.train, split.test
    events, _, _ = train.aligned(replace(test, events=test.liked_events))
    events = events.filter(pl.col("user") >= train.n_users, of_type(test, target))
    return _pairs(events.filter(pl.col("item") < train.n_items) if known_items else events, train)


def _pairs(events: pl.DataFrame, train: Dataset) -> pl.DataFrame:
    domain = pl.lit(None, pl.String)
    if train.domains:
        # An item is judged in the domain that recommends it: the one that training knows it by.
        trained = pl.lit(train.item_details["domain"]).gather(
            pl.when(pl.col("item") < train.n_items).then("item")
        )
        domain = pl.coalesce(trained, "domain") if "domain" in events.columns else trained
    return events.select("user", "item", domain=domain).unique(
        ["user", "item"], keep="last", maintain_order=True
    )


def of_type(test: Dataset, target: str | None) -> pl.Expr:
    """Pick out the events of the type `target`, or all of them for None."""
    if target is not None and not test.has("event"):
        raise KinrecError(f"The held-out events have no types, so none is '{target}'. Add an event column.")
    return pl.lit(True) if target is None else pl.col("event").eq_missing(target)


def nothing_to_score(counts: dict[str, int], target: str | None, hint: str) -> KinrecError:
    causes = {
        "events_not_liked": "not liked",
        "events_of_other_types": f"not of the type '{target}'",
        "events_of_new_users": "by users absent from training",
        "events_seen_in_training": "on items that the user saw in training",
        "events_opening_a_session": "first in their session",
        "events_repeated_in_a_session": "repeated in their session",
        "events_on_new_items": "on items absent from training",
    }
    found = "; ".join(f"{counts[name]:,} {words}" for name, words in causes.items() if counts.get(name))
    return KinrecError(f"No held-out event can be scored ({found}). {hint}")
