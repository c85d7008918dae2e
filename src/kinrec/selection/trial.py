"""One trial of a search: a unit of work that pickles, and so runs here or on any executor."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import polars as pl

from kinrec.evaluation.jobs import ONE_FIT, target_in
from kinrec.evaluation.scores import Judge
from kinrec.models.base import Model, Run
from kinrec.progress import OutOfTime, ending_by, log, watching
from kinrec.recommender.fit import fit


class Trial(NamedTuple):
    base: Model
    values: dict[str, Any]
    factors: dict[str, float]
    """On defaults, which may follow the data and `values`: the right penalty changes with the depth."""
    judge: Judge
    metric: str
    run: Run
    seconds: float
    """The time left. A deadline would mean nothing on another machine's clock."""


class Tried(NamedTuple):
    settings: Model
    resolved: dict[str, Any]
    quality: float = 0.0
    rows: pl.DataFrame | None = None
    seconds: float = 0.0
    scoring_seconds: float = 0.0
    failure: str | None = None


def attempt(trial: Trial) -> Tried:
    judge, run, deadline = trial.judge, trial.run, time.monotonic() + trial.seconds
    try:
        with ONE_FIT, muted(log), watching(ending_by(deadline)):
            started = time.monotonic()
            settings, train = _settings(trial), judge.split.train
            model = fit(train, settings, target=target_in(train, judge), seed=run.seed, device=run.device)
            fitted = time.monotonic()
            rows = judge.rows(model, trial.metric).select("user", trial.metric)
    except OutOfTime:
        return Tried(trial.base, {}, failure="Its training would not end in time. Allow more minutes.")
    except Exception as error:  # Any corner of the ranges may break a model, and the search goes on.
        return Tried(trial.base, {}, failure=str(error) or type(error).__name__)
    ended, quality = time.monotonic(), float(rows[trial.metric].to_numpy().mean())
    return Tried(settings, model.settings, quality, rows, ended - started, ended - fitted)


def _settings(trial: Trial) -> Model:
    given = trial.base.model_dump(exclude_unset=True) | trial.values
    centre = type(trial.base)(**given)
    if any(getattr(centre, name) is None for name in trial.factors):
        centre = centre.resolved(trial.judge.split.train, trial.run)
    for name, factor in trial.factors.items():
        if default := getattr(centre, name):
            scaled = default * factor
            given[name] = max(1, round(scaled)) if isinstance(default, int) else rounded(scaled)
    return type(trial.base)(**given)


def rounded(value: float) -> float:
    """Three digits make a spec that can be read, and what is printed is what was tried."""
    return float(f"{value:.3g}")


@contextmanager
def muted(logger: logging.Logger) -> Iterator[None]:
    """Drop the notes that this thread sends `logger` inside the block, and leave its settings alone."""
    thread = threading.get_ident()

    def passes(record: logging.LogRecord) -> bool:
        return record.thread != thread or record.levelno > logging.INFO

    logger.addFilter(passes)
    try:
        yield
    finally:
        logger.removeFilter(passes)
