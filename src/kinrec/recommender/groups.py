"""Latent groups in the user's own ids and titles."""

from typing import Any

import numpy as np
import polars as pl

from kinrec.errors import KinrecError
from kinrec.scoring.groups import GroupScorer
from kinrec.scoring.scorer import GONE


def groups_frame(scorer: GroupScorer, k: int) -> pl.DataFrame:
    """Return a row a group, numbered from 1: its sizes, its anchors and its k most typical items."""
    data, count = scorer.data, len(scorer.anchor_users)
    columns: dict[str, Any] = {
        "group": np.arange(1, count + 1),
        "users": np.bincount(scorer.user_groups.indices, minlength=count),
        "items": np.bincount(scorer.item_groups.indices, minlength=count),
        "anchor_user": data.users.labels.gather(pl.Series(scorer.anchor_users).replace(GONE, None)),
    }
    shown = ["item", *(["domain"] if data.items.scoped else []), "title"]
    details = data.item_details.select(name for name in shown if name in data.item_details.columns)
    typical = scorer.typical_items(k)
    for detail in details:
        columns[f"anchor_{detail.name}"] = detail.gather(pl.Series(scorer.anchor_items).replace(GONE, None))
    for detail in details:
        lists = [detail.gather(typical.items[typical.rows == group]) for group in range(count)]
        columns[f"typical_{detail.name}s"] = pl.Series(lists, dtype=pl.List(detail.dtype))
    return pl.DataFrame(columns)


def user_groups_frame(scorer: GroupScorer, user: Any, k: int) -> pl.DataFrame:
    """Return the rows of the user's own groups, closest first, with their `closeness`."""
    index = scorer.data.users.find([user])
    if index[0] < 0:
        raise KinrecError(f"User '{user}' has no events in this model's data.")
    own = scorer.user_groups[index]
    frame = groups_frame(scorer, k)[own.indices].insert_column(1, pl.Series("closeness", own.data))
    return frame.sort("closeness", "group", descending=[True, False])


def describe_groups(groups: pl.DataFrame) -> list[str]:
    """Put either frame into words, with titles where there are any."""
    lines = []
    for row in groups.iter_rows(named=True):
        closeness = f" (closeness {row['closeness']:.2f})" if "closeness" in row else ""
        ids = row["typical_items"]
        typical = [
            str(title or item) for title, item in zip(row.get("typical_titles", ids), ids, strict=True)
        ]
        user, item = (
            "(forgotten)" if name is None else name
            for name in (row["anchor_user"], row.get("anchor_title") or row["anchor_item"])
        )
        lines += [
            f"Group {row['group']}{closeness}: {row['users']:,} users and {row['items']:,} items, "
            f"around user {user} and {item}",
            f"  Typical: {'; '.join(typical) or '(none)'}",
        ]
    return lines or ["In no group: no path of likings leads to an anchor."]
