import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

import kinrec
from kinrec.data.shop import make_shop
from kinrec.graph.adjacency import bipartite, normalized, with_self_loops
from kinrec.learn.sparse import SparseGraph
from kinrec.models.sgcf.network import LinearConvolution


@pytest.mark.parametrize("combine", ["mean", "concat"])
@pytest.mark.parametrize("transform", [False, True])
def test_matches_the_dense_formula(combine, transform):
    torch.manual_seed(0)
    adjacency = bipartite(csr_array(np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 1, 0, 0]], dtype=np.float32)))
    graph = SparseGraph(normalized(with_self_loops(adjacency)), torch.device("cpu"))
    network = LinearConvolution(graph, torch.randn(7, 3), 2, transform, combine)
    for matrix in network.transforms:
        assert torch.equal(matrix, torch.eye(3))
        matrix.data += torch.randn(3, 3)

    looped = torch.tensor(adjacency.toarray()) + torch.eye(7)
    scale = looped.sum(dim=1).rsqrt().diag()
    layers = [network.table]
    for matrix in network.transforms or [torch.eye(3)] * 2:
        layers.append(scale @ looped @ scale @ layers[-1] @ matrix)
    expected = torch.cat(layers, dim=1) if combine == "concat" else torch.stack(layers).mean(dim=0)

    torch.testing.assert_close(network(), expected)
    gradients = [
        torch.autograd.grad(out.sin().sum(), list(network.parameters())) for out in (network(), expected)
    ]
    torch.testing.assert_close(*gradients)


def test_propagation_helps_and_all_beat_popularity():
    events = make_shop(400).events.select("user", "item")
    specs = ["popular", "sgcf:layers=0", "sgcf"]
    popular, flat, propagated = kinrec.evaluate(events, specs, k=20).table["ndcg@20"]
    assert propagated > 1.03 * flat
    assert propagated > 1.5 * popular


def test_the_partition_start_knows_the_clubs_before_any_training(checkerboard):
    def right(start):
        lists = kinrec.fit(checkerboard, f"sgcf:layers=0,steps=0,start={start}").recommend_all(k=3)
        return np.mean([item[0] == "abcd"[int(user[1:]) % 4] for user, item in lists["user", "item"].rows()])

    assert right("partition") > 0.9
    assert right("random") < 0.3


def test_only_the_partition_start_needs_pymetis(checkerboard, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymetis", None)
    assert len(kinrec.fit(checkerboard).recommend("u1")) == 10
    with pytest.raises(kinrec.KinrecError, match="start=random"):
        kinrec.fit(checkerboard, "sgcf:paper")


@pytest.mark.parametrize("steps", [1, 50])
def test_divergence_is_an_error_not_a_model(checkerboard, steps):
    with pytest.raises(kinrec.KinrecError, match="diverged"):
        kinrec.fit(checkerboard, f"sgcf:rate=1e30,steps={steps}")


def test_a_seed_gives_the_same_model_in_another_process(checkerboard, tmp_path):
    checkerboard.write_parquet(tmp_path / "events.parquet")
    command = ["fit", "events.parquet", "-o", "m.kinrec", "--model", "sgcf", "--seed", "3", "--device", "cpu"]
    subprocess.run([sys.executable, "-m", "kinrec", *command], cwd=tmp_path, check=True)
    theirs = kinrec.load(tmp_path / "m.kinrec").embeddings()
    assert theirs.equals(kinrec.fit(checkerboard, "sgcf", seed=3, device="cpu").embeddings())
    assert not theirs.equals(kinrec.fit(checkerboard, "sgcf", seed=4, device="cpu").embeddings())
