import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from kinrec.learn.loop import seeded
from kinrec.learn.skipgram import skip_gram
from kinrec.progress import watching


def embed(walks, n_nodes, window, seed=0):
    with seeded(seed, "cpu") as device:
        return skip_gram(walks, n_nodes, 16, window, 0.1, device)


def test_nodes_that_share_walks_are_close_and_an_unvisited_one_is_zero():
    walks = np.random.default_rng(0).integers(5, size=(400, 8)) + 5 * (np.arange(400) % 4)[:, None]
    vectors = normalize(embed(walks, 21, window=3))
    cosines, together = vectors[:20] @ vectors[:20].T, torch.block_diag(*[torch.ones(5, 5)] * 4).bool()
    assert cosines[together].min() > 0.8
    assert cosines[~together].max() < 0.6
    assert not vectors[20].any()


def test_only_the_window_counts():
    # Nodes n and n + 10 have different neighbours, and share the node after those.
    firsts = np.random.default_rng(0).integers(20, size=2000)
    walks = np.stack([firsts, 20 + firsts, 40 + firsts % 10], axis=1)
    narrow, wide = (normalize(embed(walks, 50, window)) for window in (1, 20))
    assert (wide[:10] * wide[10:20]).sum(dim=1).mean() > (narrow[:10] * narrow[10:20]).sum(dim=1).mean() + 0.1


def test_the_seed_decides_the_vectors_on_all_cores():
    walks = np.random.default_rng(0).integers(50, size=(10_000, 20))
    first, again, other = (embed(walks, 50, 10, seed) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_the_announced_loss_is_the_mean_of_a_pair():
    walks, steps = (
        np.random.default_rng(0).integers(5, size=(4000, 8)) + 5 * (np.arange(4000) % 4)[:, None],
        [],
    )
    with watching(steps.append):
        embed(walks, 20, window=3)
    # At first every logit is near zero. At best, a pair within one of the four sets is true 4 times in 9.
    best = 3 / 8 * -(4 / 9 * np.log(4 / 9) + 5 / 9 * np.log(5 / 9))
    assert steps[0].loss == pytest.approx(np.log(2), abs=0.01)
    assert np.mean([step.loss for step in steps[-20:]]) == pytest.approx(best, abs=0.01)
