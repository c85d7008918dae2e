"""One fit and its scores: a unit of work that pickles, and so runs here or on any executor."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kinrec.data.dataset import Dataset
from kinrec.evaluation.ablation import without
from kinrec.evaluation.apart import fit_apart
from kinrec.evaluation.scores import Judge, Scores
from kinrec.models.base import Model, Run
from kinrec.progress import Step, log, watching
from kinrec.recommender.fit import fit
from kinrec.recommender.recommender import Recommender
from kinrec.scoring.blend import BlendScorer

T = TypeVar("T")
R = TypeVar("R")

_CURVE_POINTS = 150

ONE_FIT = threading.RLock()
"""PyTorch has one generator a process, so fits on threads must take turns to follow their seeds."""


class Training(NamedTuple):
    """The course of one training loop, averaged over runs of steps."""

    description: str
    steps: list[float]
    losses: list[float]


class Outcome(NamedTuple):
    scores: Scores
    seconds: float | None
    """None for lists that were made elsewhere."""
    settings: dict[str, Any]
    trainings: list[Training]
    list_counts: dict[str, int] | None = None
    choice: Sequence[str] = ()
    """What `auto` chose, in words."""


class Job(NamedTuple):
    name: str
    settings: Model
    lacking: str | None
    """The part of the data that this fit does without."""
    judge: Judge
    run: Run


def run_all(work: Callable[[T], R], jobs: Iterable[T], executor: Executor | None) -> list[R]:
    return list(map(work, jobs) if executor is None else executor.map(work, jobs))


def target_in(train: Dataset, judge: Judge) -> str | None:
    """Return the event type to fit for. One domain, or the early part of a log, may have none of it."""
    return judge.target if judge.target in train.event_types else None


def fit_and_score(job: Job) -> Outcome:
    split, seed = job.judge.split, job.run.seed
    train = without(split.train, job.lacking, seed)
    valid = None if split.valid is None else without(split.valid, job.lacking, seed)

    def fitted(train: Dataset, valid: Dataset | None) -> Recommender:
        target = target_in(train, job.judge)
        return fit(train, job.settings, valid=valid, target=target, seed=seed, device=job.run.device)

    steps: list[Step] = []
    with ONE_FIT, watching(steps.append):
        log.info("Fitting %s.", job.name)
        started = time.perf_counter()
        model = fit_apart(fitted, train, valid) if job.lacking == "other-domains" else fitted(train, valid)
        seconds = time.perf_counter() - started
    choice = model.scorer.describe() if isinstance(model.scorer, BlendScorer) else []
    return Outcome(job.judge.score(model), seconds, model.settings, _trainings(steps), choice=choice)


def _trainings(steps: list[Step]) -> list[Training]:
    """One fit may train several times, each counting its steps from 0."""
    starts = [place for place, step in enumerate(steps) if step.number == 0]
    trainings = []
    for start, stop in zip(starts, [*starts[1:], len(steps)], strict=False):
        points = np.array([(step.number + 1, step.loss) for step in steps[start:stop]])
        runs = np.array([run.mean(axis=0) for run in np.array_split(points, min(len(points), _CURVE_POINTS))])
        trainings.append(Training(steps[start].description, *runs.T.tolist()))
    return trainings
