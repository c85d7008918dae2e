import numpy as np
import pytest

from kinrec.scoring.topk import BLOCK_SCORES, EXCLUDED, blocks, ranks_of, tie_keys, top_k


@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_a_full_sort(seed):
    random = np.random.default_rng(seed)
    n_items, k = random.choice([1, 7, 200, 3001]), random.choice([1, 3, 20, 5000])
    scores = random.integers(random.choice([1, 3, 50, 10**6]), size=(6, n_items)).astype(np.float32) - 2
    scores[random.random(scores.shape) < np.array([0, 0, 0.3, 0.9, 0.999, 1])[:, None]] = EXCLUDED
    top, keys = top_k(scores, k), tie_keys(np.arange(n_items))
    for row, values in enumerate(scores):
        eligible = np.flatnonzero(values > EXCLUDED)
        expected = sorted(eligible, key=lambda item: (-values[item], keys[item]))[:k]
        assert top.items[top.rows == row].tolist() == expected
        assert top.ranks[top.rows == row].tolist() == list(range(1, len(expected) + 1))
    np.testing.assert_array_equal(top.scores, scores[top.rows, top.items])
    np.testing.assert_array_equal(ranks_of(scores[top.rows[:50]], top.items[:50]), top.ranks[:50])


def test_ties_favour_neither_old_nor_new_items():
    winners = top_k(np.zeros((1, 10_000), dtype=np.float32), 100).items
    assert np.bincount(winners // 2500).tolist() == pytest.approx([25] * 4, abs=3)


def test_ties_fall_the_same_way_among_some_items_as_among_all():
    some = np.arange(3, 900, 7)
    among_all = top_k(np.zeros((1, 900), dtype=np.float32), 900).items
    among_some = top_k(np.zeros((1, len(some)), dtype=np.float32), 2, some).items
    assert among_some.tolist() == among_all[np.isin(among_all, some)][:2].tolist()


def test_blocks_cover_every_row_in_bounded_memory():
    cut = list(blocks(1001, BLOCK_SCORES // 10))
    assert [row for block in cut for row in range(1001)[block]] == list(range(1001))
    assert max(block.stop - block.start for block in cut) == 10
