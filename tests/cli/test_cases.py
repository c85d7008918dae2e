"""Each file in tests/cases, through the command line. Their bytes matter: do not save them from an editor."""

import io
import json
import math
import shutil
from pathlib import Path

import polars as pl
import pytest

from kinrec.models.registry import MODELS

CASES = Path(__file__).parents[1] / "cases"
CLEAN_LISTS = {
    "Zoë": ["tent", "crème-pot", "lamp"],
    "dev": ["stove", "lamp", "mat"],
    "ana": ["mat"],
    "nobody": ["tent", "stove", "crème-pot"],
}
TITLES = ["<b>Tent</b> & poles", "\x1b[31mStove\x1b[0m", "=1+1", "[bold]Lamp[/red]", 'Mat, 72" long']


@pytest.fixture(autouse=True)
def _cases_at_hand(tmp_path):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def fit(cli):
    """Fit `popular`, and check that `fit` and `inspect` both tell each of `facts`."""

    def run(*arguments, facts=()):
        for command in (["fit", "--model", "popular", "-o", "m.kinrec"], ["inspect"]):
            told = cli(*command, *arguments).output
            assert [fact for fact in facts if fact not in told] == [], told

    return run


@pytest.fixture
def recommend(cli):
    def run(*users, options=()):
        asked = [word for user in users for word in ("--user", user)]
        return pl.read_csv(
            io.StringIO(cli("recommend", "m.kinrec", *asked, *options).stdout), infer_schema=False
        )

    return run


def lists(table):
    return {user: rows["item"].to_list() for (user,), rows in table.group_by("user")}


def records(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


@pytest.mark.parametrize(
    ("file", "notes"),
    [
        ("clean.csv", []),
        ("same-bom-crlf.csv", []),
        ("same-cp1252.csv", ["cp1252, which gives 'crème'"]),
        ("same-utf16.txt", ["month first"]),
        ("same-title-rows.csv", ["Ratings report"]),
        ("same-time-zones.jsonl", []),
        ("same-headerless.tsv", ["by position user (1), item (2), rating (3), time (4)"]),
    ],
)
def test_a_file_saved_another_way_gives_the_same_result(fit, recommend, file, notes):
    facts = ["15 events, 6 users, 5 items", "from 3.5 to 5", "2024-03-04 09:00:00 to 2024-03-18 09:14:00"]
    fit(file, facts=facts + notes)
    table = recommend(*CLEAN_LISTS, options=["-k", 3])
    assert lists(table) == CLEAN_LISTS
    assert set(table.filter(user="nobody")["source"]) == {"popular"}


@pytest.mark.parametrize(
    ("file", "causes"),
    [
        ("header-only.csv", ["a header but no rows"]),
        ("empty.csv", ["is empty"]),
        ("ragged-long.csv", ["line 7 has 5 fields, the header 4"]),
        ("ragged-short.csv", ["line 5 has 2 fields, the header 4"]),
        ("ambiguous-dates.csv", ["'time'", "03/04/2024", "day first or month first", "--date-order"]),
        ("two-user-columns.csv", ["'user_id'", "'customer_id'", "--user-col"]),
        ("two-domains.csv", ["item '1'", "--item-ids"]),
    ],
)
def test_refusals(cli, file, causes):
    result = cli("fit", file, "--model", "popular", "-o", "m.kinrec", status=2)
    [message] = result.stderr.splitlines()
    assert [part for part in [file, *causes] if part not in message] == []
    assert not Path("m.kinrec").exists()


def test_odd_ids(fit, recommend, cli):
    fit("odd-ids.csv", facts=["17 rows", "2 rows with an empty id", "6 users, 5 items"])
    expected = {
        "7": ["007", "1e3", "9007199254740993"],
        "007": ["7", "9007199254740993", "9007199254740992"],
        "NA": ["9007199254740992"],
    }
    assert lists(recommend(*expected, options=["-k", 3])) == expected
    cli("recommend", "m.kinrec", "--user", "7", "--user", "007", "--user", "NA", "-k", 3, "-o", "out.jsonl")
    pairs = [(user, item) for user, items in expected.items() for item in items]
    assert [(row["user"], row["item"]) for row in records("out.jsonl")] == pairs


def test_an_apostrophe_is_not_a_quote(fit, recommend):
    fit("apostrophes.csv", facts=["6 events, 3 users, 3 items"])
    assert lists(recommend("cai")) == {"cai": ["Campin'", "'Ember'"]}


def test_popular_with_a_user_who_has_seen_everything(fit, recommend):
    fit("seen-everything.csv")
    assert lists(recommend(options=["--all", "-k", 5])) == {"ben": ["lamp"], "cai": ["stove", "lamp"]}


@pytest.mark.parametrize("model", [name for name in MODELS if name != "popular"])
def test_every_model_with_a_user_who_has_seen_everything(cli, recommend, model):
    cli("fit", "seen-everything.csv", "--model", model, "-o", "m.kinrec")
    pairs = recommend(options=["--all", "-k", 5]).select("user", "item").rows()
    assert sorted(pairs) == [("ben", "lamp"), ("cai", "lamp"), ("cai", "stove")]


def test_one_user(cli, recommend):
    cli("fit", "one-user.csv", "-o", "m.kinrec")
    table = recommend("ana", "nobody", options=["-k", 5])
    assert sorted(table.select("user", "item", "source").rows()) == [
        ("nobody", item, "popular") for item in ("lamp", "stove", "tent")
    ]
    assert all(math.isfinite(float(score)) for score in table["score"])


def test_duplicates(fit, recommend):
    fit("duplicates.csv", facts=["10 rows", "4 duplicate rows", "3 users, 3 items"])
    assert lists(recommend("cai", "nobody")) == {
        "cai": ["stove", "lamp"],
        "nobody": ["tent", "stove", "lamp"],
    }


def test_zero_ratings(fit, recommend):
    fit("zero-ratings.csv", facts=["14 rows", "3 rows rated at or below zero", "5 users, 4 items"])
    assert lists(recommend("eli", "cai")) == {"eli": ["stove", "mat", "lamp"], "cai": ["mat"]}


def test_close_times(cli):
    result = cli("evaluate", "close-times.csv", "--split", "last", "--model", "popular", "-k", 1, "--json")
    report = json.loads(result.stdout)
    assert report["results"][0]["metrics"]["recall@1"] == 1.0
    assert report["protocol"]["users_scored"] == 9


@pytest.mark.parametrize(
    ("order", "first", "last"),
    [("day-first", "2024-03-04", "2024-12-01"), ("month-first", "2024-01-12", "2024-06-05")],
)
def test_an_option_settles_ambiguous_dates(fit, order, first, last):
    fit("ambiguous-dates.csv", "--date-order", order, facts=[f"from {first} 00:00:00 to {last} 00:00:00"])


def test_an_option_settles_two_user_columns(fit):
    fit("two-user-columns.csv", "--user-col", "customer_id", facts=["3 events, 2 users, 2 items"])


def test_ids_per_domain(fit, recommend, cli):
    fit(
        "two-domains.csv",
        "--item-ids",
        "per-domain",
        facts=["12 events, 4 users, 6 items", "books (3), films (3)"],
    )
    assert lists(recommend("cai", options=["--domain", "films"])) == {"cai": ["9", "1", "8"]}
    assert lists(recommend("dev", options=["--domain", "books"])) == {"dev": ["1", "2", "3"]}
    message = cli("similar", "m.kinrec", "--item", "1", status=2).stderr
    assert "books and films" in message
    assert "books:1" in message


def test_friends(fit, recommend):
    facts = ["6 rows", "2 links between known users", "1 repeated row", "1 self-link"]
    fit(
        "clean.csv", "--friends", "friends.csv", facts=[*facts, "2 friends matching no user ('ghost', 'BEN')"]
    )
    assert lists(recommend(*CLEAN_LISTS, options=["-k", 3])) == CLEAN_LISTS


def test_dgrec_with_few_friends(cli, recommend):
    cli("fit", "clean.csv", "--friends", "friends.csv", "--model", "dgrec", "-o", "m.kinrec")
    scores = recommend(*CLEAN_LISTS, options=["-k", 3])["score"].cast(pl.Float64)
    assert len(scores) == 10
    assert scores.is_finite().all()


def test_titles_in_files(fit, cli):
    fit("clean.csv", "--catalog", "titles.csv")
    for output in ("out.jsonl", "out.csv"):
        cli("recommend", "m.kinrec", "--user", "nobody", "-k", 5, "-o", output)
    items = ["tent", "stove", "crème-pot", "lamp", "mat"]
    assert [(row["item"], row["title"]) for row in records("out.jsonl")] == list(
        zip(items, TITLES, strict=True)
    )
    assert pl.read_csv("out.csv")["title"].to_list() == [title.replace("=", "'=") for title in TITLES]


def test_titles_on_a_terminal(fit, cli, monkeypatch):
    fit("clean.csv", "--catalog", "titles.csv")
    monkeypatch.setattr("kinrec.data.output._on_terminal", lambda: True)
    monkeypatch.setenv("COLUMNS", "120")
    shown = cli("recommend", "m.kinrec", "--user", "nobody", "-k", 5).stdout
    assert "\x1b[31m" not in shown
    assert all(title.replace("\x1b", "\\x1b") in shown for title in TITLES)


def test_shop_export(fit, recommend):
    columns = "user = 'Customer Email', item = 'SKU', time = 'Created at'"
    counts = ["11 rows", "1 row with an empty id", "10 events, 4 users, 4 items"]
    fit("shop-export.csv", facts=[columns, *counts, "2024-03-04 14:15:00 to 2024-03-19 01:45:00"])
    expected = {"dev@example.com": ["00450", "LMP-7", "PEG-1"], "cai@example.com": ["LMP-7", "PEG-1"]}
    assert lists(recommend(*expected)) == expected
