"""What DGRec costs: whole fits, live calls, and a training step beside the plain form."""

import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch.nn.functional import cross_entropy

import kinrec
from benchmarks.common import parser, part, run_kinrec, show
from kinrec.data.sessions import session_rule
from kinrec.learn.loop import seeded, train
from kinrec.models.dgrec.batches import Batches
from kinrec.models.dgrec.network import Network
from kinrec.models.registry import parse
from tests.models.plain_dgrec import plain_logits

PLAIN_STEPS = 6
CALLS = 2000


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["delicious", "ciao", "epoch"])
    options = arguments.parse_args()
    for name, events in ("delicious", "train"), ("ciao", "events"):
        if options.only in (None, name):
            show(fit_and_serve(options.folder / name, events))
    if options.only in (None, "epoch"):
        show(epoch(options.folder / "delicious"))


def fit_and_serve(folder: Path, events: str) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model.kinrec"
        cost = run_kinrec(
            "fit", part(folder, events), "--friends", folder / "friends.csv", "--model", "dgrec", "-o", path
        )
        model = kinrec.load(path)
    # Each call is for the user of a random event, with five random events' items as the visit.
    log, random, seconds = model.data.events, np.random.default_rng(0), []
    for rows in random.integers(len(log), size=(CALLS, 5)):
        user = model.data.users.labels[log["user"][int(rows[0])]]
        recent = model.data.items.labels.gather(log["item"].gather(rows)).to_list()
        started = time.perf_counter()
        model.recommend(user, recent=recent)
        seconds.append(time.perf_counter() - started)
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.99])
    return pl.DataFrame(
        {"data": folder.name, **cost._asdict(), "call ms, median": median, "call ms, p99": slow}
    )


def epoch(folder: Path) -> pl.DataFrame:
    """Time a whole epoch of the paper's settings, and estimate the plain form's from its first few steps."""
    data, settings = kinrec.read(part(folder, "train"), friends=folder / "friends.csv"), parse("dgrec:paper")
    batches = Batches(settings, data, session_rule(data))

    def seconds(logits, steps: int) -> float:
        with seeded(0, "cpu"):
            network = Network(settings, batches.sessions, data.n_users, data.n_items)
            chosen = islice(batches.epoch(np.random.default_rng(0)), steps)
            losses = (cross_entropy(logits(network, batch), torch.tensor(batch.targets)) for batch in chosen)
            started = time.perf_counter()
            train(network, losses, steps, settings.rate)
            return (time.perf_counter() - started) * len(batches) / steps

    seconds(Network.logits, 1)  # PyTorch imports much on its first step.
    ours, plain = seconds(Network.logits, len(batches)), seconds(plain_logits, PLAIN_STEPS)
    return pl.DataFrame({"epoch seconds": ours, "plain form": plain, "times faster": plain / ours})


if __name__ == "__main__":
    main()
