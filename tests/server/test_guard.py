import pytest

from kinrec.server import limits
from kinrec.server.guard import is_loopback

TOKEN = "made-up-token"


@pytest.fixture(scope="module")
def locked(serve, shop_model):
    return serve(shop_model, TOKEN)


def test_every_endpoint_but_health_needs_the_token(locked):
    schema = locked.get("/openapi.json").json()
    assert schema["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    for path, methods in schema["paths"].items():
        for method in methods:
            assert locked.request(method, path).status_code == (200 if path == "/health" else 401)
    assert locked.get("/health").json() == {"status": "ok"}
    assert locked.get("/").status_code == locked.get("/explorer/main.js").status_code == 200


@pytest.mark.parametrize("header", ["Bearer", "Bearer made-up", f"Basic {TOKEN}", TOKEN, b"Bearer \xe9"])
def test_a_wrong_token_is_refused(locked, header):
    response = locked.get(f"/recommend?user=a&token={TOKEN}", headers={"Authorization": header})
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_the_token_admits_under_any_host_name(locked):
    headers = {"Authorization": f"bearer {TOKEN}", "Host": "shop.example"}
    assert len(locked.get("/recommend?user=a", headers=headers).json()["items"]) == 10
    assert locked.get("/health", headers=headers).json()["model"]["users"] == 80


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "shop.example"}, 403),
        ({"Host": "localhost.shop.example:8000"}, 403),
        ({"Host": "127.0.0.1.shop.example"}, 403),
        ({"Origin": "https://shop.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_token_pages_of_other_origins_are_refused(shop, headers, status):
    for path in ("/history?user=shopper-0001", "/health"):
        assert shop.get(path, headers=headers).status_code == status


def test_only_loopback_counts_as_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.8.0.1", "::1", "localhost"]))
    assert not any(map(is_loopback, ["0.0.0.0", "::", "", "0", "192.0.2.1", "shop.example"]))


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_may_reach_the_limit_and_no_more(shop, chunked):
    def post(size):
        body = b'{"user": "a"}'.ljust(size)
        return shop.post("/recommend", content=iter([body[:1000], body[1000:]]) if chunked else body)

    assert post(limits.BODY_BYTES).status_code == 200
    refused = post(limits.BODY_BYTES + 1)
    assert refused.status_code == 413
    assert "over 2,000,000 bytes" in refused.json()["detail"]
