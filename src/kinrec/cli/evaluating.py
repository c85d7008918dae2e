"""The commands that score models on held-out events, and hand those events out."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import kinrec
from kinrec.cli.command import say
from kinrec.cli.comparing import show
from kinrec.cli.fitting import SPEC_HELP
from kinrec.cli.judging import KnownItems, Split, Task, cluster, input_files
from kinrec.cli.options import Device, Events, Ray, Reading, Seed, Target, Valid, sources
from kinrec.errors import KinrecError
from kinrec.files import check_writable, make_folder
from kinrec.models.registry import DEFAULT_MODEL


def evaluate(
    events: Events,
    test: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Held-out events. Without it, EVENTS is split. Repeats."),
    ] = None,
    valid: Valid = None,
    split: Split = None,
    task: Task = "top-n",
    target: Target = None,
    model: Annotated[list[str] | None, Option(metavar="SPEC", help=f"{SPEC_HELP} Repeats.")] = None,
    lists: Annotated[
        list[str] | None,
        Option(metavar="NAME=FILE", help="Another system's lists: user, item, and rank or score. Repeats."),
    ] = None,
    without: Annotated[
        list[str] | None,
        Option(
            metavar="PART",
            help="Also fit without friends, times, domains (their labels) or other-domains. Repeats.",
        ),
    ] = None,
    minutes: Annotated[float | None, Option(help="The time that each fit of `auto` may take.")] = None,
    known_items: KnownItems = False,
    k: Annotated[
        list[int] | None, Option("-k", min=1, help="A cut-off; 10 and 20 unless given. Repeats.")
    ] = None,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="What decides the best model; NDCG at the first k unless given."),
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    ray: Ray = None,
    slices: Annotated[
        bool,
        Option("--slices", help="Show the figures by users' activity, and for new or rare items and users."),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the protocol and the results as JSON.")] = False,
    page: Annotated[
        Path | None, Option("--report", metavar="FILE.html", help="Also write a page with charts.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Compare models on events that they have not seen."""
    named = _named_files(lists or [])
    if page is not None:
        check_writable(page, [*input_files(reading, events, test, valid), *named.values()])
        if page.suffix.lower() not in (".html", ".htm"):
            raise KinrecError(f"The report is a web page, so end its name in .html, not {page.name}.")
    with cluster(ray, device) as executor:
        report = kinrec.evaluate(
            sources(events),
            model or DEFAULT_MODEL,
            test=sources(test),
            valid=sources(valid),
            split=split,
            task=task,
            target=target,
            k=k or (10, 20),
            metric=metric,
            known_items=known_items,
            lists=named,
            without=without or (),
            minutes=minutes,
            seed=seed,
            device=device,
            executor=executor,
            **reading,
        )
    # The figures are shown even if the page cannot be written, and the page is written if nobody reads them.
    try:
        if as_json:
            parts = "protocol", "results", "overall", "ablations", "verdict"
            print(json.dumps({name: getattr(report, name) for name in parts}, indent=2))
        else:
            show(report, slices)
    finally:
        if page is not None:
            report.save_html(page)
            say(f"Wrote {page}.", aside=True)


def split(
    events: Events,
    folder: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="Where to write train and test.")
    ],
    split: Split = None,
    task: Task = "top-n",
    fold: Annotated[int, Option(help="Which fold of `--split folds` to write, from 1 to 5.")] = 1,
    seed: Seed = 0,
    ending: Annotated[
        Literal["csv", "tsv", "parquet", "jsonl"], Option("--format", help="The format of the two files.")
    ] = "csv",
    *,
    reading: Reading,
) -> None:
    """Write the training and test events that `evaluate` uses, for another system to be compared on."""
    from kinrec.data.output import write

    parts = kinrec.split(sources(events), split, task=task, fold=fold, seed=seed, **reading)
    make_folder(folder)
    files = {folder / f"{name}.{ending}": frame for name, frame in parts._asdict().items()}
    for path in files:
        check_writable(path, input_files(reading, events))
    for path, frame in files.items():
        write([frame], path)
        say(f"Wrote {len(frame):,} events to {path}.", aside=True)


def _named_files(arguments: list[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for argument in arguments:
        name, _, file = argument.partition("=")
        if not name or not file:
            raise KinrecError(f"--lists takes NAME=FILE, such as theirs=lists.csv, not '{argument}'.")
        if name in named:
            raise KinrecError(f"Two --lists are called '{name}'. Give each a name of its own.")
        named[name] = file
    return named
