"""The whole `kinrec fit` command and its quality, and an epoch beside one that expands a tree an example."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import torch
from torch.nn.functional import embedding, softplus

import kinrec
from benchmarks.common import parser, part, run_kinrec, show
from kinrec.data.splits import Split
from kinrec.evaluation.top_n import TopN
from kinrec.learn.bpr import TripleSampler
from kinrec.learn.loop import seeded, train
from kinrec.models.base import Run
from kinrec.models.herograph.losses import STEPS_AN_EPOCH
from kinrec.models.herograph.pairs import Pairs
from kinrec.models.herograph.vectors import JointVectors
from kinrec.models.registry import parse
from tests.models.plain_herograph import plain_tree

TREE_BATCH, TREE_STEPS = 1024, 30


def tree_losses(vectors: JointVectors, pairs: Pairs, device: torch.device) -> Iterator[torch.Tensor]:
    """BPR with a 10 × 5 tree for each user and item. In its favour, it draws neighbours only once."""
    assert vectors.sampled is not None
    far, near = (vectors.sampled.sampler.draw(size).slots.T.contiguous() for size in vectors.sampled.samples)
    sampler = TripleSampler(pairs.liked, device, pairs.item_domains)
    while True:
        users, liked, others = sampler.draw(TREE_BATCH)
        rows = torch.cat([users, len(pairs) + liked, len(pairs) + others])
        shared = plain_tree(vectors.sampled, vectors.nodes[rows], far, near)
        users, liked, others = torch.cat([embedding(rows, vectors.local), shared], dim=1).chunk(3)
        yield softplus((users * (others - liked)).sum(dim=1)).mean()


def epoch_seconds(data: kinrec.Dataset) -> dict[str, float]:
    """Time one epoch of ours, and scale the trees' time up from a part of one."""
    settings = parse("herograph:paper").resolved(data, Run())
    assert isinstance(settings, kinrec.HeroGRAPH)
    pairs = Pairs.of(data.liked, data.item_domain)
    with seeded(0, "cpu") as device:
        vectors = settings.vectors(data, pairs, np.zeros(data.n_items, dtype=np.float32), device)

        def seconds(losses: Iterator[torch.Tensor], steps: int) -> float:
            train(vectors, losses, 1, 0.001)  # PyTorch imports much on its first step.
            started = time.perf_counter()
            train(vectors, losses, steps, 0.001)
            return time.perf_counter() - started

        ours = seconds(settings.losses(vectors, pairs, device), STEPS_AN_EPOCH)
        trees = seconds(tree_losses(vectors, pairs, device), TREE_STEPS) / TREE_STEPS
        trees *= data.liked.nnz / TREE_BATCH
    return {"epoch s": ours, "epoch s with trees": trees, "ratio": trees / ours}


def whole_fit(events: Path, spec: str, test: kinrec.Dataset | None = None) -> pl.DataFrame:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "model.kinrec")
        cost = run_kinrec("fit", events, "--model", spec, "-o", file)
        model = kinrec.load(file)
    row = pl.DataFrame({"data": events.parent.name, "model": spec, "s": cost.seconds, "GB": cost.gigabytes})
    if test is None:
        return row
    users = TopN(Split(model.data, test, None, "given"), [20], known_items=True).score(model).rows
    return row.join(
        users.group_by("domain", maintain_order=True).agg(pl.mean("auc", "recall@20")), how="cross"
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--models", nargs="+", default=["herograph", "herograph:paper", "bpr:dim=8"])
    arguments = options.parse_args()
    amazon = arguments.folder / "amazon"
    held_out = kinrec.read(part(amazon, "test"))
    show(whole_fit(part(arguments.folder / "ciao", "events"), "herograph"))
    show(pl.concat(whole_fit(part(amazon, "train"), spec, held_out) for spec in arguments.models))
    show(pl.DataFrame([epoch_seconds(kinrec.read(part(amazon, "train")))]))
