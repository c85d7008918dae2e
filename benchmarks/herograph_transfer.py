"""Lists in a domain for users whose every event in it was removed: half of those who have another domain."""

import numpy as np
import polars as pl

import kinrec
from benchmarks.common import parser, part, show
from kinrec.data.splits import Split
from kinrec.evaluation.top_n import TopN

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", default="amazon")
    options.add_argument("--domain", default="toys")
    options.add_argument("--later", default="test", help="the file of later events: test or valid")
    options.add_argument("--models", nargs="+", default=["popular", "trending", "herograph"])
    arguments = options.parse_args()
    data, later = (
        kinrec.read(part(arguments.folder / arguments.data, name)) for name in ("train", arguments.later)
    )
    here = pl.col("domain") == arguments.domain
    shared = np.intersect1d(data.events.filter(here)["user"], data.events.filter(~here)["user"])
    chosen = np.random.default_rng(0).permutation(shared)[: len(shared) // 2]
    removed = here & pl.col("user").is_in(chosen)
    train = data.take(~removed)
    targets = {
        "later events": later.take(
            here & pl.col("user").is_in(later.users.locate(data.users.keys.gather(chosen)))
        ),
        "removed events": data.take(removed),
    }
    judges = {name: TopN(Split(train, test, None, name), [20], True) for name, test in targets.items()}
    rows = []
    for spec in arguments.models:
        model = kinrec.fit(train, spec)
        for name, judge in judges.items():
            users = judge.score(model).rows.filter(here)
            recall = users["recall@20"].to_numpy()
            rows.append(
                {"targets": name, "model": spec, "users": len(users), "auc": users["auc"].mean()}
                | {"recall@20": recall.mean(), "its standard error": recall.std() / len(users) ** 0.5}
            )
    show(pl.DataFrame(rows).sort("targets", maintain_order=True))
