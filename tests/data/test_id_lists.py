"""The files behind --users-file, --items-file, --allow-file and --deny-file."""

import pickle

import pytest
import xlsxwriter

import kinrec
from kinrec.data.read import read_ids


@pytest.mark.parametrize(
    "content",
    [
        "",
        "\ufeff",
        "\r\n" * 9,
        "\ufeffuser_id\r\n",
        "user,name\n",
        "sep=,\nuser\n",
        "[]",
        "".encode("utf-16"),
    ],
)
def test_a_list_may_be_empty(file, content, notes):
    assert read_ids(file(content)) == []
    assert "lists no users" in notes.text


def test_an_empty_list_of_users_names_nobody(file):
    model, nobody = kinrec.fit({"user": [7, 8], "item": [1, 2]}, "popular"), read_ids(file("user\n"))
    assert model.recommend(nobody).is_empty()
    assert model.forget(nobody).data.events.equals(model.data.events)


@pytest.mark.parametrize(
    "top",
    [
        "sep=,\nuser",
        "# Leavers, March\n#\nuser",
        "Leavers report\n\nuser",
        "Leavers report\nAs of: May\nUser ID",
    ],
)
def test_lines_above_a_plain_header_are_skipped(file, top, notes):
    assert read_ids(file(f"{top}\nana\nuser\n")) == ["ana", "user"]
    assert "above the table" in notes.text


@pytest.mark.parametrize(
    ("role", "ids"),
    [
        ("user", ["ana", "user", "ben"]),
        ("user", ["7", "user_id", "8"]),
        ("user", ["Ana Smith", "user", "ben"]),
        ("user", ["Ana Smith", "user"]),
        ("user", ["#1001", "user", "#1002"]),
        ("user", ["reader", "ana"]),
        ("item", ["book", "pen"]),
        ("item", ["red pen", "book", "7"]),
    ],
)
def test_no_id_is_taken_for_a_title_or_header(file, tmp_path, role, ids, notes):
    with xlsxwriter.Workbook(tmp_path / "ids.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ids)
    assert read_ids(file("\n".join(ids)), role) == read_ids(tmp_path / "ids.xlsx", role) == ids
    assert "as an id" in notes.text


@pytest.mark.parametrize(
    ("item_ids", "items", "content"),
    [
        ("per-domain", [1, 2, 1], "1,films\n2,\n"),
        ("per-domain", [1, 2, 1], "films:1,films\n2,books\n"),
        ("shared", [3, 2, 1], "1,films\n2,\n"),
    ],
)
def test_a_list_of_items_may_give_their_domains(file, item_ids, items, content):
    events = {"user": "a", "item": items, "domain": ["books", "books", "films"]}
    model = kinrec.fit(events, "popular", item_ids=item_ids)
    listed = pickle.loads(pickle.dumps(read_ids(file(f"item,domain\n{content}"), "item")))  # as Ray sends it
    for found in (model.recommend("new", allow=listed), model.rank("a", listed)):
        assert sorted(found.select("item", "domain").rows()) == [(1, "films"), (2, "books")]
    assert model.recommend("new", deny=listed, domain="books")["item"].to_list() == items[:1]
