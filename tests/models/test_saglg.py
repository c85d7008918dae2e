import numpy as np
import polars as pl
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import elu, leaky_relu
from torch.utils._python_dispatch import TorchDispatchMode

import kinrec
from kinrec.graph.adjacency import bipartite
from kinrec.learn.loop import seeded
from kinrec.models.base import Run
from kinrec.models.saglg.mining import mine_groups
from kinrec.models.saglg.network import Network

# Two pieces, a user with no liking and an item with none.
LIKED = np.array(
    [[1, 1, 1, 0, 0], [1, 1, 0, 0, 0], [1, 0, 0, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 0]], dtype=np.float32
)


def build(liked, scale=1.0, pool_input=False):
    adjacency = bipartite(csr_array(liked))
    with seeded(0, "cpu"):
        own, members = scale * torch.randn(adjacency.shape[0], 4), torch.rand(adjacency.shape[0], 3) < 0.5
        network = Network(
            adjacency, own, members, dim=6, layers=2, dropout=0, pool_input=pool_input, identity=False
        )
    return network, members


def by_the_paper(network, members, neighbours):
    """Node by node and message by message."""
    shared = [network.groups[row].mean(dim=0) if row.any() else torch.zeros(2) for row in members]
    outputs = [torch.cat([network.own, torch.stack(shared)], dim=1)]
    for layer in network.layers:
        e, rows = outputs[-1], []
        for u, others in enumerate(neighbours):
            pairs = torch.stack([torch.cat([layer.w3 @ e[u], layer.w3 @ e[j]]) for j in [u, *others]])
            alpha = leaky_relu(pairs @ layer.a.flatten(), 0.2).softmax(dim=0)
            messages = [layer.w1 @ e[u], *(layer.w1 @ e[i] + layer.w2 @ (e[i] * e[u]) for i in others)]
            rows.append(elu(alpha @ torch.stack(messages)))
        outputs.append(torch.stack(rows))
    return torch.stack(outputs if network.pool_input else outputs[1:]).mean(dim=0)


@pytest.mark.parametrize("pool_input", [False, True])
def test_the_network_has_the_values_and_gradients_of_the_formula(pool_input):
    network, members = build(LIKED, pool_input=pool_input)
    assert not members.any(dim=1).all()
    found, expected = network(), by_the_paper(network, members, bipartite(csr_array(LIKED)).tolil().rows)
    torch.testing.assert_close(found, expected)
    gradients = [
        torch.autograd.grad(out.sin().sum(), list(network.parameters())) for out in (found, expected)
    ]
    torch.testing.assert_close(*gradients)


def test_attention_survives_huge_logits():
    network, members = build(LIKED, scale=300)
    expected = by_the_paper(network, members, bipartite(csr_array(LIKED)).tolil().rows)
    torch.testing.assert_close(network(), expected, rtol=1e-3, atol=1e-3)


def test_no_tensor_holds_a_vector_an_edge():
    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            if isinstance(result, torch.Tensor) and result.layout == torch.strided:
                sizes.append(result.numel())
            return result

    network, _ = build(np.ones((30, 40), dtype=np.float32))
    with Watch():
        network().sum().backward()
    assert max(sizes) == 2 * 30 * 40


def mine(liked, count, share, pairing="matched", seed=0):
    return mine_groups(csr_array(liked), count, share, jump=0.8, restart=0.5, pairing=pairing, seed=seed)


def test_a_node_joins_its_closest_groups_by_the_restart_walks():
    liked = (np.random.default_rng(0).random((40, 30)) < 0.3).astype(np.float32)
    groups = mine(liked, 8, 0.25)
    for edges, anchors, found in [
        (liked, groups.anchor_users, groups.user_groups),
        (liked.T, groups.anchor_items, groups.item_groups),
    ]:
        there_and_back = (edges / edges.sum(axis=0)) @ (edges.T / edges.sum(axis=1))
        closeness = np.linalg.inv(np.eye(len(edges)) - 0.5 * there_and_back)[:, anchors]
        closeness *= closeness >= np.sort(closeness, axis=1)[:, [-2]]
        np.testing.assert_allclose(found.toarray(), closeness / closeness.sum(axis=1)[:, None], atol=1e-4)


def test_anchors_rank_highest_and_a_piece_that_none_reaches_has_no_group():
    groups = mine(LIKED, 1, 0.25)
    assert (groups.anchor_users.tolist(), groups.anchor_items.tolist()) == ([0], [0])
    assert groups.user_groups.toarray().ravel().tolist() == [1, 1, 1, 0, 0]


def test_there_are_no_more_groups_than_nodes_to_anchor_them():
    groups = mine(LIKED, 20, 0.25)
    assert sorted(groups.anchor_users) == sorted(groups.anchor_items) == [0, 1, 2, 3]


def test_matched_anchors_belong_together_and_random_ones_follow_the_seed():
    pieces = np.eye(8, dtype=np.float32)[::-1]
    matched = mine(pieces, 8, 0.1)
    assert pieces[matched.anchor_users, matched.anchor_items].all()
    assert len({tuple(mine(pieces, 8, 0.1, "random", seed).anchor_items) for seed in (0, 0, 1)}) == 2


def own_club_share(model):
    lists = model.recommend_all(k=3)
    return np.mean(
        [item[0] == "abcd"[int(user[1:]) % 4] for user, item in lists.select("user", "item").rows()]
    )


@pytest.mark.parametrize("ablation", ["start=random", "group_dim=0,start=random", "group_dim=64"])
def test_each_ablation_learns(checkerboard, ablation):
    assert own_club_share(kinrec.fit(checkerboard, f"saglg:paper,{ablation},steps=40")) > 0.9


def test_the_node2vec_start_knows_the_clubs_before_any_training(checkerboard):
    walked, drawn = (
        own_club_share(kinrec.fit(checkerboard, f"saglg:steps=0,start_scale=1,start={start}"))
        for start in ("node2vec", "random")
    )
    assert walked > 0.97
    assert drawn < walked - 0.2


@pytest.mark.parametrize("spec", ["saglg:steps=5", "saglg:paper,steps=5,group_dim=64", "node2vec:p=0.5,q=2"])
def test_trains_with_pieces_isolated_nodes_and_fewer_users_than_groups(spec):
    rows = [*((user, item, 5) for user, item in np.argwhere(LIKED).tolist()), (4, 4, 0)]
    model = kinrec.fit(pl.DataFrame(rows, schema=["user", "item", "rating"], orient="row"), spec)
    lists = model.recommend_all()
    assert len(lists) == 25 - len(rows)
    assert lists["score"].is_finite().all()


def test_the_penalty_falls_as_the_data_grows_denser(checkerboard):
    sparse, dense = (
        kinrec.SAGLG().resolved(kinrec.read(events), Run()).l2
        for events in (checkerboard[:120], checkerboard)
    )
    assert sparse > dense > 0


def test_the_groups_part_cannot_exceed_the_width():
    with pytest.raises(kinrec.KinrecError, match="group_dim=32 is a part of dim=16"):
        kinrec.SAGLG(dim=16, group_dim=32)


def test_anchor_users_and_anchor_items_may_lie_in_different_pieces():
    pairs = [(f"buyer{n // 3}", f"private{n}") for n in range(60)]
    pairs += [(f"fan{n}", f"hit{n // 3}") for n in range(60)]
    assert len(kinrec.fit(pairs, "saglg:steps=1").groups()) == 20
