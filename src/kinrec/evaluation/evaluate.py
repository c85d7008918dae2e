"""Fit models on one part of the events and score them on the rest."""

import time
from collections import Counter
from collections.abc import Sequence
from pkgutil import resolve_name
from statistics import fmean
from typing import Any, NamedTuple

import polars as pl

from kinrec.data import splits
from kinrec.data.dataset import Dataset
from kinrec.data.read import read, read_like
from kinrec.errors import KinrecError, unknown
from kinrec.evaluation import slices
from kinrec.evaluation.report import Report
from kinrec.evaluation.top_n import Scores
from kinrec.models.base import Model, Run
from kinrec.models.registry import DEFAULT_MODEL, parse
from kinrec.progress import log
from kinrec.recommender.filters import listed
from kinrec.recommender.fit import fit
from kinrec.recommender.recommender import check_k

_TASKS = {"top-n": "kinrec.evaluation.top_n:TopN", "next-item": "kinrec.evaluation.next_item:NextItem"}


class _Trial(NamedTuple):
    scores: Scores
    seconds: float
    settings: dict[str, Any]


def evaluate(
    data: Any,
    models: str | Model | Sequence[str | Model] = DEFAULT_MODEL,
    *,
    test: Any = None,
    valid: Any = None,
    split: str | None = None,
    task: str = "top-n",
    k: int | Sequence[int] = (10, 20),
    known_items: bool = False,
    seed: int = 0,
    device: str = "auto",
    **read_options: Any,
) -> Report:
    """Score each model on `test`, or on events held out of `data` by `split`.

    `split` is "time" (the default where there are times), "last", "random" or "folds".
    With `known_items`, items absent from training are left out instead of counting as misses.
    """
    specs = [models] if isinstance(models, Model) else listed(models)
    named = {spec if isinstance(spec, str) else parse(spec).spec: parse(spec) for spec in specs}
    if not named or not listed(k):
        raise KinrecError("Give at least one model and one k.")
    for cut_off in listed(k):
        check_k(cut_off)
    ks = sorted({int(cut_off) for cut_off in listed(k)})
    if task not in _TASKS:
        raise unknown("task", task, _TASKS)
    run = Run(seed, device)
    method, parts = _splits(read(data, **read_options), test, valid, split, seed, task)

    counts: Counter[str] = Counter()
    trials: dict[str, list[_Trial]] = {name: [] for name in named}
    for part in parts:
        judge = resolve_name(_TASKS[task])(part, ks, known_items)
        counts.update({"train_events": len(part.train.events)} | judge.counts)
        for name, settings in named.items():
            log.info("Fitting %s.", name)
            started = time.perf_counter()
            model = fit(part.train, settings, valid=part.valid, seed=run.seed, device=run.device)
            seconds = time.perf_counter() - started
            trials[name].append(_Trial(judge.score(model), seconds, model.settings))

    protocol = {"task": task, "split": method, "held_out": parts[0].description, "k": ks}
    per_user = pl.concat(
        trial.scores.rows.select(pl.lit(name).alias("model"), pl.lit(fold).alias("fold"), pl.all())
        for name in named
        for fold, trial in enumerate(trials[name], 1)
    )
    return Report(
        protocol | {"known_items": known_items, "seed": int(seed)} | dict(counts),
        [result for name in named for result in _results(name, trials[name])],
        per_user,
    )


def _splits(
    data: Dataset, test: Any, valid: Any, method: str | None, seed: int, task: str
) -> tuple[str, list[splits.Split]]:
    if test is None:
        if valid is not None:
            raise KinrecError(
                "A validation set goes with a test set. Give both, or let a split make the test set."
            )
        method = method or splits.default_method(data)
        cut = splits.split_sessions if task == "next-item" else splits.split
        return method, cut(data, method, seed)
    if method is not None:
        raise KinrecError("Give a test set or a split, not both.")
    checks = None if valid is None else read_like(valid, data)
    return "given", [splits.Split(data, read_like(test, data), checks, "the given test set")]


def _results(name: str, trials: list[_Trial]) -> list[dict[str, Any]]:
    """Average within each fold and domain, then over the folds."""
    by_domain: dict[str | None, list[dict[str, float]]] = {}
    for rows, overall, _ in (trial.scores for trial in trials):
        for (domain,), group in rows.group_by("domain", maintain_order=True):
            means = group.drop("user", "domain").mean().row(0, named=True)
            by_domain.setdefault(domain, []).append(means | overall.get(domain, {}))
    return [
        {
            "model": name,
            "domain": domain,
            "fit_seconds": round(fmean(trial.seconds for trial in trials), 3),
            "metrics": {metric: fmean(fold[metric] for fold in folds) for metric in folds[0]},
            "slices": slices.summary((part for trial in trials for part in trial.scores.slices), domain),
            "settings": trials[0].settings,
        }
        for domain, folds in by_domain.items()
    ]
