"""DGRec's settings and its fit (Song et al., WSDM 2019)."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import describe_rule, session_rule
from kinrec.errors import KinrecError
from kinrec.models.base import Model, Run
from kinrec.models.dgrec.batches import Batches
from kinrec.models.dgrec.context import POOL
from kinrec.models.dgrec.scorer import DGRecScorer
from kinrec.models.ranges import Among, Around, Between
from kinrec.progress import log

_MOST_DECAY = 1.5


class DGRec(Model):
    """An LSTM over the visit under way, with attention over what friends did last."""

    name = "dgrec"
    paper: ClassVar[dict[str, Any]] = {
        "hops": 2,
        "sample_friends": True,
        "own_embedding": False,
        "history": 0,
        "item_bias": False,
        "repeat_bias": False,
        "visitors": 0.0,
        "first_sessions": False,
        "negatives": 10_000,
        "batch": 200,
        "rate": 0.002,
        "schedule": "staircase",
        "dropout": 0.2,
        "weight_decay": 0.0,
    }

    dim: Annotated[int, Among(50, 100, 150)] = Field(
        default=100, ge=1, description="The width of the embeddings and of the LSTM."
    )
    window: int = Field(default=20, ge=1, description="How many of a session's latest events the LSTM reads.")
    hops: Annotated[int, Between(0, 2)] = Field(
        default=1, ge=0, le=3, description="Attention layers: 2 reaches friends of friends, 0 is self only."
    )
    friends: int = Field(
        default=10, ge=1, le=POOL, description="How many of the user's friends are attended to."
    )
    far_friends: int = Field(default=15, ge=1, le=POOL, description="How many of each friend's friends are.")
    sample_friends: bool = Field(
        default=False, description="Train on random friends, not the most recently active."
    )
    short_term: bool = Field(default=True, description="Use each friend's latest session.")
    long_term: bool = Field(default=True, description="Use each friend's embedding.")
    own_session: bool = Field(
        default=True, description="Put the visit's state in the output; false is social only."
    )
    own_embedding: bool = Field(
        default=True, description="Put the user's own long-term embedding in the output."
    )
    history: int = Field(
        default=300, ge=0, description="How many of the user's earlier events count as habits."
    )
    item_bias: bool = Field(default=True, description="Learn a constant for each item.")
    repeat_bias: bool = Field(
        default=True, description="Learn a constant for the items already in the visit."
    )
    visitors: float = Field(
        default=0.1, ge=0, lt=1, description="The share of sessions trained with the user hidden."
    )
    first_sessions: bool = Field(default=True, description="Train on each user's first session too.")
    negatives: int = Field(
        default=512, ge=1, description="Items drawn into the softmax beside a batch's targets."
    )
    epochs: int | None = Field(
        default=None, ge=1, description="Passes over the sessions. By default it follows the data."
    )
    batch: int | None = Field(
        default=None, ge=1, description="Sessions a step. By default it follows the data."
    )
    rate: Annotated[float, Around(3)] = Field(default=0.01, gt=0, description="The learning rate.")
    schedule: Literal["linear", "staircase"] = Field(
        default="linear", description="Fall to zero over the second half, or by 2% every 400 steps."
    )
    dropout: Annotated[float, Between(0.0, 0.5)] = Field(
        default=0.1, ge=0, lt=1, description="Dropout on the LSTM's input and the output's input."
    )
    weight_decay: Annotated[float | None, Around(5)] = Field(
        default=None, ge=0, description="AdamW's decay. By default it follows the data."
    )

    @model_validator(mode="after")
    def _has_something_to_go_on(self) -> Self:
        if self.hops and not (self.short_term or self.long_term):
            raise ValueError("friends need short_term or long_term; hops=0 leaves them out")
        if not (self.hops or self.own_session):
            raise ValueError("own_session=false needs friends, and hops above 0")
        return self

    @property
    def widths(self) -> list[int]:
        """How many friends a node has in each hop."""
        return [self.far_friends if hop else self.friends for hop in range(self.hops)]

    def resolved(self, data: Dataset, run: Run) -> Self:
        from kinrec.models.dgrec.training import epochs_for

        rule = session_rule(data)
        settings = self._for_friends_in(data, rule)
        batches = Batches(settings, data, rule)
        # A weight that no example holds up fades in two epochs, however many steps they have.
        decay = min(0.5 / (self.rate * max(len(batches), 1)), _MOST_DECAY)
        settings = settings.filled(batch=batches.size, weight_decay=round(decay, 3))
        return settings if self.epochs else settings.filled(epochs=epochs_for(settings, batches, run))

    def _for_friends_in(self, data: Dataset, rule: str) -> Self:
        if not self.hops or (len(data.links) and Batches(self, data, rule).meet_friends()):
            return self
        if data.friends is None:
            cause = "No friends were given"
        elif data.links.is_empty():
            cause = "No friends row joins two users with events"
        else:
            cause = "No friend's session ends before a user's begins"
        if not self.own_session:
            raise KinrecError(f"{cause}, and own_session=false leaves only friends to go on. Give friends.")
        log.info(f"{cause}, so DGRec is a session model here.")
        return self.model_copy(update={"hops": 0})

    def memory(self, data: Dataset) -> int:
        # A parameter has a gradient, two moments and a temporary. A logit or a gate has as many copies.
        parameters = (data.n_users + data.n_items + 16 * self.dim) * self.dim
        examples = min(len(data.events), self.batch * self.window if self.batch else 2048)
        logits = examples * min(data.n_items, examples + self.negatives)
        friends = min(len(data.links), data.n_users, examples * math.prod(self.widths)) if self.hops else 0
        read = min(len(data.events), examples + friends * self.window)
        return 20 * (parameters + logits + 4 * read * self.dim) + 150 * len(data.events)

    def fit(self, data: Dataset, run: Run) -> DGRecScorer:
        from kinrec.models.dgrec.training import trained_weights

        rule = session_rule(data)
        batches = Batches(self, data, rule)
        log.info(f"Sessions: {len(batches.sessions):,}, {describe_rule(rule)}.")
        if not batches:
            log.warning(
                "No session has two liked events, so DGRec has no next item to learn from. "
                "Set a longer session_gap or session_period, or choose another model."
            )
        return self.scorer(data, rule, trained_weights(self, batches, run))

    def scorer(self, data: Dataset, rule: str, weights: dict[str, np.ndarray]) -> DGRecScorer:
        shared = {"window", "history", "own_session", "own_embedding", "short_term", "long_term"}
        return DGRecScorer(
            data, rule, weights, widths=self.widths, **self.model_dump(include=shared)
        ).precomputed()
