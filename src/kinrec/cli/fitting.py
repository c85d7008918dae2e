"""The commands that look at events and learn from them."""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kinrec
from kinrec.cli.command import say
from kinrec.cli.options import Device, Events, Ray, Reading, Seed, Target, Valid, domain_and_file, sources
from kinrec.errors import KinrecError
from kinrec.files import check_writable
from kinrec.models.registry import DEFAULT_MODEL, MODELS, parse

SPEC_HELP = f"A name, then perhaps settings: sgcf:paper,layers=3. Names: {', '.join(MODELS)}."


def inspect(
    files: Annotated[list[str], Argument(metavar="EVENTS...|MODEL", help="Files of events, or a model.")],
    user: Annotated[str | None, Option(metavar="ID", help="Show only this user's latent groups.")] = None,
    *,
    reading: Reading,
) -> None:
    """Say what is in a file of events, or in a model."""
    from kinrec.data.summary import describe
    from kinrec.recommender.groups import describe_groups
    from kinrec.recommender.model_file import is_model_file
    from kinrec.scoring.blend import BlendScorer
    from kinrec.scoring.groups import GroupScorer

    if not is_model_file(Path(files[0])):
        if user is not None:
            raise KinrecError(f"--user shows a user's groups in a saglg model, and {files[0]} is no model.")
        lines = describe(kinrec.read(sources(files), **reading))
    elif len(files) > 1 or reading:
        raise KinrecError(f"{files[0]} is a model. Inspect it alone, with no options for reading events.")
    elif user is not None:
        lines = describe_groups(kinrec.load(files[0]).groups(user))
    else:
        model = kinrec.load(files[0])
        lines = [f"Model: {model.spec}", f"Seed: {model.seed}", *describe(model.data)]
        if isinstance(model.scorer, BlendScorer):
            lines += model.scorer.describe()
        if isinstance(model.scorer, GroupScorer):
            lines += describe_groups(model.groups())
    for line in lines:
        say(line)


def fit(
    events: Events,
    output: Annotated[Path, Option("-o", "--output", help="The model file to write.")],
    model: Annotated[str, Option(metavar="SPEC", help=SPEC_HELP)] = DEFAULT_MODEL,
    valid: Valid = None,
    target: Target = None,
    minutes: Annotated[float | None, Option(help="The time that `auto` may take.")] = None,
    seed: Seed = 0,
    device: Device = "auto",
    workers: Annotated[int | None, Option(metavar="N", help="Train across N workers on Ray.")] = None,
    ray: Ray = None,
    *,
    reading: Reading,
) -> None:
    """Learn from events, and write a model file."""
    from kinrec.data.summary import describe
    from kinrec.recommender.fit import within

    started = time.perf_counter()
    files = [domain_and_file(argument)[1] for argument in [*events, *(valid or [])]]
    check_writable(output, inputs=files)
    settings = within(parse(model), minutes)
    data = kinrec.read(sources(events), **reading)
    for line in describe(data):
        say(line, aside=True)
    run: dict[str, Any] = {"valid": sources(valid), "target": target, "seed": seed, "device": device}
    if workers is None and ray is None:
        fitted = kinrec.fit(data, settings, **run)
    else:
        from kinrec.cluster.training import fit_across

        fitted = fit_across(data, settings, workers=workers, address=ray or "local", **run)
    fitted.save(output)
    say(f"Fitted {fitted.spec}", aside=True)
    say(f"Wrote {output} after {time.perf_counter() - started:.1f} s.", aside=True)
