"""The commands that change a saved model without fitting it again."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import kinrec
from kinrec.cli.command import say
from kinrec.cli.options import ModelFile, Reading, domain_and_file, sources
from kinrec.errors import KinrecError
from kinrec.files import check_writable

if TYPE_CHECKING:
    from kinrec.recommender.recommender import Recommender

NewModel = Annotated[Path, Option("-o", "--output", help="The model file to write; it may be MODEL itself.")]


def update(
    model: ModelFile,
    output: NewModel,
    events: Annotated[
        list[str] | None, Argument(metavar="[EVENTS...]", help="Files of new events, or DOMAIN=FILE.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Add events, friends or catalogue rows to a model."""
    check_writable(output, [domain_and_file(argument)[1] for argument in events or []])
    _rewrite(model, output, lambda held: held.update(sources(events), **reading))


def forget(
    model: ModelFile,
    output: NewModel,
    user: Annotated[list[str] | None, Option(metavar="ID", help="A user to forget. Repeats.")] = None,
    users_file: Annotated[Path | None, Option(help="A file of users to forget, one a line.")] = None,
) -> None:
    """Remove users' ids, events, vectors and links from a model."""
    from kinrec.data.read import read_ids

    if not user and not users_file:
        raise KinrecError("Say whom to forget with --user or --users-file.")
    check_writable(output, [users_file])
    users = [*(user or []), *(read_ids(users_file) if users_file else [])]
    _rewrite(model, output, lambda held: held.forget(users))


def _rewrite(model: Path, output: Path, change: Callable[["Recommender"], "Recommender"]) -> None:
    """Refuse to undo what another command wrote meanwhile, which could bring back a forgotten user."""

    def version() -> tuple[int, int] | None:
        return (output.stat().st_ino, output.stat().st_mtime_ns) if output.is_file() else None

    started_from = version()
    changed = change(kinrec.load(model))
    if version() != started_from:
        raise KinrecError(f"Another program wrote {output} meanwhile, so it is left alone. Run this again.")
    changed.save(output)
    say(f"Wrote {output}.", aside=True)
