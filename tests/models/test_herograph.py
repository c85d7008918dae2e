from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import torch
from scipy.sparse import csr_array

import kinrec
from kinrec.graph.adjacency import bipartite
from kinrec.learn.loop import seeded
from kinrec.models.herograph.losses import JointBPR, JointSoftmax
from kinrec.models.herograph.neighbours import NeighbourSampler
from kinrec.models.herograph.network import SampledNetwork
from kinrec.models.herograph.pairs import Pairs
from tests.models.plain_herograph import plain_tree

LIKED = csr_array(np.array([[1, 1, 0, 1], [0, 1, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0]], dtype=np.float32))
DOMAINS = np.array([0, 1, 0, 1])
READERS = [f"u{user}" for user in range(120, 160)]


@pytest.fixture(scope="module")
def two_domains():
    """User n likes club n % 4 in both domains. The last 40 users have only read books."""
    random = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"{user % 4}-{domain}-{item}", domain)
        for user in range(160)
        for domain in ("books", "films")[: 1 + (user < 120)]
        for item in random.permutation(8)[:5]
    ]
    return pl.DataFrame(rows, schema=["user", "item", "domain"], orient="row")


def share_in_own_club(lists):
    return (lists["item"].str.head(1).cast(int) == lists["user"].str.slice(1).cast(int) % 4).mean()


@pytest.mark.parametrize("rounds", [None, 1, 2, 4])
def test_the_network_matches_the_papers_tree_in_values_and_gradients(rounds):
    with seeded(0, "cpu") as device:
        sampler = NeighbourSampler(bipartite(LIKED), device)
        network = SampledNetwork(sampler, torch.randn(8, 3), [12, 5], [2, 4], rounds, dropout=0.5).eval()
        for parameter in network.parameters():
            parameter.data.normal_(std=0.5)
        probe = torch.randn(8, 5)
    sampler.random = np.random.default_rng(1)
    tables = [sampler.draw(size).slots.T for size in (2, 4)]
    sampler.random = np.random.default_rng(1)
    outputs = network(), plain_tree(network, torch.arange(8), *tables)
    assert outputs[0].count_nonzero() > 8
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad((output * probe).sum(), list(network.parameters()), materialize_grads=True)
        for output in outputs
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_dropout_acts_in_training_only():
    with seeded(0, "cpu") as device:
        sampler = NeighbourSampler(csr_array((50, 50), dtype=np.float32), device)
        network = SampledNetwork(sampler, torch.randn(50, 4), [8, 8], [2, 2], 2, dropout=0.2)
        assert not torch.equal(network(), network())
        assert torch.equal(network.eval()(), network())


def test_neighbours_are_drawn_uniformly_and_a_lone_node_gets_itself():
    with seeded(0, "cpu") as device:
        sampler = NeighbourSampler(bipartite(LIKED), device)
    table = torch.cat([sampler.draw(5).slots for _ in range(600)]).T
    assert table[2].unique().tolist() == [2]
    shares = torch.bincount(table[0], minlength=8) / 3000
    assert shares.tolist() == pytest.approx([0, 0, 0, 0, 1 / 3, 1 / 3, 0, 1 / 3], abs=0.03)


def test_only_the_pairs_that_occur_are_kept():
    pairs = Pairs.of(LIKED, DOMAINS)
    assert (pairs.domains.tolist(), pairs.users.tolist()) == ([0, 0, 0, 1, 1], [0, 1, 3, 0, 1])
    assert pairs.liked.tolil().rows.tolist() == [[0], [2], [0], [1, 3], [1]]


@pytest.mark.parametrize("make", [JointBPR, lambda pairs, device: JointSoftmax(pairs, device, 2)])
def test_an_item_competes_only_within_its_domain_and_every_step_holds_all_domains(make):
    pairs = Pairs.of(LIKED, DOMAINS)
    with seeded(0, "cpu") as device:
        loss, users = make(pairs, device), torch.randn(5, 3, requires_grad=True)
        items = torch.randn(4, 3, requires_grad=True)
        loss(torch.cat([users * torch.tensor(pairs.domains == 0)[:, None], items])).backward()
        assert items.grad.any(dim=1).tolist() == (DOMAINS == 0).tolist()
        items.grad = None
        loss(torch.cat([users, items])).backward()
    assert items.grad.any(dim=1).all()
    assert loss.shares[:5].sum() == pytest.approx(1)


@pytest.mark.parametrize(("spec", "least"), [("herograph", 0.95), ("herograph:paper", 0.5)])
def test_a_reader_of_books_gets_a_personal_list_of_films(two_domains, spec, least):
    lists = kinrec.fit(two_domains, spec).recommend(READERS, k=5, domain="films")
    assert set(lists["source"]) == {"model"}
    assert share_in_own_club(lists) >= least  # One list for all would score a quarter.


def test_without_shared_users_nothing_crosses_over(two_domains):
    apart = two_domains.with_columns(
        user=pl.when(domain="films").then(pl.col("user") + "f").otherwise("user")
    )
    assert share_in_own_club(kinrec.fit(apart, "herograph").recommend(READERS, k=5, domain="films")) <= 0.5


@pytest.mark.parametrize(
    "spec", ["herograph:pooling=attention,steps=5", "herograph:paper,pooling=max,steps=5"]
)
def test_fits_many_domains_one_with_a_single_item_and_one_that_nobody_likes(spec):
    rows = [(user, f"{user % 28}-{item}", str(user % 28), 5) for user in range(56) for item in range(3)]
    rows += [(0, "only", "lone", 5), (1, "bad", "dull", 0)]
    events = pl.DataFrame(rows, schema=["user", "item", "domain", "rating"], orient="row")
    model = kinrec.fit(events, spec)
    assert len(model.scorer.pair_vectors) == 57
    lists = model.recommend(2, k=1, per_domain=True)
    assert len(lists) == 29
    assert lists.filter(domain="lone")["item"].to_list() == ["only"]


def test_recency_favours_what_is_liked_now():
    start = datetime(2024, 1, 1, tzinfo=UTC)
    rows = [(f"u{n}", "old", start) for n in range(12)] + [("z", "other", start)]
    rows += [(f"v{n}", "new", start + timedelta(days=300)) for n in range(6)]
    events = pl.DataFrame(rows, schema=["user", "item", "time"], orient="row")
    specs = "herograph:steps=0,recency=0", "herograph:steps=0"
    assert [kinrec.fit(events, spec).recommend("z")["item"][0] for spec in specs] == ["old", "new"]


def test_something_must_be_shared():
    with pytest.raises(kinrec.KinrecError, match="nothing that the domains share"):
        kinrec.HeroGRAPH(pooling="none", plain_dim=0)
