"""Paired tests between models that were scored on the same targets, in the same order."""

from itertools import combinations
from typing import Any

import polars as pl

from kinrec.evaluation.uncertainty import LEVEL, Users, holm

Rows = dict[str, pl.DataFrame]
"""By model: `fold`, `user` and the metrics."""


def against_best(groups: dict[str | None, Rows], metric: str) -> dict[tuple[str, str | None], dict[str, Any]]:
    """Return how each model stands to the best of each group, by model and group.

    The best is picked by the very figures that test it, so the p-values allow for every pair in every group.
    """
    standings: dict[tuple[str, str | None], dict[str, Any]] = {}
    p_values = {}
    for group, rows in groups.items():
        users = Users(next(iter(rows.values())))
        values = {name: own[metric] for name, own in rows.items()}
        best = max(values, key=lambda name: users.estimate(values[name]).mean)
        for one, other in combinations(values, 2):
            p_values[group, frozenset((one, other))] = users.estimate(values[one] - values[other]).p_value
        for name in values:
            gap = users.estimate(values[name] - values[best])
            standings[name, group] = {"best": best, "difference": gap.mean, "low": gap.low, "high": gap.high}
    adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    for (name, group), standing in standings.items():
        p_value = adjusted.get((group, frozenset((name, standing["best"]))))
        verdict = "best" if p_value is None else "behind" if p_value < 1 - LEVEL else "tied"
        standing |= {"p_value": p_value, "verdict": verdict}
    return standings


def ablations(rows: Rows, variants: dict[str, tuple[str, str]], metric: str) -> list[dict[str, Any]]:
    """Return what each part of the data adds. `variants` names each variant's model and missing part."""
    users = Users(next(iter(rows.values())))
    gains = [
        users.estimate(rows[model][metric] - rows[name][metric]) for name, (model, _) in variants.items()
    ]
    p_values = holm([gain.p_value for gain in gains])
    found = []
    for (model, part), gain, p_value in zip(variants.values(), gains, p_values, strict=True):
        verdict = "helps" if gain.mean > 0 else "hurts"
        if p_value >= 1 - LEVEL:
            verdict = "no effect" if gain.low == gain.high == 0 else "unclear"
        found.append(
            {"model": model, "without": part, "metric": metric, "gain": gain.mean}
            | {"low": gain.low, "high": gain.high, "p_value": p_value, "verdict": verdict}
        )
    return found
