import json
from pathlib import Path

import polars as pl
import pytest

FILES = "books=books.csv", "films=films.csv", "--item-ids", "per-domain"


@pytest.fixture(autouse=True)
def files(cli):
    Path("books.csv").write_text("user,item\na,1\nb,1\nb,2\n")
    Path("films.csv").write_text("user,item\nb,1\nb,2\nc,2\n")


def test_fits_one_file_for_each_domain(cli):
    cli("fit", *FILES, "--model", "herograph:steps=0", "-o", "m.kinrec")
    lists = pl.read_csv(cli("recommend", "m.kinrec", "--user", "a", "--per-domain").stdout.encode())
    assert sorted(lists["domain", "item"].rows()) == [("books", 2), ("films", 1), ("films", 2)]
    assert "DOMAIN:ID" in cli("similar", "m.kinrec", "--item", 1, status=2).stderr


def test_evaluates_on_one_file_for_each_domain(cli):
    Path("later.csv").write_text("user,item\na,2\n")
    tests = "--test", "books=later.csv", "--test", "films=later.csv"
    results = json.loads(cli("evaluate", *FILES, *tests, "--model", "popular", "-k", 1, "--json").stdout)
    assert {r["domain"]: r["metrics"]["recall@1"] for r in results["results"]} == {"books": 1, "films": 1}


def test_every_file_names_its_domain_or_none_does(cli):
    assert "Write DOMAIN=films.csv" in cli("inspect", "books=books.csv", "films.csv", status=2).stderr


def test_a_path_that_exists_is_a_path(cli):
    Path("films.csv").rename("day=1.csv")
    assert "3 events" in cli("inspect", "day=1.csv").stdout


def test_a_domains_file_is_not_overwritten(cli):
    assert "destroy an input" in cli("fit", *FILES, "-o", "films.csv", status=2).stderr
