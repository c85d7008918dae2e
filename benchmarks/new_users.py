"""Recall@20 of users held out of training and served through `recent=`, against being trained on."""

import numpy as np
import polars as pl

import kinrec
from benchmarks.common import parser, part, show

K = 20


def pairs(data: kinrec.Dataset) -> pl.DataFrame:
    """Return the distinct users and items of the likings, as ids, oldest first."""
    events = data.liked_events.select("user", "item").unique(keep="last", maintain_order=True)
    return pl.DataFrame(
        {"user": data.users.labels[events["user"]], "item": data.items.labels[events["item"]]}
    )


def recalls(lists: pl.DataFrame, targets: pl.DataFrame) -> np.ndarray:
    """Return the recall of each user in `targets`, in order of id."""
    found = targets.join(lists.select("user", "item", "rank"), ["user", "item"], "left")
    return found.group_by("user").agg(pl.col("rank").is_not_null().mean()).sort("user")["rank"].to_numpy()


def ratio(top: np.ndarray, bottom: np.ndarray) -> str:
    """Give the ratio of two means over the same users, with its 95% bootstrap interval."""
    random = np.random.default_rng(0)
    samples = (random.integers(len(top), size=len(top)) for _ in range(1000))
    low, high = np.quantile([top[users].sum() / bottom[users].sum() for users in samples], [0.025, 0.975])
    return f"{top.sum() / bottom.sum():.1%} ({low:.1%} to {high:.1%})"


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", default="gowalla")
    options.add_argument("--share", type=float, default=0.1, help="the share of users to hold out")
    options.add_argument("--models", nargs="+", default=["auto", "sgcf"])
    arguments = options.parse_args()
    data, test = (kinrec.read(part(arguments.folder / arguments.data, name)) for name in ("train", "test"))
    held_out = np.random.default_rng(0).random(data.n_users) < arguments.share
    theirs = held_out[data.events["user"].to_numpy()]
    histories = pairs(data.take(theirs)).join(pairs(test), "user", "semi", maintain_order="left")
    recent = dict(histories.group_by("user", maintain_order=True).agg("item").rows())
    targets = pairs(test).join(histories, "user", "semi")
    rows = []
    for spec in arguments.models:
        trained = recalls(kinrec.fit(data, spec).recommend(list(recent), K), targets)
        visiting = recalls(kinrec.fit(data.take(~theirs), spec).recommend(k=K, recent=recent), targets)
        rows.append((spec, len(recent), trained.mean(), visiting.mean(), ratio(visiting, trained)))
    show(pl.DataFrame(rows, ["model", "users", "trained on", "through recent", "share"], orient="row"))
