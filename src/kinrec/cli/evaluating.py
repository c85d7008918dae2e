"""The command that scores models on held-out events."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import kinrec
from kinrec.cli.command import say
from kinrec.cli.fitting import SPEC_HELP
from kinrec.cli.options import Device, Events, Reading, Seed, Valid
from kinrec.models.registry import DEFAULT_MODEL

if TYPE_CHECKING:
    from kinrec.evaluation.report import Report


def evaluate(
    events: Events,
    test: Annotated[Path | None, Option(help="Held-out events. Without it, EVENTS is split.")] = None,
    valid: Valid = None,
    split: Annotated[
        Literal["time", "last", "random", "folds"] | None,
        Option(help="How to hold events out. By time where there are times, otherwise at random."),
    ] = None,
    task: Annotated[Literal["top-n", "next-item"], Option(help="What to predict.")] = "top-n",
    model: Annotated[list[str] | None, Option(metavar="SPEC", help=f"{SPEC_HELP} Repeats.")] = None,
    known_items: Annotated[
        bool, Option("--known-items", help="Leave out items absent from training.")
    ] = False,
    k: Annotated[
        list[int] | None, Option("-k", min=1, help="A cut-off; 10 and 20 unless given. Repeats.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    as_json: Annotated[bool, Option("--json", help="Print the protocol and the results as JSON.")] = False,
    *,
    reading: Reading,
) -> None:
    """Score models on events that they have not seen."""
    report = kinrec.evaluate(
        events,
        model or DEFAULT_MODEL,
        test=test,
        valid=valid,
        split=split,
        task=task,
        k=k or (10, 20),
        known_items=known_items,
        seed=seed,
        device=device,
        **reading,
    )
    if as_json:
        print(json.dumps({"protocol": report.protocol, "results": report.results}, indent=2))
    else:
        show(report)


def show(report: "Report") -> None:
    import polars as pl

    from kinrec.data.output import write

    for line in report.protocol_lines():
        say(line, aside=True)
    table = report.table
    if not sys.stdout.isatty():
        write([table], None)
        return
    # A terminal is too narrow for a column a metric, so there the models are the columns.
    long = table.unpivot(index=["model", "domain"], variable_name="metric").with_columns(
        pl.col("value").round(4)
    )
    index = ["domain", "metric"] if table["domain"].is_not_null().any() else ["metric"]
    turned = long.pivot("model", index=index, values="value")
    write([turned.sort("domain", maintain_order=True) if "domain" in index else turned], None)
