"""What an evaluation found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from kinrec.data.output import printable
from kinrec.evaluation.ablation import variant_name
from kinrec.evaluation.jobs import Outcome, Training
from kinrec.evaluation.scores import Case
from kinrec.evaluation.verdict import what_helps, which_to_trust
from kinrec.files import replacing

_NOT_COUNTS = "task", "split", "held_out", "k", "metric", "target", "known_items", "seed"
_STANDING = dict.fromkeys(["low", "high", "difference", "p_value"], pl.Float64)


@dataclass(frozen=True, eq=False)
class Exhibits:
    """What only the page shows. Trainings, samples and choices are those of the first fold."""

    summary: list[str]
    cases: list[Case]
    curves: dict[str, pl.DataFrame]
    trainings: dict[str, list[Training]]
    samples: dict[str, list[list[tuple[str, bool]]]]
    choices: dict[str, Sequence[str]]

    @classmethod
    def of(cls, outcomes: dict[str, list[Outcome]], summary: list[str], cases: list[Case]) -> Self:
        return cls(
            summary,
            cases,
            {
                name: pl.concat(fold.scores.curve for fold in folds).group_by("k").mean().sort("k")
                for name, folds in outcomes.items()
            },
            {name: folds[0].trainings for name, folds in outcomes.items()},
            {name: folds[0].scores.samples for name, folds in outcomes.items()},
            {name: folds[0].choice for name, folds in outcomes.items()},
        )


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    protocol: dict[str, Any]
    """How events were held out, and how many could not be scored."""
    results: list[dict[str, Any]]
    """For each model and domain: `model`, `domain`, `fit_seconds`, `metrics`, `intervals`, `versus_best`,
    `slices` and `settings`."""
    per_user: pl.DataFrame
    """The rows behind the means: `model`, `fold`, `user`, `domain` and the metrics."""
    overall: list[dict[str, Any]]
    """Like `results`, for each model over all domains together."""
    ablations: list[dict[str, Any]]
    """For each model and each part that it did `without`: the `gain` from having it, with its test."""
    baseline: str
    """The name that popularity goes by."""
    exhibits: Exhibits

    @property
    def table(self) -> pl.DataFrame:
        """A row for each model and domain: a column a metric, then how it stands on the deciding one."""
        return self._table(self.results)

    @property
    def comparison(self) -> pl.DataFrame:
        """Like `table`, with a row for each model over all domains together, the best first."""
        table = self._table(self.overall).drop("domain")
        return table.sort(self.protocol["metric"], descending=True, maintain_order=True)

    @property
    def slices(self) -> pl.DataFrame:
        """A row for each model, domain and slice that has a target, and a column a metric."""
        rows = [
            {"model": result["model"], "domain": result["domain"], "slice": name}
            | {"users": part["users"], "targets": part["targets"]}
            | part["metrics"]
            for result in self.results
            for name, part in result["slices"].items()
        ]
        return pl.DataFrame(rows, schema_overrides={"domain": pl.String}, infer_schema_length=None)

    @property
    def verdict(self) -> list[str]:
        """Which model to trust, in a sentence; then why, and what each part of the data adds."""
        wholes = {variant_name(each["model"], each["without"]): each["model"] for each in self.ablations}
        lines = which_to_trust(self.overall, self.results, self.protocol["metric"], self.baseline, wholes)
        return lines + [what_helps(ablation) for ablation in self.ablations]

    @property
    def deciding_k(self) -> int:
        """The cut-off of the metric that decides, or else the shortest."""
        return int(self.protocol["metric"].partition("@")[2] or self.protocol["k"][0])

    @property
    def counts(self) -> dict[str, int]:
        """The protocol's counts, named in words."""
        return {name.replace("_", " "): n for name, n in self.protocol.items() if name not in _NOT_COUNTS}

    def protocol_lines(self) -> list[str]:
        """The protocol in words."""
        task, target, held_out = (self.protocol[name] for name in ("task", "target", "held_out"))
        judged = "" if target is None else f", judged on '{target}' events"
        lines = [f"Task: {task}, over all items{judged}. Held out: {held_out}."]
        return lines + [f"  {name}: {count:,}" for name, count in self.counts.items()]

    def save_html(self, path: str | Path) -> None:
        """Write one page that needs no other file and no network."""
        from kinrec.evaluation.page import page

        with replacing(Path(path)) as file:
            file.write(page(self).encode(errors="replace"))

    def _repr_html_(self) -> str:
        from kinrec.evaluation.page import notebook_view

        return notebook_view(self)

    def __repr__(self) -> str:
        """The standings alone: a column for every metric would leave each too narrow to read."""
        columns = "model", self.protocol["metric"], "low", "high", "verdict", "p_value", "fit_seconds"
        with pl.Config(
            tbl_cols=-1,
            tbl_rows=-1,
            tbl_width_chars=-1,
            fmt_str_lengths=100,
            float_precision=4,
            tbl_hide_dataframe_shape=True,
            tbl_hide_column_data_types=True,
        ):
            standings = str(self.comparison.select(columns)).splitlines()
        return "\n".join(map(printable, [*self.protocol_lines(), *standings, *self.verdict]))

    def _table(self, results: list[dict[str, Any]]) -> pl.DataFrame:
        rows = []
        for result in results:
            low, high = result["intervals"][self.protocol["metric"]] or (None, None)
            rows.append(
                {name: result[name] for name in ("model", "domain", "fit_seconds")}
                | result["metrics"]
                | {"low": low, "high": high}
                | {name: result["versus_best"][name] for name in ("difference", "p_value", "verdict")}
            )
        schema = {"domain": pl.String, "fit_seconds": pl.Float64} | _STANDING
        return pl.DataFrame(rows, schema_overrides=schema, infer_schema_length=None)
