import logging
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

import kinrec
from kinrec.data.sessions import NOW, Sessions
from kinrec.learn.loop import seeded
from kinrec.models.dgrec.batches import Batches
from kinrec.models.dgrec.context import POOL, Friends
from kinrec.models.dgrec.network import Network
from kinrec.models.registry import parse
from kinrec.scoring.scorer import Query
from tests.models.plain_dgrec import plain_logits

COLUMNS = ["user", "item", "time", "session"]
VARIANTS = [
    "dgrec:paper",
    "dgrec:paper,hops=0",
    "dgrec:paper,own_session=false",
    "dgrec:paper,short_term=false",
    "dgrec:paper,long_term=false,hops=3",
    "dgrec:hops=1",
]


def table(rows, columns=COLUMNS):
    return pl.DataFrame(rows, schema=columns, orient="row")


@pytest.fixture(scope="module")
def town():
    """Random sessions that overlap in time, and random friendships that begin at random times."""
    random = np.random.default_rng(0)
    events = [
        (session % 12, random.integers(40), 3 * session + 2 * n, session)
        for session in range(60)
        for n in range(random.integers(1, 7))
    ]
    links = [
        (user, friend, random.integers(100)) for user in range(10) for friend in random.permutation(14)[:5]
    ]
    return kinrec.read(table(events), friends=table(links, ["user", "friend", "time"]))


def untrained(spec, data):
    """Return a network with large random weights, and batches for it."""
    settings = parse(f"{spec},dim=6,friends=3,far_friends=2,batch=100,dropout=0")
    batches = Batches(settings, data, "column")
    with seeded(0, "cpu"):
        network = Network(settings, batches.sessions, data.n_users, data.n_items)
        for parameter in network.parameters():
            if parameter.requires_grad:
                torch.nn.init.normal_(parameter, std=0.7)
    return network, batches


@pytest.mark.parametrize("spec", VARIANTS)
def test_values_and_gradients_match_the_plain_form(spec, town):
    network, batches = untrained(f"{spec},window=3,negatives=2", town)
    (batch,) = batches.epoch(np.random.default_rng(0))
    fast, plain = network.logits(batch), plain_logits(network, batch)
    torch.testing.assert_close(fast, plain, rtol=1e-4, atol=1e-4)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    gradients = [torch.autograd.grad(x.sin().mean(), trained, materialize_grads=True) for x in (fast, plain)]
    torch.testing.assert_close([g.to_dense() for g in gradients[0]], gradients[1], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("spec", VARIANTS)
def test_the_scorer_computes_what_was_trained(spec, town):
    network, batches = untrained(f"{spec},sample_friends=false", town)
    batch = batches.batch(np.arange(len(batches.session)), np.random.default_rng(0))
    pieces = np.split(batch.items, batch.lengths.cumsum()[:-1])
    query = Query(
        np.repeat(batch.users, batch.lengths),
        [items[: n + 1] for items in pieces for n in range(len(items))],
        np.repeat(network.sessions.began[batches.session], batch.lengths),
    )
    scorer = network.settings.scorer(town, "column", network.arrays())
    np.testing.assert_allclose(scorer.scores(query), network.logits(batch).detach(), rtol=1e-4, atol=1e-4)
    # Live calls read the friends' vectors that were computed ahead.
    live, late = replace(query, until=None), replace(query, until=np.full(len(query), NOW))
    np.testing.assert_allclose(scorer.scores(live), scorer.scores(late), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("spec", ["dgrec:paper", "dgrec:hops=2,visitors=0"])
def test_nothing_that_had_not_ended_changes_training_or_scoring(spec, town):
    network, batches = untrained(spec, town)
    scorer = network.settings.scorer(town, "column", network.arrays())

    def outputs(data, piece):
        network, batches = untrained(spec, data)
        batch = batches.batch(np.array([piece]), np.random.default_rng(0))
        query = Query(batch.users, [batch.items], network.sessions.began[batches.session[[piece]]])
        # Item counts set only where the biases start, and `untrained` has overwritten that.
        return network.logits(batch).detach().numpy(), scorer.replaying(data).scores(query)

    def with_other_items(where):
        changed = pl.when(where).then((pl.col("item") + 1) % town.n_items).otherwise("item")
        return replace(town, events=town.events.with_columns(changed.alias("item")))

    for piece in range(len(batches.session) - 12, len(batches.session), 3):
        session = batches.session[piece]
        own = town.events.row(network.sessions.event_rows[network.sessions.starts[session]], named=True)
        ended = pl.col("time").max().over("session") < own["time"]
        before = outputs(town, piece)
        future = outputs(with_other_items(~ended & (pl.col("session") != own["session"])), piece)
        past = outputs(with_other_items(ended & (pl.col("user") != own["user"])), piece)
        has_friends = len(batches.batch(np.array([piece]), np.random.default_rng(0)).hops[0].sessions) > 0
        for original, with_other_future, with_other_past in zip(before, future, past, strict=True):
            np.testing.assert_array_equal(original, with_other_future)
            assert np.array_equal(original, with_other_past) != has_friends


def friends_of(data, user, second):
    sessions = Sessions.of(data, "column")
    (hop,) = Friends(data, sessions).around(data.users.find([user]), np.array([second * 10**6]), [2])
    return data.users.labels.gather(sessions.users[hop.sessions]).to_list()


def test_friends_are_directed_dated_and_the_most_recently_active():
    events = table([(user, "x", 10 * n, n) for n, user in enumerate("abcd", 1)])
    links = [("a", "b", 1), ("a", "c", 50), ("a", "d", 1), ("a", "idle", 1), ("a", "a", 1)]
    data = kinrec.read(events, friends=table(links, ["user", "friend", "time"]))
    assert [friends_of(data, "a", second) for second in (20, 21, 41, 51)] == [
        [],
        ["b"],
        ["d", "b"],
        ["d", "c"],
    ]
    assert friends_of(data, "b", 99) == []
    mutual = kinrec.read(events, friends=table(links, ["user", "friend", "time"]), mutual=True)
    assert friends_of(mutual, "b", 99) == ["a"]


def test_the_sampled_softmax_counts_every_item_once_on_average(town):
    _, batches = untrained("dgrec:negatives=10", town)
    random, totals = np.random.default_rng(0), np.zeros(town.n_items)
    for _ in range(500):
        batch = batches.batch(np.arange(2), random)
        totals[batch.candidates] += batch.stands_for
    np.testing.assert_allclose(totals / 500, 1, atol=0.25)


@pytest.fixture(scope="module")
def followers():
    """Each day four leaders pick a topic at random. Followers open with `home`, then copy their leader."""
    random, events = np.random.default_rng(0), []
    for day in range(60):
        for leader, topic in enumerate(random.integers(8, size=4)):
            events += [(f"leader{leader}", f"topic{topic}", 100 * day, day)]
            for user in (f"fan{leader}-{n}" for n in range(3)):
                events += [(user, "home", 100 * day + 10, day), (user, f"topic{topic}", 100 * day + 11, day)]
    links = [(f"fan{leader}-{n}", f"leader{leader}") for leader in range(4) for n in range(3)]
    return table(events), table(links, ["user", "friend"])


def test_friends_help_where_they_lead(followers):
    events, links = followers
    specs = ["dgrec:dim=32", "dgrec:dim=32,epochs=20,hops=0", "dgrec:dim=32,epochs=20,short_term=false"]
    report = kinrec.evaluate(events, specs, friends=links, task="next-item", k=1)
    with_friends, alone, without_their_sessions = report.table["recall@1"][:3]
    assert with_friends > 0.95
    assert max(alone, without_their_sessions) < 0.3


def test_a_saved_model_follows_and_names_the_friend_without_torch(followers, tmp_path):
    events, links = followers
    model = kinrec.fit(events, "dgrec:dim=32,epochs=20", friends=links)
    topic = events.filter(user="leader2")["item"][-1]
    attention = model.explain("fan2-0", topic, recent=["home"]).filter(measure="attention")
    assert attention["id"].to_list() == ["leader2", "fan2-0"]
    assert attention["weight"].sum() == pytest.approx(1)
    assert attention["weight"][0] > 0.5
    model.save(tmp_path / "m.kinrec")
    script = (
        "import sys, kinrec; model = kinrec.load(sys.argv[1]);"
        "lists = model.recommend('fan2-0', recent=['home'], exclude='recent');"
        "print(lists['item'][0], {'torch', 'pydantic'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "m.kinrec"], text=True)
    assert printed.split() == [topic, "set()"]


def test_without_friends_it_says_so_and_lists_are_personal(checkerboard, caplog):
    with caplog.at_level(logging.INFO, "kinrec"):
        model = kinrec.fit(checkerboard, "dgrec:dim=32")
    assert "No friends were given, so DGRec is a session model" in caplog.text
    assert "Sessions: 240, cut at silences over 30m" in caplog.text
    assert model.settings["hops"] == 0
    assert model.recommend(["u0", "u1"], k=3)["item"].str.head(1).to_list() == list("aaabbb")


def test_a_hub_and_a_robot_cost_no_more_than_their_events():
    n = np.arange(100_000)
    crowd = pl.DataFrame({"user": n, "item": n % 50, "time": n, "session": 0})
    robot = pl.DataFrame({"user": -1, "item": n % 50, "time": n + len(n), "session": 0})
    links = pl.DataFrame({"user": -1, "friend": n}, schema={"user": pl.Int64, "friend": pl.Int64})
    events = pl.concat([crowd, robot], how="vertical_relaxed")
    model = kinrec.fit(events, "dgrec:dim=8,epochs=1,hops=2,batch=100,rate=0.1", friends=links, mutual=True)
    assert model.recommend(-1, k=1, recent=(n % 50).tolist()[:-7], exclude="none")["item"].item() == 43
    friends = model.explain(-1, 3, k=POOL).filter(kind="friend")["id"]
    assert set(friends) == set(map(str, n[-10:]))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("dgrec:short_term=false,long_term=false", "hops=0 leaves them out"),
        ("dgrec:own_session=false,hops=0", "needs friends"),
        ("dgrec:own_session=false", "No friends were given"),
    ],
)
def test_settings_that_leave_nothing_to_go_on_are_refused(spec, message, checkerboard):
    with pytest.raises(kinrec.KinrecError, match=message):
        kinrec.fit(checkerboard, spec)


def test_a_robots_pieces_are_spread_over_the_batches():
    people = np.repeat(np.arange(4000), 2)
    users = np.concatenate([people[:4000], np.full(10_000, -1), people[4000:]])
    data = kinrec.read({"user": users, "item": np.arange(len(users)) % 50})
    batches = Batches(kinrec.DGRec(hops=0, batch=500), data, "user")
    sizes = [len(batch.items) for batch in batches.epoch(np.random.default_rng(0))]
    assert max(sizes) < 1.5 * np.mean(sizes)


def test_friends_whom_training_never_sees_are_left_out():
    events = {"user": ["a", "b"] * 5, "item": list(range(10))}
    model = kinrec.fit(events, "dgrec:epochs=1,dim=4", friends={"user": ["a"], "friend": ["b"]})
    assert model.settings["hops"] == 0
