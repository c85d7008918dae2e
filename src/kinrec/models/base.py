"""What every model is: one frozen class of settings that knows how to fit itself."""

from abc import abstractmethod
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from kinrec.data.dataset import Dataset
from kinrec.errors import KinrecError, check_device, unknown
from kinrec.models.registry import spec_text
from kinrec.scoring.scorer import Scorer


@dataclass(frozen=True)
class Run:
    """What a fit is given beside the data and the settings."""

    seed: int = 0
    device: str = "auto"
    valid: Dataset | None = None
    """Held-out events, in their own indices, that a model may choose by and never trains on."""
    target: str | None = None
    """The event type that a model should choose for. It learns from every type."""

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or not 0 <= self.seed <= 2_000_000_000:
            raise KinrecError(f"A seed is a whole number from 0 to 2,000,000,000, not {self.seed!r}.")
        check_device(self.device)


class Model(BaseModel):
    """Declare each setting once, as a pydantic `Field` with its default, range and description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str]
    paper: ClassVar[dict[str, Any] | None] = None
    """Where the paper's settings differ from ours."""
    preset: ClassVar[dict[str, Any]] = {}
    """Where the defaults differ from those of the model that this one extends."""

    def __init__(self, **settings: Any) -> None:
        for setting in settings.keys() - type(self).model_fields.keys():
            raise unknown(f"{self.name} setting", setting, type(self).model_fields)
        try:
            super().__init__(**self.preset | settings)
        except ValidationError as error:
            problem = error.errors()[0]
            subject = f"{problem['loc'][0]}={problem['input']}" if problem["loc"] else "combination"
            raise KinrecError(f"Bad {self.name} setting {subject}: {problem['msg']}.") from None

    @property
    def spec(self) -> str:
        """These settings as spec text."""
        return spec_text(self.name, self.model_dump(mode="json", exclude_unset=True))

    def resolved(self, data: Dataset, run: Run) -> Self:
        """Return these settings with those that follow the data, which default to None, filled in."""
        return self

    def filled(self, **values: Any) -> Self:
        """Return these settings with `values` in the place of those that are None."""
        return self.model_copy(update={k: v for k, v in values.items() if getattr(self, k) is None})

    def memory(self, data: Dataset) -> int:
        """Estimate the bytes that a fit needs, so that one that cannot finish is refused before it starts."""
        return 0

    @abstractmethod
    def fit(self, data: Dataset, run: Run) -> Scorer:
        """Learn from every row of `data`. Called on resolved settings."""
