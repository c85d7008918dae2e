import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import kinrec

CHROMIUM = shutil.which("chromium")
CASES = Path(__file__).parents[1] / "cases"
ANN = "shopper-0001"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=quiet) as it,
    ):
        yield it


@pytest.fixture
def visit(browser):
    """Open a server's explorer. It must raise no error, break no policy and ask no other server."""
    faults = []
    with browser.new_page(reduced_motion="reduce") as page:
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "status of 4" in line.text or faults.append(line.text))

        def open_page(client, fragment=""):
            home = str(client.base_url)
            page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
            assert "default-src 'none'" in page.goto(f"{home}/#{fragment}").headers["content-security-policy"]
            return page

        yield open_page
    assert faults == []


def shows(page, where, titles):
    expect(page.locator(f"{where} .title bdi")).to_have_text(list(titles))


def search(page, text):
    page.get_by_role("combobox").fill(text)
    page.keyboard.press("Enter")


def test_a_user_is_found_and_a_visit_changes_their_list(visit, shop, shop_model):
    page = visit(shop)
    shows(page, "#recommended", shop_model.recommend(recent=[])["title"])
    search(page, "0001")
    first = shop_model.recommend(ANN)
    shows(page, "#person", shop_model.history(ANN)["title"])
    shows(page, "#recommended", first["title"])

    page.locator("#recommended .item").nth(4).click()
    recent = [first["item"][4]]
    second = shop_model.recommend(ANN, recent=recent)
    shows(page, "#recommended", second["title"])
    expect(page.locator("#recent bdi")).to_have_text([first["title"][4]])
    expect(page.locator(".move.new")).to_have_count(len(set(second["item"]) - set(first["item"])))
    reasons = shop_model.explain(ANN, second["item"][0], recent=recent, k=4)
    expect(page.locator("#detail .reason")).to_have_count(len(reasons))
    expect(page.locator(".why").first).to_contain_text(reasons.filter(kind="item")["title"][0])

    page.get_by_role("button", name="studio", exact=True).click()
    shows(page, "#recommended", shop_model.recommend(ANN, recent=recent, domain="studio")["title"])
    page.go_back()
    shows(page, "#recommended", second["title"])
    page.get_by_role("button", name="Clear").click()
    shows(page, "#recommended", first["title"])


def test_an_item_is_found_by_its_title_and_starts_a_visit(visit, shop, shop_model):
    page = visit(shop)
    page.set_viewport_size({"width": 360, "height": 700})
    search(page, "Pro Tent")
    shows(page, "#detail", shop_model.similar("pro-tent", 5)["title"])
    page.get_by_role("button", name="Add to visit").click()
    shows(page, "#recommended", shop_model.recommend(recent=["pro-tent"])["title"])
    assert page.locator("body").bounding_box()["width"] == page.evaluate(
        "document.documentElement.scrollWidth"
    )


def test_titles_show_as_text(visit, serve):
    model = kinrec.fit(kinrec.read(CASES / "clean.csv", catalog=CASES / "titles.csv"), "popular")
    page = visit(serve(model), "user=<b>nobody</b>&recent=<b>gone</b>")
    expect(page.locator("#recommended .title").first).to_have_text("<b>Tent</b> & poles")
    expect(page.locator("#problem")).to_contain_text("<b>gone</b>")
    page.get_by_role("combobox").fill("<b>")
    expect(page.get_by_role("option")).to_contain_text("<b>Tent</b> & poles")
    assert page.locator("b").count() == 0


def test_long_integer_ids_and_ids_per_domain_keep_their_meaning(visit, serve):
    long = 2**53 + 1
    events = pl.DataFrame({"user": [0, 0, long], "item": [long] * 3, "domain": ["toys", "books", "toys"]})
    page = visit(serve(kinrec.fit(kinrec.read(events, item_ids="per-domain"), "popular")))
    page.locator("#person .chip", has_text=str(long)).click()
    expect(page.locator("#person .title")).to_have_text([f"{long}toys"])
    expect(page.locator("#recommended .title")).to_have_text([f"{long}books"])
    page.locator("#recommended .item").click()
    expect(page.locator("#recommended")).to_contain_text("No item is left")


def test_the_page_asks_for_the_token_and_keeps_it_out_of_addresses(visit, serve, shop_model):
    page, urls = visit(serve(shop_model, "made-up-token"), f"user={ANN}"), []
    page.on("request", lambda request: urls.append(request.url))
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The server refused that token.")
    page.get_by_label("Token").fill("made-up-token")
    page.keyboard.press("Enter")
    shows(page, "#recommended", shop_model.recommend(ANN)["title"])
    assert not any("made-up" in url for url in [page.url, *urls])
