"""The command that lists and downloads public data sets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinrec.cli.command import say


def datasets(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="The set to download.")] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="The folder to put it in; by default, NAME.")
    ] = None,
    cache: Annotated[Path | None, Option(envvar="KINREC_CACHE", help="Where downloads are kept.")] = None,
    mirror: Annotated[
        str | None, Option(envvar="KINREC_MIRROR", metavar="URL", help="A server with the publishers' paths.")
    ] = None,
) -> None:
    """List the papers' public data sets, or download one from its publisher."""
    from kinrec.data.public import SETS, download, public_set

    if name is None:
        for each, described in SETS.items():
            say(f"{each:15}{described.about}")
        say("All are for research. `kinrec datasets NAME` shows the terms of one and downloads it.")
        return
    chosen, folder = public_set(name), output or Path(name)
    say(f"{chosen.about}. Terms: {chosen.terms}", aside=True)
    for path in download(name, folder, cache=cache, mirror=mirror):
        say(str(path))
    say(f"In {folder}, try: kinrec fit {chosen.arguments} -o {name}.kinrec", aside=True)
