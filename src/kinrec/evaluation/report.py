"""What an evaluation found."""

from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    protocol: dict[str, Any]
    """How events were held out, and how many could not be scored."""
    results: list[dict[str, Any]]
    """For each model and domain: `model`, `domain`, `fit_seconds`, `metrics`, `slices` and `settings`."""
    per_user: pl.DataFrame
    """The rows behind the means: `model`, `fold`, `user`, `domain` and the metrics."""

    @property
    def table(self) -> pl.DataFrame:
        """A row for each model and domain, and a column a metric."""
        rows = [
            {name: result[name] for name in ("model", "domain", "fit_seconds")} | result["metrics"]
            for result in self.results
        ]
        return pl.DataFrame(rows, schema_overrides={"domain": pl.String})

    @property
    def slices(self) -> pl.DataFrame:
        """Like `table`, with a row for each slice that has a target: `rare-items` and `new-to-domain`."""
        schema = {"model": pl.String, "domain": pl.String, "slice": pl.String}
        rows = [
            {"model": result["model"], "domain": result["domain"], "slice": name}
            | {"users": part["users"], "targets": part["targets"]}
            | part["metrics"]
            for result in self.results
            for name, part in result["slices"].items()
        ]
        return pl.DataFrame(rows, schema_overrides=schema) if rows else pl.DataFrame(schema=schema)

    def protocol_lines(self) -> list[str]:
        """The protocol in words."""
        facts = dict(self.protocol)
        lines = [f"Task: {facts.pop('task')}, over all items. Held out: {facts.pop('held_out')}."]
        counts = {
            name: value for name, value in facts.items() if name not in ("split", "k", "seed", "known_items")
        }
        return lines + [f"  {name.replace('_', ' ')}: {value:,}" for name, value in counts.items()]

    def __repr__(self) -> str:
        with pl.Config(tbl_cols=-1, tbl_rows=-1, float_precision=4):
            return "\n".join([*self.protocol_lines(), str(self.table)])
