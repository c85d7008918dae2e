"""The commands that ask a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import kinrec
from kinrec.cli.options import Filtering, ListLength, ModelFile, Output, Ray, Recent
from kinrec.errors import KinrecError
from kinrec.files import check_writable

if TYPE_CHECKING:
    from kinrec.recommender.recommender import Recommender


def recommend(
    model: ModelFile,
    user: Annotated[list[str] | None, Option(metavar="ID", help="A user. Repeats.")] = None,
    users_file: Annotated[Path | None, Option(help="A file of users, one a line.")] = None,
    everyone: Annotated[bool, Option("--all", help="Every user.")] = False,
    recent: Recent = None,
    per_domain: Annotated[bool, Option("--per-domain", help="Give k items in each domain.")] = False,
    k: ListLength = 10,
    output: Output = None,
    ray: Ray = None,
    device: Annotated[str, Option(help="Where --all ranks: cpu or cuda.")] = "cpu",
    *,
    filters: Filtering,
) -> None:
    """List the best items for users, or for a visitor's recent items."""
    from kinrec.data.output import write

    ways = bool(user) + bool(users_file) + everyone
    if ways > 1 or not (ways or recent) or (everyone and recent):
        raise KinrecError("Say for whom with one of --user, --users-file and --all, or give --recent alone.")
    if device != "cpu" and (ray is not None or not everyone):
        raise KinrecError("--device goes with --all, on one machine.")
    if ray is not None:
        from kinrec.cluster.lists import write_parts

        if not everyone or output is None:
            raise KinrecError(
                "--ray writes every user's list as a folder of parts. Give --all and -o FOLDER."
            )
        write_parts(kinrec.load(model), output, k, address=ray, per_domain=per_domain, **filters)
        return
    fitted = _open(model, output, users_file)
    if everyone:
        write(fitted.stream_all(k, per_domain=per_domain, device=device, **filters), output)
        return
    if users_file:
        from kinrec.data.read import read_ids

        user = read_ids(users_file)
    write([fitted.recommend(user, k, recent=recent, per_domain=per_domain, **filters)], output)


def similar(
    model: ModelFile,
    item: Annotated[list[str] | None, Option(metavar="ID", help="An item. Repeats.")] = None,
    every_item: Annotated[bool, Option("--all", help="Every item.")] = False,
    k: ListLength = 10,
    output: Output = None,
    *,
    filters: Filtering,
) -> None:
    """List the items most like an item."""
    from kinrec.data.output import write

    if bool(item) == every_item:
        raise KinrecError("Give either --item or --all.")
    write([_open(model, output).similar(item, k, **filters)], output)


def rank(
    model: ModelFile,
    item: Annotated[list[str] | None, Option(metavar="ID", help="A candidate. Repeats.")] = None,
    items_file: Annotated[Path | None, Option(help="A file of candidates, one a line.")] = None,
    user: Annotated[str | None, Option(metavar="ID", help="The user to order them for.")] = None,
    recent: Recent = None,
    output: Output = None,
    *,
    filters: Filtering,
) -> None:
    """Put candidates, such as search results, in order for a user or a visitor."""
    from kinrec.data.output import write
    from kinrec.data.read import read_ids

    if not item and not items_file:
        raise KinrecError("Give the candidates with --item or --items-file.")
    fitted = _open(model, output, items_file)
    items = [*(item or []), *(read_ids(items_file, "item") if items_file else [])]
    write([fitted.rank(user, items, recent=recent, **filters)], output)


def explain(
    model: ModelFile,
    item: Annotated[str, Option(metavar="ID", help="The item to explain.")],
    user: Annotated[str | None, Option(metavar="ID", help="The user that it is for.")] = None,
    recent: Recent = None,
    k: ListLength = 10,
    output: Output = None,
) -> None:
    """Say what led to an item for a user."""
    from kinrec.data.output import write

    write([_open(model, output).explain(user, item, recent=recent, k=k)], output)


def _open(model: Path, output: Path | None, *inputs: Path | None) -> "Recommender":
    from kinrec.data.output import check_output

    if output:
        check_output(output)
        check_writable(output, [model, *inputs])
    return kinrec.load(model)
