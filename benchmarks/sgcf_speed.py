"""The whole `kinrec fit --model sgcf` command and its quality, beside one epoch of PyG's LightGCN."""

import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import torch
from torch_geometric.nn import LightGCN

import kinrec
from benchmarks.common import parser, part, run_kinrec, show
from kinrec.data.read import read_like
from kinrec.data.splits import Split
from kinrec.evaluation.top_n import TopN
from kinrec.graph.adjacency import bipartite, normalized


def pyg_epoch_seconds(data: kinrec.Dataset) -> float:
    """Time one epoch as PyG's example runs it: 3 layers, 64 dimensions, batches of 2,048.

    To be fair to it, the adjacency is CSR and is normalised once, not in every layer of every step.
    """
    matrix = normalized(bipartite(data.liked))
    with warnings.catch_warnings(action="ignore"):
        parts = (
            torch.tensor(matrix.indptr).long(),
            torch.tensor(matrix.indices).long(),
            torch.tensor(matrix.data),
        )
        adjacency = torch.sparse_csr_tensor(*parts, matrix.shape)
    model = LightGCN(matrix.shape[0], embedding_dim=64, num_layers=3, normalize=False)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.001)
    users, items = (torch.tensor(side).long() for side in data.liked.nonzero())
    started = time.perf_counter()
    for batch in torch.randperm(len(users)).split(2048):
        others = torch.randint(data.n_items, batch.shape)
        pairs = torch.stack([users[batch].repeat(2), data.n_users + torch.cat([items[batch], others])])
        optimizer.zero_grad()
        model.recommendation_loss(*model(adjacency, pairs).chunk(2), node_id=pairs.unique()).backward()
        optimizer.step()
    return time.perf_counter() - started


def measure(folder: Path, with_peer: bool) -> dict[str, object]:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "model.kinrec")
        fit = run_kinrec("fit", part(folder, "train"), "--model", "sgcf", "-o", file)
        lists = run_kinrec("recommend", file, "--all", "-k", 20, "-o", file.with_suffix(".parquet"))
        model = kinrec.load(file)
    split = Split(model.data, read_like(part(folder, "test"), model.data), None, "given")
    quality = TopN(split, [10, 20], known_items=False).score(model).rows.mean()
    peer = pyg_epoch_seconds(model.data) if with_peer else None
    return {
        "data": folder.name,
        **quality.select("recall@20", "ndcg@20", "ndcg@10").row(0, named=True),
        "fit s": fit.seconds,
        "fit GB": fit.gigabytes,
        "all lists s": lists.seconds,
        "PyG epoch s": peer,
        "fit / epoch": peer and fit.seconds / peer,
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--data", nargs="+", default=["gowalla", "ml-1m", "ml-100k"])
    options.add_argument("--peer-on", nargs="*", default=["gowalla"], help="the data sets to time PyG on")
    arguments = options.parse_args()
    show(
        pl.DataFrame([measure(arguments.folder / name, name in arguments.peer_on) for name in arguments.data])
    )
