import numpy as np
import pytest
import torch
from scipy.sparse import random_array

import kinrec
from kinrec.learn import tables
from kinrec.learn.loop import seeded
from kinrec.learn.share import Share, Split, splitting
from kinrec.learn.softmax import SoftmaxLoss


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_large_table_starts_on_a_cache_line(dtype):
    table = tables.new_table(torch.zeros(1, 24, dtype=dtype), 50_001)
    assert (table.shape, table.dtype, table.data_ptr() % 64) == ((50_001, 24), dtype, 0)


@pytest.mark.parametrize("spec", ["sgcf:steps=3,negatives=7", "sgcf:paper,steps=3", "node2vec:walks=1"])
def test_the_size_of_chunks_changes_nothing(checkerboard, monkeypatch, spec):
    whole = kinrec.fit(checkerboard, spec, device="cpu").scorer.vectors("item")
    monkeypatch.setattr(tables, "_CELLS_A_CHUNK", 300)
    chunked = kinrec.fit(checkerboard, spec, device="cpu").scorer.vectors("item")
    np.testing.assert_allclose(chunked, whole, atol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_the_shares_of_a_batch_average_to_the_whole_even_where_some_are_empty(seed):
    random = np.random.default_rng(seed)
    n_users, n_items, workers = (int(n) for n in random.integers([1, 2, 2], [12, 30, 7]))
    liked = random_array((n_users, n_items), density=0.5, format="csr", rng=random)
    nodes = torch.tensor(random.normal(size=(n_users + n_items, 3)), dtype=torch.float32, requires_grad=True)

    def loss_and_gradient(share):
        with seeded(0, "cpu") as device, splitting(Split(batch=share)):
            loss = SoftmaxLoss(liked, device, negatives=4)(nodes)
            return torch.cat([loss[None], torch.autograd.grad(loss, nodes)[0].flatten()])

    parts = torch.stack([loss_and_gradient(Share(rank, workers)) for rank in range(workers)])
    torch.testing.assert_close(parts.mean(dim=0), loss_and_gradient(Share()))
