"""The counting baseline for what comes next."""

from typing import Annotated

from pydantic import Field

from kinrec.data.dataset import Dataset
from kinrec.data.sessions import Sessions, describe_rule, session_rule
from kinrec.models.base import Model, Run
from kinrec.models.ranges import Between
from kinrec.progress import log
from kinrec.scoring.transitions import TransitionScorer, transition_chances


class Markov(Model):
    """Transitions between items within sessions, plus the user's own history."""

    name = "markov"

    own_weight: Annotated[float, Between(0.0, 0.9)] = Field(
        default=0.3, ge=0, le=1, description="The part of the score from the user's history."
    )
    decay: Annotated[float, Between(0.0, 1.0)] = Field(
        default=0.7,
        ge=0,
        le=1,
        description="An item's weight against the one after it; 0 is a first-order chain.",
    )
    history: int = Field(default=500, ge=0, description="How many of the user's latest events are counted.")

    def memory(self, data: Dataset) -> int:
        return 150 * len(data.events)

    def fit(self, data: Dataset, run: Run) -> TransitionScorer:
        rule = session_rule(data)
        sessions = Sessions.of(data, rule)
        log.info(f"Sessions: {len(sessions):,}, {describe_rule(rule)}.")
        chances = transition_chances(sessions, data.n_items)
        return TransitionScorer(
            data,
            rule,
            chances.indptr,
            chances.indices,
            chances.data,
            self.decay,
            self.own_weight,
            self.history,
        )
