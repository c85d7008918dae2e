"""The command that searches for a model's settings."""

from typing import Annotated, Literal

from typer import Option

import kinrec
from kinrec.cli.command import say
from kinrec.cli.judging import SPLIT_HELP, KnownItems, Task, cluster
from kinrec.cli.options import Device, Events, Ray, Reading, Seed, Target, Valid, sources


def tune(
    events: Events,
    model: Annotated[
        str, Option(metavar="SPEC", help="The model to tune. Settings given here stay fixed: sgcf:dim=64.")
    ],
    minutes: Annotated[float, Option(help="The most time to take.")] = 5,
    trials: Annotated[int | None, Option(min=1, help="Stop after this many trials.")] = None,
    valid: Valid = None,
    split: Annotated[Literal["time", "last", "random"] | None, Option(help=SPLIT_HELP)] = None,
    task: Task = "top-n",
    target: Target = None,
    metric: Annotated[str, Option(metavar="NAME", help="What to make as high as possible.")] = "ndcg@10",
    known_items: KnownItems = False,
    seed: Seed = 0,
    device: Device = "auto",
    ray: Ray = None,
    *,
    reading: Reading,
) -> None:
    """Search for a model's best settings on validation events, and print them as a spec for `fit`."""
    with cluster(ray, device) as executor:
        best = kinrec.tune(
            sources(events),
            model,
            minutes=minutes,
            trials=trials,
            valid=sources(valid),
            split=split,
            task=task,
            target=target,
            metric=metric,
            known_items=known_items,
            seed=seed,
            device=device,
            executor=executor,
            parallel=1 if executor is None else executor.size,
            **reading,
        )
    say("Give this to `kinrec fit` as --model:", aside=True)
    say(best.spec)
