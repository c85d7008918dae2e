"""SAGLG's parts beside their peers: a training step against PyG, and the skip-gram against gensim."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import psutil
import torch
from gensim.models import Word2Vec
from scipy.sparse import csr_array
from torch import nn
from torch.nn.functional import dropout, elu, normalize
from torch_geometric.nn import GATConv

import kinrec
from benchmarks.common import parser, part, peak_gigabytes, show
from kinrec.data.splits import Split
from kinrec.evaluation.top_n import TopN
from kinrec.graph.adjacency import bipartite
from kinrec.graph.walks import biased_walks
from kinrec.learn.bpr import TripleSampler, bpr_loss
from kinrec.learn.loop import seeded
from kinrec.learn.skipgram import skip_gram
from kinrec.models.saglg.network import Network
from kinrec.scoring.factors import FactorScorer

WIDTH, LAYERS, DROPOUT, BATCH = 64, 3, 0.1, 8192
WALK_DIM, WINDOW = 32, 10
CPU = torch.device("cpu")


class GAT(nn.Module):
    """The same depth, width, dropout and pooling from PyG's layer, which has no Hadamard term."""

    def __init__(self, adjacency: csr_array) -> None:
        super().__init__()
        # The self loops are added once here, which spares PyG doing it in every call.
        loops = np.tile(np.arange(adjacency.shape[0]), (2, 1))
        self.edges = torch.from_numpy(np.hstack([np.stack(adjacency.nonzero()[::-1]), loops]))
        self.table = nn.Parameter(0.1 * torch.randn(adjacency.shape[0], WIDTH))
        self.layers = nn.ModuleList(GATConv(WIDTH, WIDTH, add_self_loops=False) for _ in range(LAYERS))

    def forward(self) -> torch.Tensor:
        outputs = [self.table]
        for layer in self.layers:
            outputs.append(elu(layer(dropout(outputs[-1], DROPOUT), self.edges)))
        return sum(outputs[1:]) / LAYERS


def ours(adjacency: csr_array) -> Network:
    own, members = (
        0.1 * torch.randn(adjacency.shape[0], WIDTH // 2),
        torch.rand(adjacency.shape[0], 20) < 0.25,
    )
    return Network(
        adjacency, own, members, dim=WIDTH, layers=LAYERS, dropout=DROPOUT, pool_input=False, identity=False
    )


def time_steps(name: str, liked: csr_array) -> dict[str, object]:
    """Return a step's median time, and how far the process grew. Needs a process of its own."""
    before = psutil.Process().memory_info().rss
    network = {"kinrec": ours, "PyG": GAT}[name](bipartite(liked))
    optimizer, sampler = torch.optim.Adam(network.parameters(), 0.005, fused=True), TripleSampler(liked, CPU)
    seconds = []
    while len(seconds) < 6 or sum(seconds) < 3:
        started = time.perf_counter()
        bpr_loss(*network().split(liked.shape), triples=sampler.draw(BATCH)).backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(time.perf_counter() - started)
    added = peak_gigabytes() - before / 1e9
    return {"layers by": name, "seconds a step": median(seconds[1:]), "GB added": added}


def compare_steps(data: kinrec.Dataset) -> pl.DataFrame:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return pl.DataFrame(
            [pool.submit(time_steps, name, data.liked).result() for name in ("kinrec", "PyG")]
        )


def compare_skip_grams(data: kinrec.Dataset, test: Path) -> pl.DataFrame:
    """Both make one pass over the same walks, with five negatives a pair, on all cores."""
    walks, n_nodes = biased_walks(bipartite(data.liked), 10, 20, seed=0), data.n_users + data.n_items
    sentences = walks.tolist()
    judge = TopN(Split(data, kinrec.read(test), None, "the test file"), [10], known_items=False)

    def by_kinrec(rate: float) -> np.ndarray:
        with seeded(0, "cpu"):
            return skip_gram(walks, n_nodes, WALK_DIM, WINDOW, rate, CPU).numpy()

    def by_gensim(rate: float) -> np.ndarray:
        options = {"sg": 1, "min_count": 1, "epochs": 1, "sample": 0, "workers": torch.get_num_threads()}
        fitted = Word2Vec(sentences, vector_size=WALK_DIM, window=WINDOW, alpha=rate, **options).wv
        vectors = np.zeros((n_nodes, WALK_DIM), dtype=np.float32)
        vectors[fitted.index_to_key] = fitted.vectors
        return vectors

    by_kinrec(0.1)  # PyTorch loads its optimisers on first use
    rows = []
    for embed, rate in [(by_kinrec, 0.1), (by_gensim, 0.025), (by_gensim, 0.1)]:
        started = time.perf_counter()
        vectors = embed(rate)
        row = {
            "skip-gram": embed.__name__.removeprefix("by_"),
            "rate": rate,
            "seconds": time.perf_counter() - started,
        }
        for name, form in {"cosine": normalize(torch.from_numpy(vectors)).numpy(), "dot": vectors}.items():
            model = kinrec.Recommender(FactorScorer(data, *np.split(form, [data.n_users])), "node2vec", {}, 0)
            row[f"NDCG@10 by {name}"] = judge.score(model).rows["ndcg@10"].mean()
        rows.append(row)
    return pl.DataFrame(rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["ml-100k", "ml-1m"])
    given = arguments.parse_args()
    for name in given.sets:
        data = kinrec.read(part(given.folder / name, "train"))
        print(f"\n{name}")
        show(compare_steps(data))
        show(compare_skip_grams(data, part(given.folder / name, "test")))


if __name__ == "__main__":
    main()
