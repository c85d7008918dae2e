"""DGRec on a data set with sessions and friends: the models side by side, or the paper's ablations."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import kinrec
from benchmarks.common import parser, part, show

# The ablations have the paper's structure and our optimiser, on a short schedule so that all can be run.
SHORT = "dgrec:dim=64,epochs=4"
PLAIN = f"{SHORT},history=0,repeat_bias=false,item_bias=false,visitors=0,own_embedding=false"
SHUFFLED = "friends shuffled"
ABLATIONS = {
    "session and friends": PLAIN,
    "self only": f"{PLAIN},hops=0",
    "social only": f"{PLAIN},own_session=false",
    "short-term only": f"{PLAIN},long_term=false",
    "long-term only": f"{PLAIN},short_term=false",
    SHUFFLED: PLAIN,
    "own embedding, with friends": f"{PLAIN},own_embedding=true",
    "own embedding, no friends": f"{PLAIN},own_embedding=true,hops=0",
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", default="delicious", help="the data set's folder; it has friends.csv too")
    arguments.add_argument("--model", action="append", help="score these specs in place of the ablations")
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--shuffle-sessions", action="store_true", help="reorder each session's items")
    options = arguments.parse_args()
    variants = {spec: spec for spec in options.model} if options.model else ABLATIONS
    parts = read(options.folder / options.set, options.shuffle_sessions)
    show(pl.DataFrame(compare(variants, *parts, options.seeds)))


def read(folder: Path, shuffle: bool) -> list[kinrec.Dataset]:
    train = kinrec.read(part(folder, "train"), friends=folder / "friends.csv")
    parts = [train, kinrec.read(part(folder, "valid")), kinrec.read(part(folder, "test"))]
    return [with_shuffled_sessions(data) for data in parts] if shuffle else parts


def with_shuffled_sessions(data: kinrec.Dataset) -> kinrec.Dataset:
    events = data.events.with_columns(draw=np.random.default_rng(0).random(len(data.events)))
    shuffled = pl.col("item").sort_by("draw").over("user", "session")
    return replace(data, events=events.with_columns(shuffled).drop("draw"))


def with_shuffled_friends(data: kinrec.Dataset, seed: int) -> kinrec.Dataset:
    """Everyone follows and is followed as often as before, but by chance."""
    links = data.friends.with_columns(pl.col("friend").shuffle(seed))
    return replace(data, friends=links.unique(maintain_order=True))


def compare(
    variants: dict[str, str], train: kinrec.Dataset, valid: kinrec.Dataset, test: kinrec.Dataset, seeds: int
) -> Iterator[dict[str, object]]:
    """Yield a row a variant. Its difference is from the first variant, target by target."""
    first = None
    for name, spec in variants.items():
        runs = []
        for seed in range(seeds):
            data = with_shuffled_friends(train, seed) if name == SHUFFLED else train
            report = kinrec.evaluate(data, spec, valid=valid, test=test, task="next-item", k=20, seed=seed)
            print(name, seed, report.results[0]["metrics"], flush=True)
            runs.append(report.per_user.filter(model=spec))
        hits, users = np.array([run["recall@20"] for run in runs]), runs[0]["user"].to_numpy()
        first = hits if first is None else first
        yield {
            "model": name,
            "recall@20": hits.mean(),
            "range over seeds": np.ptp(hits.mean(axis=1)),
            "95% interval": interval(hits.mean(axis=0), users),
            "difference, 95%": interval((hits - first).mean(axis=0), users),
            **pl.concat(runs).select("mrr@20", "ndcg").mean().row(0, named=True),
        }


def interval(values: np.ndarray, users: np.ndarray) -> str:
    """Bootstrap the mean by drawing users, since one user's targets are far from independent."""
    _, user = np.unique(users, return_inverse=True)
    totals, counts = np.bincount(user, values), np.bincount(user)
    drawn = np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))
    low, high = np.quantile(totals[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [0.025, 0.975])
    return f"{low:.4f} to {high:.4f}"


if __name__ == "__main__":
    main()
