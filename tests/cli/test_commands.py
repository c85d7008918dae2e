import json
import os
from pathlib import Path

import polars as pl
import pytest


def column(result, name):
    return pl.read_csv(result.stdout.encode(), infer_schema=False)[name].to_list()


@pytest.fixture
def shop(cli, camp):
    Path("events.csv").write_text("user,item\nA,tent\nB,tent\nC,tent\nA,stove\nB,stove\nA,lamp\n")
    camp.catalog.write_csv("catalog.csv")
    return cli("fit", "events.csv", "--catalog", "catalog.csv", "--model", "popular", "-o", "m.kinrec")


def test_fit_keeps_standard_output_empty_and_draws_no_bar_in_a_pipe(shop, cli):
    result = cli("fit", "events.csv", "-o", "m.kinrec", "--model", "sgcf:steps=3")
    assert result.stdout == ""
    assert "6 events" in result.stderr
    assert "Training" not in result.stderr


def test_a_model_answers_without_its_data(shop, cli):
    Path("events.csv").unlink()
    assert column(cli("recommend", "m.kinrec", "--all"), "title") == ["Lamp", "Stove", "Lamp"]
    assert column(cli("similar", "m.kinrec", "--item", "lamp"), "item") == ["stove", "tent"]
    assert "Model: popular" in cli("inspect", "m.kinrec").stdout


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--user C --where brand=Acme", ["lamp"]),
        ("--user C --where brand=Acme --where brand=Bolt -k 2 --exclude none", ["tent", "stove"]),
        ("--user C --deny stove", ["lamp"]),
        ("--user C --allow-file items.txt", ["lamp"]),
        ("--recent tent -k 1", ["stove"]),
        ("--users-file users.txt -k 1", ["stove", "lamp"]),
    ],
)
def test_recommend_options(shop, cli, options, expected):
    Path("users.txt").write_text("C\nB\n")
    Path("items.txt").write_text("lamp\n")
    assert column(cli("recommend", "m.kinrec", *options.split()), "item") == expected


def test_evaluate_prints_json_with_the_spec_as_typed(shop, cli):
    Path("test.csv").write_text("user,item\nC,stove\n")
    options = "--test test.csv --model popular --model sgcf:steps=2 -k 1 --json"
    report = json.loads(cli("evaluate", "events.csv", *options.split()).stdout)
    assert report["protocol"]["users_scored"] == 1
    assert [(result["model"], result["domain"]) for result in report["results"]] == [
        ("popular", None),
        ("sgcf:steps=2", None),
    ]
    assert report["results"][0]["metrics"]["recall@1"] == 1


def test_evaluate_prints_its_protocol(shop, cli):
    result = cli("evaluate", "events.csv", "--model", "popular", "--split", "last")
    assert "each user's last event" in result.stderr
    assert "users scored: 2" in result.stderr
    assert column(result, "model") == ["popular"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit missing.csv -o nowhere/m.kinrec", "folder nowhere does not exist"),
        ("fit events.csv -o events.csv", "would destroy an input"),
        ("fit events.csv -o n.kinrec --weights buy", "view=1,buy=10"),
        ("fit events.csv -o n.kinrec --device tpu", "Unknown device"),
        ("recommend events.csv --all", "not a kinrec model"),
        ("recommend m.kinrec --all --deny-file catalog.csv -o catalog.csv", "would destroy an input"),
        (f"inspect {'x' * 300}", "too long"),
        ("recommend m.kinrec", "Say for whom"),
        ("recommend m.kinrec --all -o out.doc", ".parquet"),
        ("similar m.kinrec", "--item or --all"),
    ],
)
def test_a_mistake_gives_one_message_and_status_two(shop, cli, command, message):
    result = cli(*command.split(), status=2)
    assert message in result.stderr.splitlines()[-1]
    assert result.stdout == ""


def test_the_demo_beats_popularity_and_its_closing_hint_works(cli):
    lines = cli("demo").stdout.splitlines()
    assert "made up" in lines[0]
    ndcg = dict(pl.read_csv("kinrec-demo/shop-report.csv").group_by("model").agg(pl.mean("ndcg@10")).rows())
    assert ndcg["sgcf"] > 1.5 * ndcg["popular"]
    assert column(cli(*lines[-1].split()[1:]), "domain")[0] == "kitchen"


@pytest.mark.parametrize(
    ("given", "spins"), [({}, "1000"), ({"GOMP_SPINCOUNT": "5"}, "5"), ({"OMP_WAIT_POLICY": "ACTIVE"}, None)]
)
def test_idle_threads_spin_briefly_unless_the_user_chose(cli, monkeypatch, given, spins):
    others = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    monkeypatch.setattr(os, "environ", others | given)
    cli("datasets")
    assert os.environ.get("GOMP_SPINCOUNT") == spins
