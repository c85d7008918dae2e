"""Another system's lists, held to the rules that ours follow."""

from typing import Any

import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import SCOPE, Ids
from kinrec.data.reading.lists import read_lists
from kinrec.data.words import examples
from kinrec.errors import KinrecError
from kinrec.evaluation.jobs import Outcome
from kinrec.evaluation.top_n import TopN
from kinrec.progress import log

_LIST = ["domain", "user"]


def score_lists(name: str, source: Any, judge: TopN) -> Outcome:
    """Repeats and seen items are struck out, and the rest move up. A user without a list scores zero."""
    train, wanted = judge.train, judge.targets.select(_LIST).unique()
    rows, items = _in_indices(name, read_lists(source, train.options), judge)
    counts = {"rows": len(rows)}

    def keep(reason: str, kept: pl.DataFrame) -> pl.DataFrame:
        counts[reason] = len(rows) - len(kept)
        return kept

    rows = keep("rows_of_unscored_users", rows.filter(pl.col("user").is_in(wanted["user"].implode())))
    rows = keep("repeats_struck_out", rows.unique(["user", "item"], keep="first", maintain_order=True))
    unseen = rows.join(train.events, on=["user", "item"], how="anti", maintain_order="left")
    rows = keep("seen_items_struck_out", unseen)
    unknown = pl.col("item") >= train.n_items
    # With domains, an item that nothing places in one is in no domain's list.
    unplaced = pl.col("domain").is_null() & bool(train.domains)
    rows = keep("unknown_items_struck_out", rows.filter(~(unknown if judge.known_items else unplaced)))
    counts["unknown_items_kept"] = rows.select(unknown.sum()).item()
    listed = (
        rows.join(wanted, on=_LIST, how="semi", nulls_equal=True, maintain_order="left")
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over(_LIST))
        .filter(pl.col("rank") <= max(judge.ks))
    )
    lengths = wanted.filter(judge.known_user).join(
        listed.group_by(_LIST).len(), on=_LIST, how="left", nulls_equal=True
    )["len"]
    counts["missing_lists_scored_zero"] = lengths.null_count()
    counts[f"lists_shorter_than_{max(judge.ks)}"] = int((lengths < max(judge.ks)).sum())
    log.info("Lists %s: %s.", name, describe_counts(counts))
    return Outcome(judge.judged(listed, judge.targets, items), None, {}, [], counts)


def describe_counts(counts: dict[str, int]) -> str:
    return "; ".join(f"{reason.replace('_', ' ')}: {count:,}" for reason, count in counts.items() if count)


def _in_indices(name: str, rows: pl.DataFrame, judge: TopN) -> tuple[pl.DataFrame, Ids]:
    """Return `user`, `item` and `domain` in the judge's indices, and its items extended by the others."""
    train, keys = judge.train, rows["item"]
    if train.items.scoped:
        if "domain" not in rows.columns or rows["domain"].has_nulls():
            raise KinrecError(f"Item ids are per domain, so each row of the lists '{name}' needs a domain.")
        keys = rows["domain"] + SCOPE + keys
    items = judge.items.extended(Ids(keys.unique(maintain_order=True)))
    found = pl.DataFrame({"user": judge.users.locate(rows["user"]), "item": items.locate(keys)})
    for role, ours in ("user", train.users), ("item", train.items):
        if not found[role].is_between(0, len(ours) - 1).any():
            raise KinrecError(
                f"The lists '{name}' have no {role} id in common with the training events: they have "
                f"{examples(rows[role].unique(maintain_order=True))}, "
                f"and the events have {examples(ours.text)}."
            )
    return found.with_columns(domain=_domains(found["item"], rows, train, judge.targets)), items


def _domains(items: pl.Series, rows: pl.DataFrame, train: Dataset, targets: pl.DataFrame) -> pl.Expr:
    """An item's domain is the one that training knows it by, else the test set's, else the list's own."""
    if not train.domains:
        return pl.lit(None, pl.String)
    trained = train.item_details.select(item=pl.int_range(pl.len(), dtype=pl.Int32), domain="domain")
    homes = pl.concat([trained, targets.select("item", "domain")]).unique("item", keep="first")
    known = items.to_frame().join(homes, on="item", how="left", maintain_order="left")["domain"]
    return pl.coalesce(pl.lit(known), pl.lit(rows.get_column("domain", default=None)))
