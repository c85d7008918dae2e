"""A model's ranges as an Optuna study, which proposes settings and learns from their scores."""

import logging
from typing import Any, NamedTuple

from kinrec.errors import KinrecError, needing
from kinrec.models.base import Model
from kinrec.models.ranges import Among, Around, Between
from kinrec.selection.trial import muted, rounded

Range = Among | Around | Between

_MOST_REPEATS = 100
"""So many proposals in a row that were all tried before show that a small space is used up."""


class Point(NamedTuple):
    number: int | None
    """Optuna's number for the trial. None for the defaults, which it does not propose."""
    values: dict[str, Any]
    factors: dict[str, float]


class Space:
    def __init__(self, settings: Model, seed: int) -> None:
        self.ranges = _open_ranges(settings)
        with needing("tune"):
            import optuna
        self._distributions = {name: _distribution(mark) for name, mark in self.ranges.items()}
        with muted(logging.getLogger(optuna.storages.InMemoryStorage.__module__)):
            self._study = optuna.create_study(
                direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed)
            )
        self._qualities: dict[tuple[Any, ...], float | None] = {}

    def ask(self, count: int) -> list[Point]:
        """Return up to `count` points not yet tried. The very first is the defaults."""
        from optuna.trial import TrialState

        points, repeats = [] if self._qualities else [Point(None, {}, {})], 0
        self._qualities.setdefault((), None)
        while len(points) < count and repeats < _MOST_REPEATS:
            trial = self._study.ask(self._distributions)
            point = self._point(trial.number, trial.params)
            if _key(point) not in self._qualities:
                self._qualities[_key(point)], repeats = None, 0
                points.append(point)
                continue
            quality, repeats = self._qualities[_key(point)], repeats + 1
            self._study.tell(trial, quality, TrialState.FAIL if quality is None else TrialState.COMPLETE)
        return points

    def tell(self, point: Point, quality: float, resolved: dict[str, Any]) -> None:
        """A failure is told as a quality of zero, which steers the search away from it."""
        from optuna.trial import create_trial

        if point.number is not None:
            self._study.tell(point.number, quality)
        elif resolved:
            params = {
                name: 1.0 if isinstance(mark, Around) else resolved[name]
                for name, mark in self.ranges.items()
            }
            if all(_holds(mark, params[name]) for name, mark in self.ranges.items()):
                self._study.add_trial(
                    create_trial(params=params, distributions=self._distributions, value=quality)
                )
                point = self._point(None, params)
        self._qualities[_key(point)] = quality

    def _point(self, number: int | None, params: dict[str, Any]) -> Point:
        point = Point(number, {}, {})
        for name, mark in self.ranges.items():
            value = params[name]
            short = rounded(value) if isinstance(value, float) and not isinstance(mark, Among) else value
            (point.factors if isinstance(mark, Around) else point.values)[name] = short
        return point


def _key(point: Point) -> tuple[Any, ...]:
    return *point.values.values(), *point.factors.values()


def _open_ranges(settings: Model) -> dict[str, Range]:
    fields = type(settings).model_fields
    ranges = {
        name: mark for name, field in fields.items() for mark in field.metadata if isinstance(mark, Range)
    }
    if not ranges:
        raise KinrecError(f"{settings.name} has no settings to tune. Fit it as it is, or tune another model.")
    if ranges.keys() <= settings.model_fields_set:
        raise KinrecError(
            f"The spec fixes every setting that can be tuned. Leave out one of: {', '.join(ranges)}."
        )
    return {name: mark for name, mark in ranges.items() if name not in settings.model_fields_set}


def _distribution(mark: Range) -> Any:
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if isinstance(mark, Among):
        choices: Any = mark.choices
        return CategoricalDistribution(choices)
    if isinstance(mark, Around):
        return FloatDistribution(1 / mark.factor, mark.factor, log=True)
    if isinstance(mark.low, int) and isinstance(mark.high, int):
        return IntDistribution(mark.low, mark.high)
    return FloatDistribution(mark.low, mark.high)


def _holds(mark: Range, value: Any) -> bool:
    if isinstance(mark, Between):
        return value is not None and mark.low <= value <= mark.high
    return isinstance(mark, Around) or value in mark.choices
