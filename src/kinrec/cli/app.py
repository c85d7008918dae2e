"""The `kinrec` command."""

import os

import typer

from kinrec.cli.changing import forget, update
from kinrec.cli.command import command
from kinrec.cli.datasets import datasets
from kinrec.cli.demo import demo
from kinrec.cli.evaluating import evaluate, split
from kinrec.cli.exporting import export
from kinrec.cli.fitting import fit, inspect
from kinrec.cli.ranking import explain, rank, recommend, similar
from kinrec.cli.serving import serve
from kinrec.cli.tuning import tune

app = typer.Typer(
    help="Turn a table of who-did-what into ranked recommendations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for function in (
    demo,
    inspect,
    fit,
    recommend,
    similar,
    rank,
    explain,
    update,
    forget,
    export,
    evaluate,
    split,
    tune,
    serve,
    datasets,
):
    app.command()(command(function))


@app.callback()
def _share_the_cores() -> None:
    """PyTorch's threads spin long for each other, which wastes most of a fit if a core is busy elsewhere."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
