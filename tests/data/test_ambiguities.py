"""Files that could be taken two ways get the right one, or a refusal."""

import polars as pl
import pytest

import kinrec
from kinrec.data.read import read_ids, read_like

PAIRS = [("ana", "tent"), ("ben", "mat")]


@pytest.mark.parametrize(
    "text",
    [
        "user,item,qty,currency\nana,tent,1,EUR\nben,mat,8,EUR\nTotal,2,9,EUR\n",
        "user,item,qty\nana,tent,1\nben,mat,8\nTotal,2,9\nExported by admin,,\n",
        "user,item,qty\nana,tent,1\nTotal,1,1\nben,mat,8\nTotal,1,8\n",
        "user,item,qty\nana,tent,1\nben,mat,8\nTotals (2 rows),2,9\n",
        "2024-03-20,Orders export\nuser,item\nana,tent\nben,mat\n",
        'user\titem\ttitle\nana\ttent\t"Heroes\nben\tmat\tBlue Monday 12"\n',
    ],
)
def test_only_the_events_are_events(file, rows, text):
    assert rows(file(text), "user", "item") == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,item,time\na,x,24/03/18\na,y,24/03/19\nb,x,24/04/01\n", "year first"),
        ("user,item,signup_date,ship_date,time\na,x,2020-01-05,2024-03-18,09:14\n", "--time-col"),
        ("user,item,date,time\na,x,2024-03-18,2314\n", "--time-col"),
        ("user,item,time,timestamp\na,x,35,1700000000\n", "--time-col"),
        ("email,member,sku\na@example.com,yes,x\n", "--user-col"),
        ("Column1,Column2\nana,tent\n", "--user-col"),
        ("user,item\nÉmile,x\n".encode() + "Émile,y\n".encode("cp1252"), "line 3"),
    ],
)
def test_refused(file, content, message):
    with pytest.raises(kinrec.KinrecError, match=message):
        kinrec.read(file(content))


@pytest.mark.parametrize(
    "text",
    [
        "user,signup_date,item,date,time\na,2020-01-05,x,2024-03-18,09:14\n",
        "user,item,time\na,x,18/03/24 09:14\na,y,19/03/24 10:00\n",
    ],
)
def test_the_right_day(file, rows, text):
    assert f"{rows(file(text), 'time')[0][0]:%F %R}" == "2024-03-18 09:14"


def test_people_may_be_called_user1_and_user2(file):
    data = kinrec.read(PAIRS, friends=file("user1,user2\nuser2,user3\n"))
    assert data.friends.rows() == [("user1", "user2"), ("user2", "user3")]


def test_a_data_set_is_not_read_by_its_files_column_numbers_again(file):
    data = kinrec.read(file("tent,ana,5\nmat,ben,4\n"), user_col=2, item_col=1)
    assert read_like(data, data).users.keys.to_list() == ["ana", "ben"]


def test_a_given_encoding_holds_for_the_test_file(file):
    path = file("user,item\nana,tent\n".encode("utf-16-le"))
    assert read_like(path, kinrec.read(path, encoding="utf-16-le")).items.keys.to_list() == ["tent"]


def test_mutual_applies_to_a_data_sets_friends():
    data = kinrec.read(PAIRS, friends={"user": ["ana"], "friend": ["ben"]})
    assert kinrec.read(data, mutual=True).friends.rows() == [("ana", "ben"), ("ben", "ana")]


def test_a_domain_may_be_called_like_an_item_column(file):
    catalog = {
        "movie": str(file("item,title\n1,Up\n")),
        "music": pl.DataFrame({"item": [1], "title": ["Low"]}),
    }
    events = {"user": "a", "item": [1, 1], "domain": ["movie", "music"]}
    data = kinrec.read(events, catalog=catalog, item_ids="per-domain")
    assert data.item_details["title"].to_list() == ["Up", "Low"]
    with pytest.raises(kinrec.KinrecError, match="domain column"):
        kinrec.read(events, catalog=catalog["music"], item_ids="per-domain")


def test_a_list_of_items_loses_none(file):
    assert read_ids(file("book\npen\n"), "item") == ["book", "pen"]
    assert read_ids(file("SKU\npen\n"), "item") == ["pen"]
    assert read_ids(file("\n"), "item") == []
    with pytest.raises(kinrec.KinrecError, match="which column"):
        read_ids(file("code,reason\ntent,recalled\n"), "item")
