from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import polars as pl
import pytest

import kinrec
from kinrec.data.shop import make_shop

MARKUP = r'<script>alert("$\frac{$ 日本 {{ 1 }}")</script>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.text += text


@pytest.fixture(scope="module")
def data():
    shop = make_shop(60)
    events = shop.events.with_columns(pl.col("domain") + MARKUP)
    return kinrec.read(events, catalog=shop.catalog.with_columns(title=MARKUP + pl.col("title")))


def test_the_page_is_whole_and_users_text_stays_text(data, tmp_path):
    lists = kinrec.fit(kinrec.split(data).train, "markov").recommend_all()
    report = kinrec.evaluate(data, "bpr:steps=4", lists={MARKUP: lists}, without="times", device="cpu")
    before = dict(dict.items(matplotlib.rcParams))
    report.save_html(tmp_path / "report.html")
    assert dict(dict.items(matplotlib.rcParams)) == before
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert "script" not in page.tags
    assert page.tags.count("svg") == 7  # two against k, one against time, two of slices, two trainings
    ids = [value for name, value in page.attributes if name == "id"]
    links = {value for name, value in page.attributes if name.endswith(("href", "src"))}
    assert len(ids) == len(set(ids))
    assert links - {f"#{name}" for name in ids} == {"data:,"}
    title, _ = report.exhibits.samples["popular"][0][0]
    for text in report.verdict[0], title, f"kitchen{MARKUP}", f"{report.comparison['ndcg@10'][0]:.4f}":
        assert text in page.text
    assert "shopper-" not in page.text


def test_a_control_character_cannot_turn_the_verdict_around(checkerboard, tmp_path):
    lists = kinrec.fit(kinrec.split(checkerboard).train, "markov").recommend_all()
    kinrec.evaluate(checkerboard, [], lists={"a\u202eb": lists}).save_html(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert "\u202e" not in text
    assert r"a\u202eb" in text


def test_curves_and_samples_agree_with_the_figures_and_the_lists(checkerboard):
    report = kinrec.evaluate(checkerboard, "markov", split="last", k=5)
    train, test = kinrec.split(checkerboard, "last")
    assert report.exhibits.curves["markov"].row(-1) == pytest.approx(
        (5, *report.table["recall@5", "ndcg@5"].row(0))
    )
    users = {tuple(items): user for user, items in train.group_by("user").agg("item").rows()}
    for case, sample in zip(report.exhibits.cases, report.exhibits.samples["markov"], strict=True):
        user = users[tuple(case.history)]
        assert case.wanted == test.filter(user=user)["item"].to_list()
        assert sample == [
            (i, i in case.wanted) for i in kinrec.fit(train, "markov").recommend(user, k=5)["item"]
        ]


@pytest.mark.parametrize("task", ["top-n", "next-item"])
def test_one_user_who_finds_nothing_still_makes_a_page(task, tmp_path):
    train, test = {"user": "a", "item": [1, 2]}, {"user": "a", "item": [1, 3]}
    kinrec.evaluate(train, "markov", test=test, task=task, k=1).save_html(tmp_path / "report.html")
    assert "cannot tell the models apart" in (tmp_path / "report.html").read_text("utf-8")


def test_a_notebook_shows_data_models_and_reports_as_text(data):
    for shown in data, kinrec.fit(data, "markov"), kinrec.evaluate(data, "markov", lists={}):
        page = Page(shown._repr_html_())
        assert "table" in page.tags
        assert "script" not in page.tags
    assert MARKUP in Page(data._repr_html_()).text


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("nowhere/r.html", "does not exist"),
        ("events.html", "destroy an input"),
        ("r.csv", "end its name in .html"),
    ],
)
def test_the_path_is_checked_before_any_work(cli, path, message):
    Path("events.html").write_text("user,item\n")
    [line] = cli("evaluate", "events.html", "--report", path, status=2).stderr.splitlines()
    assert message in line


def test_the_page_says_what_auto_chose(data, tmp_path):
    spec = "auto:minutes=1e-9"
    kinrec.evaluate(data, spec).save_html(tmp_path / "report.html")
    chosen = "\n".join(kinrec.fit(kinrec.split(data).train, spec).scorer.describe())
    assert chosen in Page((tmp_path / "report.html").read_text("utf-8")).text
