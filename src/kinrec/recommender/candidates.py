"""Putting a given list of items in order."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from kinrec.data.dataset import Dataset
from kinrec.data.ids import SCOPE, Ids, as_text, listed
from kinrec.recommender.filters import Filters, find_items, in_domain
from kinrec.recommender.matching import Matcher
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


class Strangers:
    """Candidates with no events. The model cannot score them, but the catalogue may describe them."""

    def __init__(self, data: Dataset) -> None:
        self._items, self._details = data.items, data.item_details
        self._catalog = pl.DataFrame(schema={"item": pl.String}) if data.catalog is None else data.catalog
        self._listed = Ids(self._catalog["item"])
        if data.items.scoped and "domain" in self._catalog.columns:
            self._listed = Ids(self._catalog["domain"].fill_null("") + SCOPE + self._listed.keys, scoped=True)

    def passing(self, names: Sequence[object], filters: Filters) -> pl.DataFrame:
        """Return those that pass the filters, each once, with the columns of `Dataset.item_details`."""
        asked = self._by_identity(names, domain := filters.get("domain"))
        allowed = asked if (allow := filters.get("allow")) is None else self._by_identity(allow, domain)
        denied = () if (deny := filters.get("deny")) is None else self._by_identity(deny, domain)
        ids = [name for which, name in asked.items() if which in allowed and which not in denied]
        places = pl.Series(find_items(self._listed, ids, domain)).replace(-1, None)
        rows = self._catalog.select(pl.all().gather(places))
        items = rows["item"].fill_null(pl.Series(ids, dtype=pl.String))
        rows = rows.with_columns(item=self._items.labelled(items))
        rows = pl.concat([rows, self._details.drop("item").clear()], how="diagonal_relaxed")
        where = [*(filters.get("where") or {}).items(), *([] if domain is None else [("domain", domain)])]
        for column, wanted in where:
            rows = rows.filter(Matcher(rows).rows(column, *listed(wanted)))
        return rows

    def _by_identity(self, names: Iterable[object], domain: object) -> dict[int | str, str]:
        """Key names by their catalogue row if they have one, since `books:1` and `1` may be one item."""
        spelt = [_spelt(in_domain(name, None) if self._items.scoped else name) for name in names]
        places = find_items(self._listed, spelt, domain).tolist()
        return {name if place < 0 else place: name for name, place in zip(spelt, places, strict=True)}


def _spelt(name: object) -> str:
    return ":".join(map(as_text, name)) if isinstance(name, tuple) else as_text(name)
