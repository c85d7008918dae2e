"""`kinrec fit --model sgcf` with no settings on a made-up log of any size, beside popularity."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import kinrec
from benchmarks.common import run_kinrec, show

EVENTS_A_USER, ITEMS_A_CLUB, TESTED_USERS = 50, 500, 2000


def draw(users: np.ndarray, clubs: int, random: np.random.Generator) -> pl.DataFrame:
    """A user keeps to one club four times in five. Within a club, a few items take most events."""
    club = np.where(random.random(len(users)) < 0.8, users % clubs, random.integers(clubs, size=len(users)))
    place = (ITEMS_A_CLUB * random.random(len(users)) ** 2).astype(np.int64)
    return pl.DataFrame({"user": users, "item": club * ITEMS_A_CLUB + place})


def measure(events: int) -> list[dict[str, object]]:
    random, n_users = np.random.default_rng(0), events // EVENTS_A_USER
    clubs, rows = max(4, n_users // 2000), []
    train = draw(np.arange(events) % n_users, clubs, random)
    test = draw(np.arange(min(n_users, TESTED_USERS)).repeat(10), clubs, random)
    test = test.join(train, on=["user", "item"], how="anti").unique()
    with TemporaryDirectory() as scratch:
        log, file = Path(scratch, "events.parquet"), Path(scratch, "model.kinrec")
        train.write_parquet(log)
        for name in ("popular", "sgcf"):
            cost = run_kinrec("fit", log, "--model", name, "-o", file)
            lists = kinrec.load(file).recommend(test["user"].unique(), k=20)
            found = len(test.join(lists, on=["user", "item"])) / len(test)
            rows.append({"events": events, "model": name, "found in top 20": found} | cost._asdict())
    return rows


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--events", type=int, nargs="+", default=[1000, 10_000_000])
    show(pl.DataFrame([row for events in options.parse_args().events for row in measure(events)]))
