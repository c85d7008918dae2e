"""A filter on the normalised item graph, which needs no training."""

from typing import Annotated, Self

from pydantic import Field

from kinrec.data.dataset import Dataset
from kinrec.models.base import Model, Run
from kinrec.models.ranges import Around, Between
from kinrec.scoring.item_graph import ItemGraphScorer, Recipe


class ItemGraph(Model):
    """Links items that the same people like, and adds up the links from a user's own."""

    name = "itemgraph"

    damping: Annotated[float | None, Between(0.0, 0.6)] = Field(
        default=None, ge=0, le=1, description="How far popular items are held back; 0.5 is the cosine."
    )
    activity: Annotated[float, Between(0.0, 1.0)] = Field(
        default=0.5, ge=0, le=2, description="A user's likings each weigh their number to minus this power."
    )
    sharpness: Annotated[float, Between(0.7, 3.0)] = Field(
        default=1.5, gt=0, le=4, description="The power on each link. Above 1, the strongest count for more."
    )
    neighbours: Annotated[int, Around(4)] = Field(
        default=100, ge=1, le=10_000, description="The links kept from each item."
    )
    span: int = Field(
        default=1000, ge=2, le=10_000, description="A longer history is cut into runs, linked only within."
    )
    decay: Annotated[float, Between(0.0, 1.5)] = Field(
        default=0.0, ge=0, le=4, description="A user's nth latest item weighs n to minus this power."
    )
    event: str | None = Field(default=None, description="Start only from a user's events of this type.")
    toward: str | None = Field(default=None, description="Lead only to events of this type.")

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{setting: getattr(self, setting) for setting in Recipe._fields})

    def resolved(self, data: Dataset, run: Run) -> Self:
        for name in filter(None, (self.event, self.toward)):
            data.event_type(name)
        # The more of the users like a typical liked item, the more its links say only that it is popular.
        reach = (data.popularity / data.n_users) @ (data.popularity / data.liked.nnz)
        return self.filled(damping=round(min(0.1 + 4 * float(reach), 0.5), 2))

    def memory(self, data: Dataset) -> int:
        return 20 * data.n_items * min(self.neighbours, data.n_items) + 100 * data.liked.nnz

    def fit(self, data: Dataset, run: Run) -> ItemGraphScorer:
        return ItemGraphScorer(data, self.decay, self.event, self.recipe._asdict(), self.recipe.links(data))
