"""Links between items that the same people like, counted and never trained."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import matmul
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kinrec.data.dataset import Dataset
from kinrec.graph.adjacency import inverse_power
from kinrec.graph.cooccurrence import strongest_links
from kinrec.scoring.fading import relative_popularity
from kinrec.scoring.links import LinkScorer, in_turn
from kinrec.scoring.scorer import Change, Query, Reason
from kinrec.scoring.terms import Product, Terms

_TIE_BREAK = 1e-20


class Recipe(NamedTuple):
    """link(i, j) = (dᵢ^(damping − 1) · Σ nᵦ^−activity · dⱼ^−damping)^sharpness, over the baskets b with both.

    d is an item's popularity and n a basket's size. A basket is up to `span` likings of one user in a row.
    """

    damping: float
    activity: float
    sharpness: float
    neighbours: int
    span: int
    toward: str | None
    """The only type of event that makes an item a j."""

    def links(self, data: Dataset) -> csr_array:
        likings = in_turn(data.liked_events)
        users, items = likings["user"].to_numpy(), likings["item"].to_numpy()
        # A history is cut into equal baskets, so the work grows with its length and not with the square.
        counts = data.activity.astype(np.int64)
        cuts = -(-counts // self.span)
        places = np.arange(len(users)) - data.liked.indptr[users]
        baskets = ((cuts.cumsum() - cuts)[users] + places * cuts[users] // counts[users]).astype(np.int32)

        def matrix(weights: np.ndarray) -> csr_array:
            built = csr_array((weights.astype(np.float32), (baskets, items)), (cuts.sum(), data.n_items))
            built.eliminate_zeros()
            return built

        weights = inverse_power(np.bincount(baskets), self.activity)[baskets]
        sources = matrix(weights * inverse_power(data.popularity, 1 - self.damping)[items])
        targets = matrix(self._wanted(data, likings) * inverse_power(data.popularity, self.damping)[items])
        links = strongest_links(sources, targets, self.neighbours)
        links.data **= self.sharpness
        return links

    def _wanted(self, data: Dataset, likings: pl.DataFrame) -> np.ndarray | float:
        if self.toward is None:
            return 1.0
        wanted = in_turn(data.liked_events, self.toward).with_columns(wanted=True)
        marked = likings.join(wanted, on=["user", "item"], how="left", maintain_order="left")
        return marked["wanted"].is_not_null().to_numpy()


@dataclass(frozen=True, eq=False)
class ItemGraphScorer(LinkScorer):
    kind = "item-graph"

    recipe: dict[str, Any]
    links: csr_array

    def spread(self, profiles: csr_array) -> np.ndarray:
        scores = (profiles @ self.links).toarray()
        scores += self._tie_break
        return scores

    def terms(self, query: Query, product: Product = matmul) -> Terms:
        return Terms(len(query), self._tie_break, sparse=[product(self._profiles(query), self.links)])

    def reasons(self, query: Query, item: int) -> list[Reason]:
        unlinked = Reason("popularity", -1, float(self._tie_break[item]), "share")
        return super().reasons(query, item) or [unlinked]

    def links_to(self, item: int, sources: np.ndarray) -> np.ndarray:
        return self.links[sources][:, [item]].toarray()[:, 0]

    def updated(self, change: Change) -> Self:
        return replace(self, data=change.data, links=Recipe(**self.recipe).links(change.data))

    @cached_property
    def _tie_break(self) -> np.ndarray:
        """Orders the items that no link reaches by popularity, and is too small to move any other."""
        return relative_popularity(self.data, _TIE_BREAK)
