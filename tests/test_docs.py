"""Runs the examples of the README and of every page in docs/, in order, on a small made-up shop.

Every Python block runs, and every line of any other block that starts with `kinrec`. Other programs (make,
pip, curl, the benchmarks) do not. What matches `CANNOT_RUN` is only checked for its syntax or its options.
"""

import re
import shlex
import shutil
import sys
from itertools import islice
from pathlib import Path

import polars as pl
import pytest

import kinrec
from docs import make_settings
from kinrec.data.shop import make_shop
from kinrec.learn import loop

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Ray, a server, a download, and the demo, which `make wheel` runs.
CANNOT_RUN = re.compile(r"--ray|kinrec\.cluster|^kinrec (serve|datasets \w|demo)")


def blocks(page):
    """Return the language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def examples(page):
    for language, text in blocks(page):
        if language == "python":
            yield "python", text
        else:
            for line in re.findall(r"^(?:\$ )?(kinrec .*)", text.replace("\\\n", ""), re.MULTILINE):
                yield "shell", line


def run_line(cli, line):
    line = re.sub(r"\$\((kinrec .*?)\)", lambda inner: run_line(cli, inner[1]).strip(), line)
    _, command, *words = shlex.split(re.sub(r" [|>] .*", "", line), comments=True)
    if CANNOT_RUN.search(line):
        words.insert(0, "--help")  # an unknown option is still refused
    return cli(command, *words).stdout


def their_system(train):
    return kinrec.fit(train, "popular").recommend_all().select("user", "rank", "item")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A folder with the files, people and items that the pages take for granted."""
    made = make_shop(60)
    people, items = ["alice", "bob", "carol"], ["travel-tent", "tent", "stove", "lantern"]
    names = {f"shopper-000{number}": name for number, name in enumerate(people, 1)}
    # Items that were sold take the pages' names, and one that had such a name steps aside.
    names |= {item: f"other-{item}" for item in items}
    names |= dict(zip(made.events["item"].unique(maintain_order=True), items, strict=False))
    orders, follows, products = (table.with_columns(pl.col(pl.String).replace(names)) for table in made)
    train, test = kinrec.split(orders)
    kinds = pl.Series("event", ["view", "cart", "buy", "buy", "return"] * len(orders)).head(len(orders))
    tables = {
        "orders": orders,
        "follows": follows,
        "products": products,
        "events": orders.drop("session"),
        "log": orders.with_columns(kinds),
        "books": orders.filter(domain="studio").drop("domain"),
        "films": orders.filter(domain="kitchen").drop("domain"),
        "today": orders.tail(5).with_columns(pl.col("time").dt.offset_by("1d")),
        "stock": pl.DataFrame({"item": ["tent"], "available": [False]}),
        "train": train,
        "test": test,
        "lists": their_system(train),
    }
    folder = tmp_path_factory.mktemp("shop")
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    kinrec.fit(orders, "itemgraph", catalog=products).save(folder / "shop.kinrec")
    return folder


@pytest.fixture
def hurried(monkeypatch):
    """Stop training and tuning early: an example has to run, not to learn."""
    tune = kinrec.tune
    monkeypatch.setattr(loop, "track", lambda steps, *_: islice(steps, 10))
    monkeypatch.setattr(kinrec, "tune", lambda *given, **options: tune(*given, **options | {"trials": 2}))


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, shop, cli, hurried, monkeypatch):
    shutil.copytree(shop, ".", dirs_exist_ok=True)
    # Ray reaches for the network as it starts, so an example that the rule misses must fail before that.
    monkeypatch.setitem(sys.modules, "ray", None)
    # A page that does not start from the import goes on from the guide's first lines.
    names = {"their_system": their_system}
    if "\nimport kinrec\n" not in page.read_text("utf-8"):
        data = kinrec.read("orders.csv", friends="follows.csv", catalog="products.csv")
        names |= {"kinrec": kinrec, "data": data}
    for language, text in examples(page):
        print(text)  # on a failure, the last one printed is at fault
        if language == "shell":
            run_line(cli, text)
        elif CANNOT_RUN.search(text):
            compile(text, page.name, "exec")
        else:
            exec(text, names)


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_examples_of_both_kinds_are_found(page):
    run = {language for language, text in examples(ROOT / page) if not CANNOT_RUN.search(text)}
    assert run == {"python", "shell"}


def test_inspect_prints_what_the_data_page_shows(cli):
    shutil.copy(ROOT / "tests/cases/shop-export.csv", "orders.csv")
    [shown] = [text for _, text in blocks(ROOT / "docs/data.md") if text.startswith("$ kinrec inspect")]
    assert "$ kinrec inspect orders.csv\n" + cli("inspect", "orders.csv").output == shown


def test_the_settings_page_is_current():
    assert make_settings.PAGE.read_text(encoding="utf-8") == make_settings.page()
