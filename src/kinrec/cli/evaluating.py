"""The command that scores models on held-out events."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import kinrec
from kinrec.cli.command import say
from kinrec.cli.fitting import SPEC_HELP
from kinrec.cli.options import Device, Events, Reading, Seed, Valid, sources
from kinrec.models.registry import DEFAULT_MODEL

if TYPE_CHECKING:
    from kinrec.evaluation.report import Report


def evaluate(
    events: Events,
    test: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Held-out events. Without it, EVENTS is split. Repeats."),
    ] = None,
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
    slices: Annotated[
        bool, Option("--slices", help="Show the figures for rare items and for users new to a domain.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the protocol and the results as JSON.")] = False,
    *,
    reading: Reading,
) -> None:
    """Score models on events that they have not seen."""
    report = kinrec.evaluate(
        sources(events),
        model or DEFAULT_MODEL,
        test=sources(test),
        valid=sources(valid),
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
        show(report, slices)


def show(report: "Report", slices: bool = False) -> None:
    import polars as pl

    from kinrec.data.output import write

    for line in report.protocol_lines():
        say(line, aside=True)
    table = report.slices if slices else report.table
    if table.is_empty() or not sys.stdout.isatty():
        write([table], None)
        return
    # A terminal is too narrow for a column a metric, so there the models are the columns.
    index = [name for name in ("domain", "slice") if name in table and table[name].is_not_null().any()]
    figures = pl.selectors.numeric()
    long = table.unpivot(figures, index=["model", *index], variable_name="metric")
    turned = long.with_columns(pl.col("value").round(4)).pivot("model", values="value")
    write([turned.sort(index, maintain_order=True) if index else turned], None)
