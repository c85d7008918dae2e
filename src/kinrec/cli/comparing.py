"""A report on a terminal."""

import shutil
import sys
import textwrap
from typing import TYPE_CHECKING, Any

from kinrec.cli.command import say

if TYPE_CHECKING:
    import polars as pl

    from kinrec.evaluation.report import Report

_MOST_COLUMNS = 5


def show(report: "Report", slices: bool = False) -> None:
    """In a pipe the table is CSV and the words go aside. On a terminal the verdict comes last."""
    from kinrec.data.output import write

    for line in report.protocol_lines():
        say(line, aside=True)
    if not sys.stdout.isatty():
        write([report.slices if slices else report.table], None)
        for line in report.verdict:
            say(line, aside=True)
        return
    standing = "fit_seconds", "low", "high", "difference", "p_value", "verdict"
    _show_figures(report.slices if slices else report.table.drop(standing))
    show_standings(report)


def show_standings(report: "Report") -> None:
    from kinrec.evaluation.verdict import p_text, seconds_text

    metric, k = report.protocol["metric"], report.deciding_k
    rows = [
        [
            row["model"],
            _with_margin(row[metric], row["low"], row["high"]),
            "best" if row["verdict"] == "best" else f"{row['verdict']} {row['difference']:+.4f}",
            p_text(row["p_value"]),
            f"{row[f'coverage@{k}']:.1%}",
            f"{row[f'popularity@{k}']:.2%}",
            seconds_text(row["fit_seconds"]),
        ]
        for row in report.comparison.iter_rows(named=True)
    ]
    _table(["model", f"{metric} (95%)", "against best", "p", "coverage", "popularity", "fit"], rows, labels=1)
    say("")
    for sentence in report.verdict:
        for line in textwrap.wrap(sentence, shutil.get_terminal_size().columns, break_on_hyphens=False):
            say(line)


def _show_figures(table: "pl.DataFrame") -> None:
    """A terminal is too narrow for a column a metric, so here the models are the columns, a few at a time."""
    index = [name for name in ("domain", "slice") if name in table and table[name].is_not_null().any()]
    metrics = table.drop("model", "domain", "slice", strict=False).columns
    figures: dict[tuple[str, ...], dict[str, Any]] = {}
    for row in table.iter_rows(named=True):
        for metric in metrics:
            figures.setdefault((*(row[name] for name in index), metric), {})[row["model"]] = row[metric]
    models = table["model"].unique(maintain_order=True).to_list()
    for start in range(0, len(models), _MOST_COLUMNS):
        some = models[start : start + _MOST_COLUMNS]
        rows = [[*labels, *(_number(values[model]) for model in some)] for labels, values in figures.items()]
        _table([*index, "metric", *some], rows, labels=len(index) + 1)


def _with_margin(mean: float, low: float | None, high: float | None) -> str:
    """An interval stops at 0 and 1, so its wider side is the margin."""
    return f"{mean:.4f}" + ("" if low is None or high is None else f" ±{max(mean - low, high - mean):.4f}")


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def _table(names: list[str], rows: list[list[str]], labels: int) -> None:
    """The first `labels` columns hold words. Only the names of models and domains are ever folded."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from kinrec.data.output import printable

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(names):
        table.add_column(
            Text(printable(name)), justify="left" if place < labels else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    say("")
    Console().print(table)
