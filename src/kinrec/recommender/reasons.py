"""A scorer's reasons, in the user's own ids."""

import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.scoring.scorer import Reason

_SCHEMA = {"kind": pl.String, "id": pl.String, "weight": pl.Float64, "measure": pl.String, "title": pl.String}


def reasons_frame(data: Dataset, reasons: list[Reason], k: int) -> pl.DataFrame:
    """Return the k weightiest reasons of each kind and measure. `id` is text, as it names any kind."""
    kept: dict[tuple[str, str], list[Reason]] = {}
    for reason in sorted(reasons, key=lambda reason: -reason.weight):
        kept.setdefault((reason.kind, reason.measure), []).append(reason)
    rows = [
        (reason.kind, _name(data, reason), reason.weight, reason.measure, _title(data, reason))
        for kind in sorted(kept)
        for reason in kept[kind][:k]
    ]
    frame = pl.DataFrame(rows, schema=_SCHEMA, orient="row")
    return frame if "title" in data.item_details.columns else frame.drop("title")


def _name(data: Dataset, reason: Reason) -> str | None:
    if reason.subject < 0:
        return None
    match reason.kind:
        case "item":
            return data.items.name(int(reason.subject))
        case "friend" | "self":
            return data.users.name(int(reason.subject))
        case "domain":
            return data.domains[reason.subject]
    return str(reason.subject + 1)  # `groups` numbers them from 1


def _title(data: Dataset, reason: Reason) -> str | None:
    details = data.item_details
    return (
        details["title"][int(reason.subject)]
        if reason.kind == "item" and "title" in details.columns
        else None
    )
