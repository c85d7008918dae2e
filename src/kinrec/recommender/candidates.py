"""Putting a given list of items in order."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kinrec.data.ids import as_text, listed
from kinrec.recommender.filters import Filters
from kinrec.scoring.topk import EXCLUDED, Top, top_k


def for_candidates(filters: Filters) -> Filters:
    """Exclude nothing unless asked to, and make lists of `allow` and `deny`, which are read twice."""
    settled: Filters = {"exclude": "none", **filters}
    for name in ("allow", "deny"):
        if (ids := settled.get(name)) is not None:
            settled[name] = listed(ids)
    return settled


def ordered(scores: np.ndarray, candidates: np.ndarray, unavailable: np.ndarray) -> Top:
    """Rank the candidates that are not excluded from one row of scores. Unavailable ones end it, as NaN."""
    candidates = np.array(list(dict.fromkeys(candidates[scores[candidates] > EXCLUDED].tolist())), dtype=int)
    gone = unavailable[candidates]
    on_offer = candidates[~gone]
    if len(on_offer):
        on_offer = top_k(scores[None, on_offer], len(on_offer), on_offer).items
    items = np.concatenate([on_offer, candidates[gone]])
    values = np.where(unavailable[items], np.float32("nan"), scores[items])
    return Top(np.zeros_like(items), np.arange(1, len(items) + 1), items, values)


def unknown_candidates(names: Sequence[object], filters: Filters) -> pl.Series:
    """Return the ids that pass the filters, of which the model knows nothing: no domain, no catalogue row."""
    ids = dict.fromkeys(map(_spelt, names))
    if filters.get("domain") is not None or filters.get("where"):
        ids = {}
    allowed = ids if (allow := filters.get("allow")) is None else set(map(_spelt, allow))
    denied = () if (deny := filters.get("deny")) is None else set(map(_spelt, deny))
    return pl.Series([name for name in ids if name in allowed and name not in denied], dtype=pl.String)


def _spelt(name: object) -> str:
    return ":".join(map(as_text, name)) if isinstance(name, tuple) else as_text(name)
