"""Lists in a domain for users whose every event in it was removed: half of those who have another domain.

Each half takes its turn, since few of these users have later events.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

import kinrec
from benchmarks.common import parser, part, show
from kinrec.data.splits import Split
from kinrec.evaluation.top_n import TopN


def without(
    users: np.ndarray, here: pl.Expr, data: kinrec.Dataset, later: kinrec.Dataset, specs: list[str]
) -> Iterator[pl.DataFrame]:
    """Fit without these users' events `here`, and yield their metrics there."""
    removed = here & pl.col("user").is_in(users)
    train, later_users = data.take(~removed), later.users.locate(data.users.keys.gather(users))
    targets = {"later": later.take(here & pl.col("user").is_in(later_users)), "removed": data.take(removed)}
    judges = {name: TopN(Split(train, test, None, name), [20], True) for name, test in targets.items()}
    for spec in specs:
        model = kinrec.fit(train, spec)
        for name, judge in judges.items():
            yield judge.score(model).rows.filter(here).with_columns(targets=pl.lit(name), model=pl.lit(spec))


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
    halves = np.split(np.random.default_rng(0).permutation(shared), [len(shared) // 2])
    rows = pl.concat(
        frame.with_columns(half=number)
        for number, half in enumerate(halves, 1)
        for frame in without(half, here, data, later, arguments.models)
    )
    error = pl.std("recall@20") / pl.len().sqrt()
    for keys in ["targets", "model"], ["targets", "half", "model"]:
        means = rows.group_by(keys).agg(pl.mean("auc", "recall@20"), its_error=error, users=pl.len())
        show(means.sort(keys))
