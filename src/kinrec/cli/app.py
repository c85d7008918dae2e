"""The `kinrec` command."""

import typer

from kinrec.cli.command import command
from kinrec.cli.datasets import datasets
from kinrec.cli.demo import demo
from kinrec.cli.evaluating import evaluate
from kinrec.cli.fitting import fit, inspect
from kinrec.cli.ranking import explain, recommend, similar

app = typer.Typer(
    help="Turn a table of who-did-what into ranked recommendations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for function in (demo, inspect, fit, recommend, similar, explain, evaluate, datasets):
    app.command()(command(function))
