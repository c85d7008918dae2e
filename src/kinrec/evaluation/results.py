"""From each model's outcomes on the folds to the figures of a report."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

import polars as pl

from kinrec.evaluation.comparison import against_best
from kinrec.evaluation.jobs import Outcome
from kinrec.evaluation.uncertainty import Users

_NOT_METRICS = "fold", "user", "domain", "slice", "targets"


def over_folds(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    numbered = (frame.select(pl.lit(fold).alias("fold"), pl.all()) for fold, frame in enumerate(frames, 1))
    return pl.concat(numbered, how="vertical_relaxed")


def results(outcomes: dict[str, list[Outcome]], metric: str, by_domain: bool) -> list[dict[str, Any]]:
    """Return a result for each model and domain, or for each model over all domains together."""

    def grouped(frames: Iterable[pl.DataFrame]) -> dict[str | None, pl.DataFrame]:
        rows = over_folds(frames)
        return _by(rows, "domain") if by_domain else {None: rows}

    rows = {name: grouped(fold.scores.rows for fold in folds) for name, folds in outcomes.items()}
    domains = next(iter(rows.values()))
    standings = against_best({d: {name: rows[name][d] for name in rows} for d in domains}, metric)
    found = []
    for name, folds in outcomes.items():
        slices = grouped(fold.scores.slices for fold in folds)
        seconds = [fold.seconds for fold in folds if fold.seconds is not None]
        for domain, own in rows[name].items():
            figures = _figures(own)
            overall = [fold.scores.overall[domain] for fold in folds if domain in fold.scores.overall]
            found.append(
                {
                    "model": name,
                    "domain": domain,
                    "fit_seconds": round(fmean(seconds), 3) if seconds else None,
                    "metrics": figures["metrics"]
                    | {m: fmean(fold[m] for fold in overall) for m in overall[0]},
                    "intervals": figures["intervals"],
                    "versus_best": standings[name, domain],
                    "slices": {part: _slice(held) for part, held in _by(slices[domain], "slice").items()},
                    "settings": folds[0].settings,
                }
                | ({} if folds[0].list_counts is None else {"lists": folds[0].list_counts})
            )
    return found


def _by(rows: pl.DataFrame, column: str) -> dict[Any, pl.DataFrame]:
    return {key: part for (key,), part in rows.partition_by(column, as_dict=True).items()}


def _slice(rows: pl.DataFrame) -> dict[str, Any]:
    """Over several folds, counts are sums."""
    return {"users": rows.n_unique(["fold", "user"]), "targets": rows["targets"].sum()} | _figures(rows)


def _figures(rows: pl.DataFrame) -> dict[str, dict[str, Any]]:
    users = Users(rows)
    found = {column.name: users.interval(column) for column in rows.drop(_NOT_METRICS, strict=False)}
    return {
        "metrics": {metric: mean for metric, (mean, _) in found.items()},
        "intervals": {metric: interval for metric, (_, interval) in found.items()},
    }
