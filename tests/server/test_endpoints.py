import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import kinrec
from kinrec.server import limits

CASES = Path(__file__).parents[1] / "cases"
RELEASED = Path(__file__).parents[1] / "recommender" / "released"
ANN, BEN = "shopper-0001", "shopper-0002"


def rows(response, key="items"):
    assert response.status_code == 200, response.text
    return response.json()[key]


def test_any_mix_of_options_gives_what_python_gives(shop, shop_model):
    choose, items = random.Random(0), shop_model.data.items.keys.to_list()
    for _ in range(40):
        options = {
            "recent": choose.sample(items, 2),
            "k": choose.randint(1, 30),
            "per_domain": True,
            "domain": "kitchen",
            "allow": choose.sample(items, 100),
            "deny": choose.sample(items, 100),
            "where": {"style": ["Pro", "Travel"]},
            "exclude": choose.choice(["seen", "recent", "none"]),
        }
        options = {name: value for name, value in options.items() if choose.random() < 0.4}
        user = choose.choice([ANN, BEN, "nobody"])
        expected = shop_model.recommend(user, **options)
        assert rows(shop.post("/recommend", json={"user": user, **options})) == expected.to_dicts()
        query = options | ({"where": ["style=Pro", "style=Travel"]} if "where" in options else {})
        assert (
            rows(shop.get("/recommend", params={"user": user, **query})) == expected.drop("user").to_dicts()
        )


def test_a_batch_names_its_users_and_takes_recent_items_by_user(shop, shop_model):
    users, recent = [BEN, "nobody", ANN], {"nobody": ["pro-tent", "gone"]}
    answer = shop.post("/recommend", json={"users": users, "recent": recent, "k": 3}).json()
    assert answer == {"items": shop_model.recommend(users, 3, recent=recent).to_dicts(), "skipped": ["gone"]}
    assert [row["source"] for row in answer["items"][::3]] == ["model", "recent", "model"]
    assert rows(shop.post("/recommend", json={"users": []})) == []


def test_rank_similar_and_explain_give_what_python_gives(shop, shop_model):
    candidates, recent = ["new", "pro-tent", "pro-whisk"], ["pro-stove", "gone"]
    ranked = shop.post("/rank", json={"user": ANN, "items": candidates, "recent": recent}).json()
    assert ranked == {
        "items": shop_model.rank(ANN, candidates, recent=recent).to_dicts(),
        "skipped": ["gone"],
    }
    assert (ranked["items"][-1]["item"], ranked["items"][-1]["score"]) == ("new", None)

    asked = {"item": candidates[1:], "k": 4, "domain": "studio"}
    expected = shop_model.similar(candidates[1:], 4, domain="studio").to_dicts()
    assert rows(shop.get("/similar", params=asked)) == rows(shop.post("/similar", json=asked)) == expected

    best = shop_model.recommend(ANN, recent=recent)["item"][0]
    explained = shop.get("/explain", params={"user": ANN, "item": best, "recent": recent}).json()
    assert explained["reasons"] == shop_model.explain(ANN, best, recent=recent).to_dicts() != []
    assert explained["skipped"] == ["gone"]


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.kinrec")), ids=lambda path: path.stem)
def test_every_kind_of_saved_model_is_served(serve, path):
    client, model = serve(path), kinrec.load(path)
    user, item = model.data.users.name(1), model.data.items.name(1)
    asked = {"user": user, "recent": [item]}
    listed = model.recommend(user, recent=[item])
    assert rows(client.post("/recommend", json=asked)) == listed.to_dicts()
    explained = client.get("/explain", params=asked | {"item": listed["item"][0]})
    assert rows(explained, "reasons") == model.explain(user, listed["item"][0], recent=[item]).to_dicts()


def test_blank_parameters_are_unfilled_but_a_blank_allow_list_is_empty(shop):
    assert rows(shop.get(f"/recommend?user={ANN}&recent=&k=&domain=")) == rows(
        shop.get(f"/recommend?user={ANN}")
    )
    assert {row["source"] for row in rows(shop.get("/recommend?user=&recent="))} == {"popular"}
    assert rows(shop.get(f"/recommend?user={ANN}&allow=")) == []
    assert rows(shop.post("/recommend", json={"user": ANN, "allow": []})) == []


def test_odd_ids_arrive_and_return_as_they_are(serve):
    odd = ["007", "7", "a,b", "a&b=c", "x/y z+1", "#12", "100%", "crème", "null", "9007199254740993"]
    model = kinrec.fit(pl.DataFrame({"user": odd, "item": odd}), "popular")
    client = serve(model)
    for name in odd:
        for given in ({"user": name}, {"recent": name}):
            assert {row["item"] for row in rows(client.get("/recommend", params=given))} == set(odd) - {name}
    assert {row["item"] for row in rows(client.post("/recommend", json={"user": 7}))} == set(odd) - {"7"}


def test_titles_are_kept_exactly(serve):
    client = serve(kinrec.fit(kinrec.read(CASES / "clean.csv", catalog=CASES / "titles.csv"), "popular"))
    titles = [row["title"] for row in rows(client.get("/recommend?user=nobody"))]
    assert titles == [
        "<b>Tent</b> & poles",
        "\x1b[31mStove\x1b[0m",
        "=1+1",
        "[bold]Lamp[/red]",
        'Mat, 72" long',
    ]


@pytest.mark.parametrize(
    ("url", "body", "status", "cause"),
    [
        ("/recommend", None, 400, "Name a user"),
        ("/recommend?usr=a", None, 422, "Unknown parameter 'usr'. Did you mean 'user'?"),
        ("/recommend?user=a&user=b", None, 422, "`user` is given twice"),
        ("/recommend?user=a&k=0", None, 422, "`k`: Input should be greater than or equal to 1"),
        ("/recommend?user=a&k=1001", None, 422, "`k`: Input should be less than or equal to 1000"),
        ("/recommend?user=a&k=many", None, 422, "`k`: Input should be a valid integer"),
        ("/recommend?user=a&domain=kitchn", None, 400, "Did you mean 'kitchen'?"),
        ("/recommend?user=a&where=style", None, 422, "COLUMN=VALUE"),
        ("/recommend?user=a&where=colour=red", None, 400, "Unknown catalogue column 'colour'"),
        ("/recommend?user=a&exclude=all", None, 400, "Unknown value of exclude 'all'"),
        ("/recommend?k=3", {"user": "a"}, 422, "in the JSON body"),
        ("/recommend", [], 422, "must be a JSON object"),
        ("/recommend", {"user": "a", "users": ["b"]}, 400, "either `user` or `users`"),
        ("/recommend", {"user": "a", "filter": {}}, 422, "Unknown parameter 'filter'"),
        ("/recommend", {"users": ["a", None]}, 422, "`users[1]`: Input should be a valid string"),
        ("/recommend", {"users": ["a", "b"], "recent": ["c"]}, 400, "map each user"),
        ("/recommend", {"users": ["a"] * (limits.USERS + 1)}, 422, "at most 10000 items"),
        ("/recommend", {"users": ["a"] * 101, "k": 1000}, 422, "over 100,000 rows"),
        ("/recommend", {"users": ["a"] * 34, "k": 1000, "per_domain": True}, 422, "over 100,000 rows"),
        ("/recommend", {"recent": {"a": ["b"] * (limits.RECENT + 1)}}, 422, "at most 1000 items"),
        ("/recommend", {"user": "a", "deny": [0] * (limits.FILTER_VALUES + 1)}, 422, "at most 100000 items"),
        ("/rank", {"user": "a"}, 422, "`items`: Field required"),
        ("/rank", {"user": "a", "items": [0] * (limits.CANDIDATES + 1)}, 422, "at most 10000 items"),
        ("/similar", None, 422, "`item`: Field required"),
        ("/similar?item=", None, 422, "`item`: Field required"),
        ("/similar?item=gone", None, 400, "'gone'"),
        ("/explain?user=a&item=gone", None, 400, "'gone'"),
        ("/explain?user=a&item=pro-tent&where=a=b", None, 422, "Unknown parameter 'where'"),
        ("/item?item=gone", None, 400, "'gone'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_names_its_cause(shop, url, body, status, cause):
    response = shop.get(url) if body is None else shop.post(url, json=body)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text


@pytest.mark.parametrize("body", [b"", b"{", b"\xff", b'{"user": "\\ud800"}', b"[" * 5000], ids=range(5))
def test_a_body_that_is_not_json_is_refused(shop, body):
    response = shop.post("/recommend", content=body)
    assert response.status_code == 422
    assert "Invalid JSON" in response.json()["detail"]


def test_a_large_batch_holds_up_nothing_else(serve, shop_model, monkeypatch):
    client, answer = serve(shop_model), kinrec.Recommender.answer
    began, released = threading.Event(), threading.Event()

    def slow_when_large(model, people, **options):
        if len(people) > 100:
            began.set()
            released.wait()
        return answer(model, people, **options)

    monkeypatch.setattr(kinrec.Recommender, "answer", slow_when_large)
    with ThreadPoolExecutor(6) as pool:
        large = [pool.submit(client.post, "/recommend", json={"users": [ANN] * 200}) for _ in range(6)]
        try:
            assert began.wait(60)
            assert len(rows(client.get(f"/recommend?user={ANN}", timeout=60))) == 10
            assert len(rows(client.post("/recommend", json={"users": [ANN, BEN]}, timeout=60))) == 20
            assert len(rows(client.get("/similar?item=pro-tent", timeout=60))) == 10
        finally:
            released.set()
    assert [len(rows(done.result())) for done in large] == [2000] * 6


def test_search_finds_ids_and_titles_with_exact_matches_first(serve, camp, shop):
    client = serve(kinrec.fit(camp, "popular"))
    found = client.get("/search?q=A").json()
    assert found["users"] == [{"user": "A", "items": 5}]
    assert [(row["title"], row["users"]) for row in found["items"]] == [("Lamp", 3), ("Pan", 2)]
    assert client.get("/search?q=.*").json() == {"users": [], "items": []}
    assert [row["item"] for row in rows(shop.get("/search?q=tent PRO"))] == ["pro-tent"]
    assert client.get("/item?item=lamp").json()["price"] == 15.5


def test_history_is_newest_first_with_friends(shop, shop_model):
    user = shop_model.data.friends["user"][0]
    past, events = shop.get(f"/history?user={user}&k=5").json(), shop_model.history(user)
    assert [row["item"] for row in past["items"]] == events["item"][:5].to_list()
    assert past["total"] == len(events)
    assert set(past["friends"]) == set(shop_model.data.friends.filter(user=user)["friend"])
    assert shop.get("/history?user=nobody").json() == {"items": [], "total": 0, "friends": []}


def test_openapi_describes_parameters_bodies_and_answers(shop):
    schema = shop.get("/openapi.json").json()
    assert {"/recommend", "/rank", "/similar", "/explain", "/health", "/metrics"} <= schema["paths"].keys()
    parameters = {entry["name"]: entry for entry in schema["paths"]["/recommend"]["get"]["parameters"]}
    assert parameters["k"]["schema"]["maximum"] == limits.K
    body = schema["paths"]["/rank"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert body["required"] == ["items"]
    described = schema["components"]["schemas"]["Ranked"]["properties"]
    assert rows(shop.post("/recommend", json={"user": ANN}))[0].keys() == described.keys()
    assert shop.get("/docs").status_code == shop.get("/redoc").status_code == 404


def test_metrics_count_by_known_paths_only(serve, shop_model):
    client = serve(shop_model)
    for url in (f"/recommend?user={ANN}", "/recommend?recent=gone", "/recommend?k=0", "/a", "/b"):
        client.get(url)
    assert {
        'kinrec_requests_total{path="/recommend",status="200"} 2.0',
        'kinrec_requests_total{path="/recommend",status="422"} 1.0',
        'kinrec_requests_total{path="other",status="404"} 2.0',
        'kinrec_request_seconds_count{path="/recommend"} 3.0',
        'kinrec_lists_total{source="model"} 1.0',
        'kinrec_lists_total{source="popular"} 1.0',
        "kinrec_skipped_items_total 1.0",
    } <= set(client.get("/metrics").text.splitlines())
