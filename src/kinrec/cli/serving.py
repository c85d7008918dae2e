"""The command that puts a saved model behind HTTP."""

from typing import Annotated

from typer import Option

from kinrec.cli.options import ModelFile
from kinrec.errors import needing


def serve(
    model: ModelFile,
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None,
        Option(envvar="KINREC_TOKEN", help="What clients must send as `Authorization: Bearer TOKEN`."),
    ] = None,
) -> None:
    """Answer over HTTP, with an explorer page. Replace the model file, and the new model takes over."""
    with needing("serve"):
        from kinrec.server.run import run

    run(model, host, port, token)
