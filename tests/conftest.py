from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import kinrec
from kinrec.cli.app import app


@pytest.fixture(scope="session")
def checkerboard():
    """Events with one right answer: user n has 7 of the 10 items of club n % 4, and should get the rest."""
    random, start = np.random.default_rng(0), datetime(2024, 1, 1, tzinfo=UTC)
    rows = [
        (
            f"u{user}",
            f"{'abcd'[user % 4]}{item}",
            start + timedelta(days=place // 4, minutes=user + 2 * place),
        )
        for user in range(120)
        for place, item in enumerate(random.permutation(10)[:7].tolist())
    ]
    return pl.DataFrame(rows, schema=["user", "item", "time"], orient="row")


@pytest.fixture(scope="session")
def camp():
    """A tiny shop whose items rank tent, stove, lamp, pan, mug by popularity."""
    owners = {"tent": "ABCDE", "stove": "ABCD", "lamp": "ABC", "pan": "AB", "mug": "A"}
    rows = [
        (
            user,
            item,
            "kitchen" if item in ("stove", "pan", "mug") else "camp",
            "buy" if item == "tent" else "view",
        )
        for item, users in owners.items()
        for user in users
    ]
    catalog = pl.DataFrame(
        {
            "item": list(owners),
            "title": [item.title() for item in owners],
            "brand": ["Acme", "Bolt", "Acme", "Bolt", None],
            "price": [99.0, 40.0, 15.5, 20.0, 5.0],
        }
    )
    return kinrec.read(
        pl.DataFrame(rows, schema=["user", "item", "domain", "event"], orient="row"), catalog=catalog
    )


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a kinrec command in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
