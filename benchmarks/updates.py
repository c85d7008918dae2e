"""`update` with the last 5% of the training events, against a refit: time, and the gain in Recall@20."""

import time

import numpy as np
import polars as pl

import kinrec
from benchmarks.common import parser, part, show
from benchmarks.new_users import K, pairs, ratio, recalls

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", default="amazon")
    options.add_argument("--later", default="test", help="the file of later events: test or valid")
    options.add_argument("--models", nargs="+", default=["auto", "sgcf", "herograph"])
    arguments = options.parse_args()
    data, later = (
        kinrec.read(part(arguments.folder / arguments.data, name)) for name in ("train", arguments.later)
    )
    earlier = np.arange(len(data.events)) < 0.95 * len(data.events)
    targets = pairs(later).join(pairs(data), "user", "semi").join(pairs(data), ["user", "item"], "anti")
    users = targets["user"].unique().sort()
    rows = []
    for spec in arguments.models:
        stale, export = kinrec.fit(data.take(earlier), spec), data.take(~earlier)
        started = time.perf_counter()
        updated = stale.update(export)
        between = time.perf_counter()
        refit = kinrec.fit(data, spec)
        ended = time.perf_counter()
        old, new, best = (recalls(model.recommend(users, K), targets) for model in (stale, updated, refit))
        rows.append(
            {
                "model": spec,
                "users": len(users),
                "stale": old.mean(),
                "updated": new.mean(),
                "refit": best.mean(),
                "share of the gain": ratio(new - old, best - old),
                "update s": between - started,
                "refit s": ended - between,
            }
        )
    show(pl.DataFrame(rows))
