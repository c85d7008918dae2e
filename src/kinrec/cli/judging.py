"""What the commands that hold events out have in common."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from kinrec.cli.options import domain_and_file

if TYPE_CHECKING:
    from kinrec.cluster.executor import RayExecutor

SPLIT_HELP = "How to hold events out. By time where there are times, otherwise at random."

Split = Annotated[Literal["time", "last", "random", "folds"] | None, Option(help=SPLIT_HELP)]
Task = Annotated[Literal["top-n", "next-item"], Option(help="What to predict.")]
KnownItems = Annotated[bool, Option("--known-items", help="Leave out items absent from training.")]


def input_files(reading: dict[str, object], *arguments: list[str] | None) -> list[str]:
    """Return every file that a command reads, so that it writes over none."""
    files = [domain_and_file(argument)[1] for group in arguments for argument in group or []]
    return files + [str(reading[name]) for name in ("friends", "catalog") if name in reading]


@contextmanager
def cluster(address: str | None, device: str) -> Iterator["RayExecutor | None"]:
    if address is None:
        yield None
        return
    from kinrec.cluster.session import connect

    # Ray prints its own notices, which must not land among the results.
    with redirect_stdout(sys.stderr), connect(address, device) as executor:
        yield executor
