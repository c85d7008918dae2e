"""The models that `auto` tries on a data set, and fitting them against the clock."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

from kinrec.data.dataset import Dataset
from kinrec.models.base import Model, Run
from kinrec.models.ease import EASE
from kinrec.models.itemgraph import ItemGraph
from kinrec.models.markov import Markov
from kinrec.models.popular import Popular, Trending
from kinrec.models.registry import parse
from kinrec.progress import OutOfTime, ending_by, watching
from kinrec.scoring.blend import Scale
from kinrec.scoring.fading import usual_half_life
from kinrec.scoring.item_graph import ItemGraphScorer
from kinrec.scoring.scorer import Scorer
from kinrec.scoring.social import SocialScorer
from kinrec.selection.order import has_order, has_sessions, rows_may_be_a_clock

_DECAYS, _ROW_DECAYS = (0.0, 0.5, 1.5), (0.25, 0.5)
_NEARBY = 10
_MOST_EVENT_TYPES = 3
_SAGLG_NODES = 25_000  # On larger, sparser graphs it is slower than SGCF and no better.
_EASE_ITEMS, _EASE_COVER, _EASE_PRODUCTS = 6000, 0.8, 2e10


class Friends(Model):
    """What the user's friends like. It is of use only beside other parts."""

    name = "friends"

    def fit(self, data: Dataset, run: Run) -> SocialScorer:
        return SocialScorer(data)


class Part(NamedTuple):
    family: str
    """A blend takes at most one of a family."""
    model: Model | str
    """Text puts off importing PyTorch until it is needed."""
    scale: Scale

    @property
    def trained(self) -> bool:
        return self.scale == "logit"

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else self.model.name


class Fitted(NamedTuple):
    part: Part
    spec: str
    scorer: Scorer


# Beside parts that cover broad tastes, the item graph adds most through its sharpest links.
_graph = partial(ItemGraph, damping=0.2, sharpness=2)

BASICS = [Part("popular", Popular(), "count"), Part("graph", _graph(), "share")]
"""Always fitted, whatever the time."""


def parts_for(data: Dataset, target: str | None, event_types: list[str]) -> list[Part]:
    """Return what could help on this data: the basics, then the cheap, then the dear.

    `event_types` are those that are left to fit on once events have been held out.
    """
    parts = list(BASICS)
    if rows_may_be_a_clock(data):
        parts += [Part("graph", _graph(decay=decay), "share") for decay in _ROW_DECAYS]
    if has_order(data):
        parts += [Part("graph", _graph(decay=decay), "share") for decay in _DECAYS[1:]]
        parts += [Part("nearby", _graph(span=_NEARBY, sharpness=1, decay=d), "share") for d in _DECAYS]
        parts.append(Part("markov", Markov(), "share"))
    if has_order(data) and data.has("time"):
        lives = [float(f"{factor * usual_half_life(data):.3g}") for factor in (0.1, 0.5, 2)]
        parts += [Part("trending", Trending(half_life=life), "count") for life in lives]
    if len(event_types) > 1:
        types = data.liked_events.filter(pl.col("event").is_in(event_types))["event"]
        usual = types.value_counts().sort("count", "event", descending=True)
        parts += [Part("event", _graph(event=name), "share") for name in usual["event"][:_MOST_EVENT_TYPES]]
        if target in event_types:
            parts.append(Part("target", _graph(toward=target), "share"))
    if len(data.links):
        parts.append(Part("friends", Friends(), "share"))
    if _suits_ease(data):
        parts.append(Part("ease", EASE(l2_power=0.5, most_items=_EASE_ITEMS), "spread"))
    if len(data.domains) > 1:
        parts.append(Part("herograph", "herograph", "logit"))
    parts.append(Part("sgcf", "sgcf", "logit"))
    if has_sessions(data):
        parts.append(Part("dgrec", "dgrec", "logit"))
    if data.n_users + data.n_items <= _SAGLG_NODES:
        parts.append(Part("saglg", "saglg", "logit"))
    return parts


def fit_parts(parts: Iterable[Part], data: Dataset, run: Run, deadline: float) -> list[Fitted]:
    """Fit the basics, and each other part that memory and the deadline allow."""
    fitted: list[Fitted] = []
    memory = psutil.virtual_memory().total / 2
    for part in parts:
        if part in BASICS or (time.monotonic() < deadline and parse(part.model).memory(data) < memory):
            with suppress(OutOfTime), watching(ending_by(deadline)):
                model = parse(part.model).resolved(data, run)
                fitted.append(Fitted(part, model.spec, _sharing_links(model, fitted) or model.fit(data, run)))
    return fitted


def _sharing_links(model: Model, earlier: list[Fitted]) -> Scorer | None:
    """Item graphs that differ only in how they weigh a history have the same links."""
    if not isinstance(model, ItemGraph):
        return None
    for _, _, scorer in earlier:
        if isinstance(scorer, ItemGraphScorer) and scorer.recipe == model.recipe._asdict():
            return replace(scorer, decay=model.decay, event=model.event)
    return None


def _suits_ease(data: Dataset) -> bool:
    """Its matrix must stay small yet cover most likings, and long histories must not make it slow."""
    covered = np.sort(data.popularity)[-_EASE_ITEMS:].sum()
    products = np.square(np.minimum(data.activity, _EASE_ITEMS), dtype=np.float64).sum()
    return covered >= _EASE_COVER * data.liked.nnz and products <= _EASE_PRODUCTS
