"""One model trained by several workers."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any

from kinrec.cluster.calls import receive
from kinrec.cluster.session import connect
from kinrec.cluster.trainer import Trainer
from kinrec.errors import KinrecError
from kinrec.models.base import Model
from kinrec.models.dgrec.model import DGRec
from kinrec.models.herograph.model import HeroGRAPH
from kinrec.models.node2vec import WalkingModel
from kinrec.models.registry import parse
from kinrec.models.sgcf.model import SGCF
from kinrec.progress import log
from kinrec.recommender.fit import prepare
from kinrec.recommender.recommender import Recommender

_TRAINED = (SGCF, WalkingModel, HeroGRAPH, DGRec)
_PARTS_OF_A_CPU = [0.5, 0.25]
_PATIENCE_SECONDS = 60


def fit_across(
    data: Any,
    model: str | Model,
    *,
    workers: int | None = None,
    address: str = "local",
    valid: Any = None,
    target: str | None = None,
    seed: int = 0,
    device: str = "auto",
    **read_options: Any,
) -> Recommender:
    """Do what `kinrec.fit` does on `workers` processes of a Ray cluster: by default one a node, or a GPU."""
    settings = parse(model)
    if not isinstance(settings, _TRAINED):
        raise KinrecError(
            f"Workers share the training of one network, which {settings.name} is not. Fit it without them, "
            "or name a model: sgcf, saglg, dgrec, herograph, lightgcn, bpr or node2vec."
        )
    if workers is not None and (not isinstance(workers, Integral) or workers < 1):
        raise KinrecError(f"The number of workers is a whole number from 1 up, not {workers!r}.")
    events, run = prepare(data, valid, target, seed, device, **read_options)
    with connect(address, device) as cluster, _trainers(workers, cluster.unit) as trainers:
        import ray

        stored, run = ray.put(events), replace(run, device="cuda" if cluster.unit == "GPU" else "cpu")
        [settings] = _ask(trainers[:1], "resolve", settings, stored, run)
        by_column = isinstance(settings, SGCF) and settings.splits_by_column(len(trainers))
        _check_memory(settings.memory(events) * (1 if by_column else len(trainers)))
        log.info(f"Training on {len(trainers)} worker(s), split by {'column' if by_column else 'batch'}.")
        [meeting] = _ask(trainers[:1], "host")
        scorer, *_ = _ask(trainers, "fit", meeting, settings, stored, run, by_column)
    return Recommender(scorer, settings.name, settings.model_dump(mode="json"), int(seed))


@contextmanager
def _trainers(workers: int | None, unit: str) -> Iterator[list[Any]]:
    """Start all the workers or none, spread over the nodes, and end them whatever happens."""
    import ray
    from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and unit in node["Resources"]]
    gpus = unit == "GPU"
    workers = int(workers or sum(node["GPU"] if gpus else 1 for node in nodes))
    cpus = _cpus_each(nodes, workers, gpus)
    with ExitStack() as stack:
        places = ray.util.placement_group([{"CPU": cpus, "GPU": int(gpus)}] * workers, "SPREAD")
        stack.callback(ray.util.remove_placement_group, places)  # which also ends the actors in it
        if not places.wait(_PATIENCE_SECONDS):
            raise KinrecError(
                f"The Ray cluster had no room for {workers} workers within {_PATIENCE_SECONDS} s. "
                "Wait for its other jobs, or ask for fewer."
            )
        actor = ray.remote(num_cpus=cpus, num_gpus=int(gpus))(Trainer)
        yield [
            actor.options(scheduling_strategy=PlacementGroupSchedulingStrategy(places, rank)).remote(
                rank, workers, math.ceil(cpus)
            )
            for rank in range(workers)
        ]


def _cpus_each(nodes: list[dict[str, float]], workers: int, gpus: bool) -> float:
    """Return the most CPUs that every worker can have. They move in step, so unequal shares gain nothing."""
    for cpus in [*range(int(max(node.get("CPU", 0) for node in nodes)), 0, -1), *_PARTS_OF_A_CPU]:
        room = sum(min(node.get("CPU", 0) // cpus, node["GPU"] if gpus else math.inf) for node in nodes)
        if room >= workers:
            return cpus
    raise KinrecError(f"The Ray cluster has room for {room:.0f} workers, not {workers}. Ask for fewer.")


def _check_memory(needed: int) -> None:
    import ray

    resources = ray.cluster_resources()
    if needed > (total := resources["memory"] + resources["object_store_memory"]):
        raise KinrecError(
            f"The workers need about {needed / 2**30:,.0f} GB, and the Ray cluster has {total / 2**30:,.0f}. "
            "Choose smaller settings, or fewer events."
        )


def _ask(trainers: list[Any], method: str, *arguments: Any) -> list[Any]:
    """Call every trainer, and fail with the first that fails: the others would wait for it in vain."""
    import ray

    calls = [trainer.answer.remote(method, *arguments) for trainer in trainers]
    results, waiting = {}, calls
    while waiting:
        [done], waiting = ray.wait(waiting)
        results[done] = receive(done)
    return [results[call] for call in calls]
