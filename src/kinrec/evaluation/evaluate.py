"""Fit models on one part of the events, score them on the rest, and compare them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import polars as pl

from kinrec.data import splits
from kinrec.data.dataset import Dataset
from kinrec.data.ids import listed
from kinrec.data.read import read, read_like
from kinrec.data.summary import describe
from kinrec.errors import KinrecError
from kinrec.evaluation.ablation import check_part, variant_name
from kinrec.evaluation.comparison import ablations
from kinrec.evaluation.jobs import Job, Outcome, fit_and_score, run_all
from kinrec.evaluation.lists import score_lists
from kinrec.evaluation.report import Exhibits, Report
from kinrec.evaluation.results import over_folds, results
from kinrec.evaluation.scores import Judge
from kinrec.evaluation.tasks import cut, cut_offs, judge_of
from kinrec.evaluation.top_n import TopN
from kinrec.models.base import Model, Run
from kinrec.models.popular import Popular
from kinrec.models.registry import DEFAULT_MODEL, parse
from kinrec.recommender.fit import within


def evaluate(
    data: Any,
    models: str | Model | Sequence[str | Model] = DEFAULT_MODEL,
    *,
    test: Any = None,
    valid: Any = None,
    split: str | None = None,
    task: str = "top-n",
    target: str | None = None,
    k: int | Sequence[int] = (10, 20),
    metric: str | None = None,
    known_items: bool = False,
    lists: Mapping[str, Any] | None = None,
    without: str | Sequence[str] = (),
    minutes: float | None = None,
    seed: int = 0,
    device: str = "auto",
    executor: Executor | None = None,
    **read_options: Any,
) -> Report:
    """Score each model, and popularity, on `test` or on events held out of `data` by `split`.

    `split` is "time" (the default where there are times), "last", "random" or "folds".
    `target` is the event type to be judged on. `metric` decides which model is best: NDCG at the first `k`.
    With `known_items`, items absent from training are left out instead of counting as misses.
    `lists` maps a name to another system's table of user, item, and rank or score.
    `without` ("friends", "times", "domains" or "other-domains") fits each model again, to see if it helps.
    `minutes` bounds each fit of "auto".
    `executor` runs the fits, with the same results.
    """
    specs = [models] if isinstance(models, Model) else listed(models)
    named = {spec if isinstance(spec, str) else parse(spec).spec: parse(spec) for spec in specs}
    named |= _within(named, minutes)
    lists = _checked_lists(lists, task, split)
    if not named and not lists:
        raise KinrecError("Give at least one model.")
    (ks, metric), run = cut_offs(k, metric, task), Run(seed, device)
    if lists and metric == "auc":
        raise KinrecError("AUC needs a score for every item, which lists lack. Decide by another metric.")
    events = read(data, **read_options)
    target = None if target is None else events.event_type(target)
    for part in listed(without):
        check_part(part, events, task)
    variants = {variant_name(name, part): (name, part) for name in named for part in listed(without)}
    baseline = next((name for name, settings in named.items() if type(settings) is Popular), Popular.name)
    fits = {name: (settings, None) for name, settings in named.items()}
    fits = fits | {variant: (named[name], part) for variant, (name, part) in variants.items()}
    fits.setdefault(baseline, (Popular(), None))
    for name in lists.keys() & fits.keys():
        raise KinrecError(f"'{name}' names a model in this comparison. Call the lists something else.")

    method, parts = _splits(events, test, valid, split, seed, task)
    judges = [judge_of(task)(part, ks, known_items, target) for part in parts]
    # Lists come first, so that a fault in a file costs no fitting.
    found: dict[str, list[Outcome]] = _list_outcomes(lists, judges[0]) | {name: [] for name in fits}
    jobs = [Job(name, *fit, judge, run) for judge in judges for name, fit in fits.items()]
    # A model that is too large for the machine is then refused before the others have taken their time.
    jobs.sort(key=lambda job: -job.settings.memory(judges[0].split.train))
    for job, outcome in zip(jobs, run_all(fit_and_score, jobs, executor), strict=True):
        found[job.name].append(outcome)
    outcomes = {name: found[name] for name in [*named, *lists, *variants, baseline]}

    protocol = {"task": task, "split": method, "held_out": parts[0].description, "k": ks, "metric": metric}
    choices = {"target": target, "known_items": known_items, "seed": int(seed)}
    rows = {name: over_folds(fold.scores.rows for fold in folds) for name, folds in outcomes.items()}
    by_domain = results(outcomes, metric, by_domain=True)
    return Report(
        {**protocol, **choices, **_counts(judges)},
        by_domain,
        pl.concat(
            (own.select(pl.lit(name).alias("model"), pl.all()) for name, own in rows.items()), how="diagonal"
        ),
        by_domain if by_domain[0]["domain"] is None else results(outcomes, metric, by_domain=False),
        ablations(rows, variants, metric) if variants else [],
        baseline,
        Exhibits.of(outcomes, describe(events), judges[0].cases),
    )


def _within(named: dict[str, Model], minutes: float | None) -> dict[str, Model]:
    """Return the models that take a time limit, with it."""
    timed = {name: settings for name, settings in named.items() if "minutes" in type(settings).model_fields}
    # If none takes one, `within` says so.
    return {name: within(settings, minutes) for name, settings in (timed or named).items()}


def _checked_lists(lists: Mapping[str, Any] | None, task: str, method: str | None) -> dict[str, Any]:
    if lists is None:
        return {}
    if not isinstance(lists, Mapping):
        raise KinrecError('Give each system\'s lists a name: lists={"theirs": "lists.csv"}.')
    if lists and task == "next-item":
        raise KinrecError(
            "Lists hold one ranking a user, and next-item needs one an event. Use the task top-n."
        )
    if lists and method == "folds":
        raise KinrecError(
            "Lists come from one training set, and folds have five. "
            "Use another split, or one fold as the test set."
        )
    return {str(name): source for name, source in lists.items()}


def _list_outcomes(lists: dict[str, Any], judge: Judge) -> dict[str, list[Outcome]]:
    if not isinstance(judge, TopN):
        return {}
    return {name: [score_lists(name, source, judge)] for name, source in lists.items()}


def _splits(
    data: Dataset, test: Any, valid: Any, method: str | None, seed: int, task: str
) -> tuple[str, list[splits.Split]]:
    if test is None:
        if valid is not None:
            raise KinrecError(
                "A validation set goes with a test set. Give both, or let a split make the test set."
            )
        return method or splits.default_method(data), cut(data, method, task, seed)
    if method is not None:
        raise KinrecError("Give a test set or a split, not both.")
    checks = None if valid is None else read_like(valid, data)
    return "given", [splits.Split(data, read_like(test, data), checks, "the given test set")]


def _counts(judges: Sequence[Judge]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for judge in judges:
        counts.update({"train_events": len(judge.split.train.events)} | judge.counts)
    return dict(counts)
