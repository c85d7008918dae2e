"""`auto` with no settings beside the single models, with a paired test against the best of them."""

import time
from pathlib import Path

import polars as pl

import kinrec
from benchmarks.common import parser, show
from kinrec.data import splits
from kinrec.data.read import read_like
from kinrec.evaluation.tasks import judge_of
from kinrec.evaluation.uncertainty import Users

SETS = ["ml-100k", "gowalla", "amazon", "ml-1m", "delicious", "douban-book", "lastfm", "ciao"]
EVENT_FILES = ["train.*", "events.*", "user_artists.dat"]
METRIC = "ndcg@20"
SMALL = 25_000


def first(folder: Path, *patterns: str) -> Path | None:
    return next((path for pattern in patterns for path in folder.glob(pattern)), None)


def split_of(folder: Path) -> splits.Split:
    """Return the set's own test file, or else the split that `evaluate` would make."""
    data = kinrec.read(first(folder, *EVENT_FILES), friends=first(folder, "*friends.*"), item_ids="shared")
    if (test := first(folder, "test.*")) is None:
        return splits.split(data, splits.default_method(data))[0]
    return splits.Split(data, read_like(test, data), None, "")


def singles(data: kinrec.Dataset) -> list[str]:
    """Leave out the models that have nothing of their own to use, or that need a small graph."""
    suited = {
        "ease": data.n_items <= SMALL,
        "saglg": data.n_users + data.n_items <= SMALL,
        "herograph": len(data.domains) > 1,
        "trending": data.has("time"),
        "markov": data.has("time"),
        "dgrec": data.has("session"),
    }
    return ["popular", "itemgraph", "sgcf", *(name for name, suits in suited.items() if suits)]


def compare(folder: Path, keep: Path | None) -> list[dict[str, object]]:
    split = split_of(folder)
    tasks = ["top-n", "next-item"] if split.train.has("session") else ["top-n"]
    judges = {task: judge_of(task)(split, [20], known_items=True) for task in tasks}
    rows: dict[str, dict[str, pl.DataFrame]] = {task: {} for task in tasks}
    for name in ["auto", *singles(split.train)]:
        started = time.perf_counter()
        model = kinrec.fit(split.train, name)
        print(f"{folder.name}: {name} took {time.perf_counter() - started:.1f} s", flush=True)
        if name == "auto":
            print(*model.scorer.describe(), sep="\n")
            if keep:
                model.save(keep / f"{folder.name}.kinrec")
        for task, judge in judges.items():
            rows[task][name] = judge.rows(model, METRIC)
    return [{"set": folder.name, "task": task} | paired(by_model) for task, by_model in rows.items()]


def paired(rows: dict[str, pl.DataFrame]) -> dict[str, object]:
    ours = rows.pop("auto")
    best = max(rows, key=lambda name: rows[name][METRIC].mean())
    lead = Users(ours.with_columns(fold=1)).estimate(ours[METRIC] - rows[best][METRIC])
    return {
        "auto": ours[METRIC].mean(),
        "best single": best,
        "its figure": rows[best][METRIC].mean(),
        "lead from": lead.low,
        "to": lead.high,
        "popular": rows["popular"][METRIC].mean(),
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=SETS)
    options.add_argument("--keep", type=Path, help="a folder for the fitted `auto` models")
    given = options.parse_args()
    for name in given.sets:
        show(pl.DataFrame(compare(given.folder / name, given.keep)))
