"""Looking around in a model's data, as the explorer does."""

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import as_text
from kinrec.errors import KinrecError
from kinrec.recommender.recommender import Recommender


def search(data: Dataset, text: str, k: int) -> dict[str, list[dict]]:
    """Find users and items that hold every word: exact matches first, then those with the most likings."""
    users = pl.DataFrame({"user": data.users.labels, "items": data.activity})
    items = data.item_details.select(pl.col("^(item|domain|title)$"), users=data.popularity)
    return {
        "users": _best(users, ["user"], "items", text, k),
        "items": _best(items, [name for name in ("item", "title") if name in items], "users", text, k),
    }


def past(model: Recommender, user: object, k: int) -> dict[str, object]:
    data, events = model.data, model.history(user)
    friends = data.users.labels[np.asarray(data.followed(as_text(user)))[:k]]
    return {"items": events.head(k).to_dicts(), "total": len(events), "friends": friends.to_list()}


def catalogue_row(data: Dataset, item: object) -> dict[str, object]:
    [index] = data.items.find([item]).tolist()
    if index < 0:
        raise KinrecError(f"Item '{item}' has no events in this model's data.")
    return data.item_details.row(index, named=True)


def _best(table: pl.DataFrame, columns: list[str], weight: str, text: str, k: int) -> list[dict]:
    text = as_text(text).lower()
    cells = [pl.col(name).cast(pl.String).str.to_lowercase().fill_null("") for name in columns]
    for word in dict.fromkeys(text.split()):
        table = table.filter(pl.any_horizontal(cell.str.contains(word, literal=True) for cell in cells))
    exact = pl.any_horizontal(cell == text for cell in cells) & bool(text)
    return table.lazy().sort(exact, weight, descending=True, maintain_order=True).head(k).collect().to_dicts()
