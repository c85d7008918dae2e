"""The commands that put a saved model to work."""

from pathlib import Path

import polars as pl
import pytest

import kinrec


@pytest.fixture(autouse=True)
def files(cli, camp):
    kinrec.fit(camp, "popular").save("m.kinrec")
    Path("today.csv").write_text("user,item,event\nA,tent,buy\nZ,yurt,buy\n")


def test_update_writes_over_its_model(cli):
    assert (
        "Added 1 event, 1 user and 1 item; 1 event already held"
        in cli("update", "m.kinrec", "today.csv", "-o", "m.kinrec").stderr
    )
    Path("stock.csv").write_text("item,available\ntent,no\n")
    cli("update", "m.kinrec", "--catalog", "stock.csv", "-o", "m.kinrec")
    assert set(kinrec.load("m.kinrec").recommend("nobody")["item"]) == {"stove", "lamp", "pan", "mug", "yurt"}


def test_a_failed_update_loses_nothing(cli):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    cli("update", "m.kinrec", "missing.csv", "-o", "m.kinrec", status=2)
    cli("update", "m.kinrec", "-o", "m.kinrec", status=2)
    cli("update", "m.kinrec", "today.csv", "-o", "today.csv", status=2)
    cli("forget", "m.kinrec", "-o", "m.kinrec", status=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", [["update", "m.kinrec", "today.csv"], ["forget", "m.kinrec", "--user=B"]])
def test_a_change_made_meanwhile_is_not_undone(cli, monkeypatch, command):
    def load_and_be_overtaken(path, load=kinrec.load):
        model = load(path)
        model.forget("A").save(path)
        return model

    with monkeypatch.context() as patch:
        patch.setattr(kinrec, "load", load_and_be_overtaken)
        assert "meanwhile" in cli(*command, "-o", "m.kinrec", status=2).stderr
    assert kinrec.load("m.kinrec").data.users.labels.to_list() == list("BCDE")


def test_forget_takes_users_from_options_and_a_file(cli):
    Path("gone.txt").write_text("B\nC\n")
    cli("forget", "m.kinrec", "--user", "A", "--users-file", "gone.txt", "-o", "m.kinrec")
    assert kinrec.load("m.kinrec").data.users.labels.to_list() == ["D", "E"]


def test_rank_orders_candidates(cli):
    printed = cli(
        "rank", "m.kinrec", "--user", "A", "--item", "yurt", "--item", "mug", "--item", "tent"
    ).stdout
    assert pl.read_csv(printed.encode())["item", "score"].rows() == [("tent", 5), ("mug", 1), ("yurt", None)]


def test_export_names_the_metric_or_a_model_with_vectors(cli, camp):
    assert "--model sgcf" in cli("export", "m.kinrec", "-o", "out", status=2).stderr
    kinrec.fit(camp, "sgcf:steps=1,dim=4").save("m.kinrec")
    assert "inner product" in cli("export", "m.kinrec", "-o", "out").stderr
    assert '"metric": "inner_product"' in Path("out/vectors.json").read_text()
    assert pl.read_parquet("out/items.parquet")["vector"].to_numpy().shape == (5, 4)
    assert "Cannot make the folder" in cli("export", "m.kinrec", "-o", "today.csv", status=2).stderr
