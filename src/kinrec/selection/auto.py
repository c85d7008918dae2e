"""The default model: tries what suits the data, and blends what validation says helps."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from kinrec.data.dataset import Dataset
from kinrec.models.base import Model, Run
from kinrec.progress import log
from kinrec.scoring.blend import BlendScorer
from kinrec.scoring.scorer import Change
from kinrec.selection.holdout import ENOUGH_USERS, Holdout, hold_out
from kinrec.selection.parts import BASICS, Fitted, fit_parts, parts_for
from kinrec.selection.shortlists import K, shortlist
from kinrec.selection.weighing import weigh

_UNTESTED_WEIGHTS = [0.1, 1.0]
"""For `BASICS`, where there is nothing to choose by."""
_FEWEST_FOUND = 20
_FITTING_SHARE, _CHOOSING_SHARE = 0.8, 0.9
_WORTH_A_REFIT = 0.02
"""A smaller share of held-out events is taken in by an update."""


class Auto(Model):
    """Fits the models that suit the data, and blends those that help on held-out events."""

    name = "auto"

    minutes: float = Field(
        default=12, gt=0, description="The time allowed. Parts that would not be done by then are left out."
    )
    returning: int = Field(
        default=ENOUGH_USERS,
        ge=1,
        description="If fewer known users return in the latest events, random events are held out too.",
    )

    def memory(self, data: Dataset) -> int:
        return 400 * len(data.events) + 2000 * data.n_items

    def fit(self, data: Dataset, run: Run) -> BlendScorer:
        started, allowed = time.monotonic(), 60 * self.minutes
        holdout, run_of_parts = hold_out(data, run, self.returning), replace(run, valid=None)
        if not holdout.questions:
            holdout = Holdout(data, {})
        parts = parts_for(data, run.target, holdout.train.event_types) if holdout.questions else BASICS
        fitted = fit_parts(parts, holdout.train, run_of_parts, started + _FITTING_SHARE * allowed)
        if missed := [part.name for part in parts if part.name not in {each.part.name for each in fitted}]:
            log.warning("Too little time or memory to try: %s.", ", ".join(dict.fromkeys(missed)))
        weights, validation = _chosen(fitted, holdout, started + _CHOOSING_SHARE * allowed)
        used = np.flatnonzero(np.any(list(weights.values()), axis=0))
        kept = _on_all_events([fitted[n] for n in used], data, run_of_parts, started + allowed)
        blend = _blend(kept, {name: each[used] for name, each in weights.items()}, validation)
        for line in blend.describe():
            log.info("%s", line)
        return blend


def _chosen(
    fitted: list[Fitted], holdout: Holdout, deadline: float
) -> tuple[dict[str, np.ndarray], dict[str, dict[str, Any]]]:
    """Return the weights for each situation, and what they scored."""
    weights = {"lists": np.pad(_UNTESTED_WEIGHTS, (0, len(fitted) - len(BASICS)))}
    validation = {}
    for situation, questions in holdout.questions.items():
        lists = shortlist([(each.scorer, each.part.scale) for each in fitted], questions, deadline)
        if len(np.unique(lists.rows)) < _FEWEST_FOUND:
            continue
        weights[situation] = weigh(lists, [each.part for each in fitted])
        alone = {each.spec: lists.ndcg(one) for each, one in zip(fitted, np.eye(len(fitted)), strict=True)}
        # The blend may rank high what no part shortlisted, so it is asked afresh.
        blend = _blend(fitted, {"lists": weights[situation]}, {})
        validation[situation] = {
            "held_out": questions.source,
            "metric": f"NDCG@{K}",
            "lists": len(lists.answers),
            "score": shortlist([(blend, "logit")], questions.first(len(lists.answers)), np.inf).ndcg(
                np.ones(1)
            ),
            "alone": alone,
        }
    return weights, validation


def _on_all_events(parts: list[Fitted], data: Dataset, run: Run, deadline: float) -> list[Fitted]:
    """Give the parts the held-out events: by fitting again where that pays and there is time."""
    train = parts[0].scorer.data
    if train is data:
        return parts
    worth_it = len(train.events) < (1 - _WORTH_A_REFIT) * len(data.events)
    # A trained part keeps the settings that it was judged with, some of which were dear to find.
    recipes = [each.part._replace(model=each.spec) if each.part.trained else each.part for each in parts]
    again = [part for part in recipes if worth_it or not part.trained]
    refitted = {each.part: each for each in fit_parts(again, data, run, deadline)}
    change = Change.between(train, data)
    return [
        refitted.get(part) or each._replace(scorer=each.scorer.updated(change))
        for part, each in zip(recipes, parts, strict=True)
    ]


def _blend(
    parts: list[Fitted], weights: dict[str, np.ndarray], validation: dict[str, dict[str, Any]]
) -> BlendScorer:
    return BlendScorer(
        parts[0].scorer.data,
        [each.scorer for each in parts],
        [each.spec for each in parts],
        [each.part.scale for each in parts],
        {situation: each.tolist() for situation, each in weights.items()},
        validation,
    )
