"""Search a model's own ranges for better settings, on validation data, within a time budget."""

import logging
import math
import time
from concurrent.futures import Executor
from numbers import Integral, Real
from statistics import median
from typing import Any

from kinrec.data.dataset import Dataset
from kinrec.data.read import read, read_like
from kinrec.data.splits import Split
from kinrec.data.words import counted
from kinrec.errors import KinrecError
from kinrec.evaluation.jobs import run_all
from kinrec.evaluation.tasks import cut, cut_offs, judge_of
from kinrec.evaluation.uncertainty import LEVEL, Users
from kinrec.models.base import Model, Run
from kinrec.models.registry import parse
from kinrec.progress import log
from kinrec.selection.space import Space
from kinrec.selection.trial import Trial, Tried, attempt

_MOST_FAILURES = 10
"""If so many trials fail before any succeeds, the fault is not in the settings searched."""


def tune(
    data: Any,
    model: str | Model,
    *,
    minutes: float = 5,
    trials: int | None = None,
    valid: Any = None,
    split: str | None = None,
    task: str = "top-n",
    target: str | None = None,
    metric: str = "ndcg@10",
    known_items: bool = False,
    seed: int = 0,
    device: str = "auto",
    executor: Executor | None = None,
    parallel: int = 1,
    **read_options: Any,
) -> Model:
    """Return the best settings found in `minutes`, or in as many `trials`, ready for `fit`.

    Settings given in `model` stay fixed, and its defaults are the first trial. Each trial is scored by
    `metric` on `valid`, or else on events held out of `data` by `split`: "time", "last" or "random".
    `executor` runs the trials, `parallel` at a time.
    """
    _check_budget(minutes, trials, parallel)
    deadline = time.monotonic() + 60 * minutes
    settings, run = parse(model), Run(seed, device)
    space = Space(settings, run.seed)
    ks, metric = cut_offs(1, metric, task)
    events = read(data, **read_options)
    target = None if target is None else events.event_type(target)
    part = _validation(events, valid, split, task, seed)
    judge = judge_of(task)(part, ks, known_items, target)
    log.info("Tuning %s for %s on %s.", ", ".join(space.ranges), metric, part.description)

    search = _Search(metric)
    while not search.is_hopeless and search.has_time(deadline):
        points = space.ask(min(parallel, (trials or len(search.tried) + parallel) - len(search.tried)))
        if not points:
            break
        seconds = deadline - time.monotonic() - search.scoring_seconds
        jobs = [Trial(settings, point.values, point.factors, judge, metric, run, seconds) for point in points]
        for point, tried in zip(points, run_all(attempt, jobs, executor), strict=True):
            space.tell(point, tried.quality, tried.resolved)
            search.add(tried)
    return search.conclude()


class _Search:
    """The trials so far, of which the first is the defaults."""

    def __init__(self, metric: str) -> None:
        self.metric = metric
        self.tried: list[Tried] = []
        self.best: Tried | None = None

    def add(self, tried: Tried) -> None:
        number = len(self.tried) + 1
        if tried.failure is not None:
            log.info("Trial %d failed: %s", number, tried.failure)
        elif self.best is None or tried.quality > self.best.quality:
            self.best = tried
        # Quick trials are many, so only those that improve are told.
        if tried.failure is None:
            level = logging.INFO if tried is self.best or tried.seconds > 1 else logging.DEBUG
            log.log(
                level, "Trial %d: %s %.4f with %s", number, self.metric, tried.quality, tried.settings.spec
            )
        self.tried.append(tried._replace(rows=None) if self.tried else tried)

    @property
    def is_hopeless(self) -> bool:
        return self.best is None and len(self.tried) >= _MOST_FAILURES

    @property
    def scoring_seconds(self) -> float:
        return 0.0 if self.best is None else self.best.scoring_seconds

    def has_time(self, deadline: float) -> bool:
        """Only training can be stopped part way, so a trial starts only if a typical one would fit."""
        durations = [tried.seconds for tried in self.tried if tried.failure is None]
        return not self.tried or time.monotonic() + median(durations or [0]) < deadline

    def conclude(self) -> Model:
        best, defaults = self.best, self.tried[0]
        if best is None or best.rows is None:
            raise KinrecError(f"No trial succeeded. The first: {defaults.failure}")
        found = f"Best of {counted(len(self.tried), 'trial')}: {self.metric} {best.quality:.4f}"
        if defaults.rows is None:
            log.warning("%s. The defaults were not scored, so they may be better.", found)
        elif best is defaults:
            log.info("%s, by the defaults.", found)
        else:
            gain = Users(best.rows.with_columns(fold=1)).estimate(
                best.rows[self.metric] - defaults.rows[self.metric]
            )
            # The winner was picked from all the trials, so each had its chance to win by luck.
            clear = gain.p_value * (len(self.tried) - 1) < 1 - LEVEL
            chance = "beyond chance" if clear else "small enough to be chance"
            log.info("%s, against %.4f by the defaults. The gain is %s.", found, defaults.quality, chance)
        return best.settings


def _check_budget(minutes: object, trials: object, parallel: object) -> None:
    if not isinstance(minutes, Real) or not 0 < float(minutes) < math.inf:
        raise KinrecError(f"minutes is a number above 0, not {minutes!r}.")
    for name, count in ("trials", 1 if trials is None else trials), ("parallel", parallel):
        if not isinstance(count, Integral) or int(count) < 1:
            raise KinrecError(f"{name} is a whole number from 1 up, not {count!r}.")


def _validation(data: Dataset, valid: Any, method: str | None, task: str, seed: int) -> Split:
    if valid is not None and method is not None:
        raise KinrecError("Give a validation set or a split, not both.")
    if valid is not None:
        return Split(data, read_like(valid, data), None, "the given validation set")
    if method == "folds":
        raise KinrecError("Tuning scores each trial once. Use the split 'time', 'last' or 'random'.")
    return cut(data, method, task, seed)[0]
