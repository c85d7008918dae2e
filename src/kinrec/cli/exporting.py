"""The command that hands a model's vectors to another system."""

from pathlib import Path
from typing import Annotated

from typer import Option

import kinrec
from kinrec.cli.command import say
from kinrec.cli.options import ModelFile


def export(
    model: ModelFile,
    folder: Annotated[Path, Option("-o", "--output", metavar="FOLDER", help="The folder to write into.")],
) -> None:
    """Write the users' and the items' vectors for a vector database."""
    about = kinrec.load(model).export(folder)
    say(
        f"Wrote {about['users']:,} user and {about['items']:,} item vectors of {about['dimensions']} "
        f"dimensions to {folder}. Search them by inner product (dot product), not by cosine or distance.",
        aside=True,
    )
