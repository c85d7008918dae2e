import json
from dataclasses import asdict
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from kinrec import KinrecError, fit, read
from kinrec.data.options import ReadOptions
from kinrec.data.read import read_ids, read_like
from kinrec.data.summary import describe

PAIRS = {"user": [7, 8], "item": [1, 2]}
SHOP = "user,item,event\nana,tent,View\nana,tent,buy\nana,tent,return\nana,pot,cart\nben,tent,buy\n"


@pytest.mark.parametrize(
    "source",
    [
        PAIRS,
        pl.DataFrame(PAIRS),
        pl.LazyFrame(PAIRS),
        pa.table(PAIRS),
        pd.DataFrame(PAIRS),
        pd.DataFrame(PAIRS, dtype=object),
        pd.DataFrame(PAIRS).set_index("user"),
        pd.DataFrame(PAIRS).astype("category"),
        pd.DataFrame({"user": [7, None, 8], "item": [1, 3, 2]}),
        pd.DataFrame([[7, 1], [8, 2]]),
        np.array([[7, 1], [8, 2]]),
        [(7, 1), (8, 2)],
        [{"user": 7, "item": 1}, {"user": 8, "item": 2}],
        [pl.DataFrame(PAIRS)[:1], pl.DataFrame(PAIRS)[1:].cast(pl.UInt8)],
        csr_array(([1, 1], ([7, 8], [1, 2]))),
    ],
    ids=lambda source: type(source).__name__,
)
def test_integer_ids_in_memory_stay_integers(rows, source):
    assert rows(source) == [(7, 1), (8, 2)]
    assert read(source).users.find(["7", 8, "07"]).tolist() == [0, 1, -1]


def test_long_and_mixed_ids_are_never_rounded(rows, file):
    long = 2**53 + 1
    assert rows(pd.DataFrame({"user": [7, "007"], "item": [2**63, long]})) == [("7", 2**63), ("007", long)]
    parts = [pl.DataFrame({"user": "a", "item": [item]}) for item in (long, 1.5)]
    assert rows(parts, "item") == [(str(long),), ("1.5",)]
    lines = f'{{"user": {long}, "item": 1}}\n{{"user": 1.5, "item": 1}}'
    assert rows(file(lines), "user") == [(str(long),), ("1.5",)]
    with pytest.raises(KinrecError, match="too large for a float"):
        read(pl.DataFrame({"user": [float(long)], "item": [1]}))


def test_an_id_is_found_however_its_accent_is_encoded():
    assert read({"user": ["Zoe\u0308"], "item": [1]}).users.find(["Zoë", "Zoe\u0308"]).tolist() == [0, 0]


def test_a_mapping_names_domains(file, rows):
    source = {"books": file("user,item\nana,b1\n"), "toys": pl.DataFrame({"user": ["ana"], "item": [5]})}
    assert rows(source) == [("ana", "b1", "books"), ("ana", "5", "toys")]


def test_the_odd_item_that_moved_belongs_to_its_latest_domain(notes):
    items = [*range(60), 0]
    data = read({"user": "ana", "item": items, "domain": ["a"] * 30 + ["b"] * 31})
    assert data.item_details["domain"][0] == "b"
    assert "1 item in more than one domain" in notes.text


def test_rows_with_no_domain(rows):
    source = {"user": "ana", "item": [1, 1, 2], "domain": ["a", None, None]}
    assert rows(source, "domain") == [("a",), ("a",), ("unknown",)]
    with pytest.raises(KinrecError, match="row 2, column 'domain'"):
        read(source, item_ids="per-domain")


@pytest.mark.parametrize(
    ("header", "options", "expected"),
    [
        ("CustomerID,StockCode,Quantity", {}, ("1", "2")),
        ("product,product_id,email", {}, ("3", "2")),
        ("userID,artistID,weight", {}, ("1", "2", 3.0)),
        ("user,item,rating", {"rating_col": "none"}, ("1", "2")),
        ("Who Bought,what,qty", {"user_col": "who_bought", "item_col": 3}, ("1", "3")),
        ("user,item,session", {"user_col": "session"}, ("3", "2")),
    ],
)
def test_choosing_columns(file, rows, header, options, expected):
    assert rows(file(f"{header}\n1,2,3\n"), **options) == [expected]


@pytest.mark.parametrize(
    ("header", "options", "cause"),
    [
        ("usr,item,x", {}, "no user column.*Is it 'usr'.*--user-col"),
        ("user,item,item", {}, "could each be the item"),
        ("user,item,qty", {"rating_col": "qyt"}, "Did you mean 'qty'"),
        ("user,item,x", {"user_col": "item", "item_col": "item"}, "cannot both be"),
        ("user,item,x", {"user_cl": "x"}, "Did you mean 'user_col'"),
        ("user,item,x", {"item_ids": "per_domain"}, "Did you mean 'per-domain'"),
        ("user,item,x", {"min_rating": 3}, "--rating-col"),
        ("user,item,x", {"min_rating": float("nan")}, "finite number"),
        ("user,item,x", {"weights": {"buy": 1}}, "--event-col"),
        ("user,item,x", {"weights": {"buy": "lots"}}, "weight of 'buy'"),
        ("user,item,x", {"session_gap": "soon"}, "length of time"),
        ("user,item,x", {"encoding": "utf-9"}, "Unknown --encoding"),
        ("user,item,x", {"time_zone": "Europe/Pari"}, "Did you mean 'Europe/Paris'"),
        ("user,item,x", {"header": "no"}, "True or False"),
    ],
)
def test_mistakes_name_their_fix(file, header, options, cause):
    with pytest.raises(KinrecError, match=cause):
        read(file(f"{header}\n1,2,3\n"), **options)


@pytest.mark.parametrize(
    "source", [None, 5, [], {}, object(), pl.DataFrame(), {"who": [1], "what": [2]}], ids=repr
)
def test_what_is_no_table_is_refused(source):
    with pytest.raises(KinrecError):
        read(source)


@pytest.mark.parametrize(
    ("written", "options", "expected"),
    [
        (["4,5", "1.234,5", "n/a"], {}, [4.5, 1234.5, None]),
        (["4.5", "1,234", "1e2"], {}, [4.5, 1234, 100]),
        (["1,234"], {"decimal": "comma"}, [1.234]),
        (["1.234"], {"decimal": "comma"}, [1234]),
        ([True, False], {}, [1, 0]),
    ],
)
def test_ratings(written, options, expected):
    assert (
        read({"user": "a", "item": "b", "rating": written}, **options).events["rating"].to_list() == expected
    )


def test_a_comma_that_may_mark_thousands_is_refused():
    with pytest.raises(KinrecError, match="--decimal"):
        read({"user": "a", "item": "b", "rating": ["1,234", "5"]})


def test_a_return_undoes_a_purchase(file, notes):
    data = read(file(SHOP), weights="view=1,buy=10,return=-14")
    assert data.seen.toarray().tolist() == [[1, 1], [1, 0]]
    assert data.liked.toarray().tolist() == [[0, 1], [1, 0]]
    assert "no weight count 1: 'cart'" in notes.text
    assert "Seen but not liked: 1 user-item pair of 3." in describe(data)
    with pytest.raises(KinrecError, match=r"'retrun'.*Did you mean 'return'"):
        read(file(SHOP), weights={"buy": 10, "retrun": -14})


def test_rows_under_the_least_rating_are_counted():
    data = read({"user": "a", "item": [1, 2, 3], "rating": [0, 2, 4]}, min_rating=3)
    assert "1 row rated at or below zero (not a liking); 2 rows under --min-rating 3" in describe(data)[1]


def test_options_survive_json():
    options = ReadOptions(user_col=1, weights={1: np.int64(3)}, min_rating=np.float32(2), separator="tab")
    assert ReadOptions(**json.loads(json.dumps(asdict(options)))) == options


def test_a_data_set_as_the_source(file):
    data = read(file(SHOP.replace("user", "who")), user_col="who", friends=[("ana", "ben")])
    assert read(data) is data
    weighed = read(data, weights={"return": -14})
    assert (weighed.liked.nnz, len(weighed.links), weighed.options.user_col) == (2, 1, "who")


def test_friends(file):
    friends = file("userID\tcontactID\tsince\n7\t8\t200\n7\t8\t100\n9\t7\t300\n")
    data = read(PAIRS, friends=friends, mutual=True)
    assert data.links.rows() == [(*ends, datetime.fromtimestamp(100, UTC)) for ends in ((0, 1), (1, 0))]
    assert len(data.friends) == 4
    assert read(PAIRS, friends=file("user,follower\n7,8\n")).friends.rows() == [("8", "7")]


def test_catalogue(file, notes):
    catalog = file("Product ID,Name,In Stock, Size\n1,Old,yes,007\n1,Tent,no,007\n3,Pot,12,\n")
    assert read(PAIRS, catalog=catalog).item_details.rows(named=True) == [
        {"item": 1, "title": "Tent", "available": False, "Size": "007"},
        {"item": 2, "title": None, "available": None, "Size": None},
    ]
    assert "1 earlier row left out" in notes.text
    assert "1 item with events but not listed ('2')" in notes.text
    with pytest.raises(KinrecError, match="line 2, column 'available': 'soon'"):
        read(PAIRS, catalog=file("item,available\n1,soon\n"))


@pytest.mark.parametrize(
    ("values", "on_offer"),
    [
        (["in stock", "out of stock"], [1]),
        (["OUT_OF_STOCK", "in_stock"], [2]),
        (["preorder", "out of stock"], [1]),
        (["In stock", "Out-of-stock"], [1]),
        (["Available", "Temporarily out of stock"], [1]),
        (["Not in stock", "ships in a week"], [2]),
        (["Currently unavailable", "almost sold out"], [2]),
        (["https://schema.org/InStock", "https://schema.org/Discontinued"], [1]),
        (["Europe", "no"], [1, 2]),
        (["14", "0"], [1, 2]),
    ],
)
def test_a_feeds_availability(values, on_offer, notes):
    model = fit(PAIRS, "popular", catalog={"id": [1, 2], "Availability": values})
    assert sorted(model.recommend("new")["item"]) == on_offer
    assert ("not all yes or no" in notes.text) == (len(on_offer) == 2)
    where = {"Availability": values[on_offer[0] - 1]}
    assert model.recommend("new", where=where)["item"].to_list() == on_offer[:1]


def test_stock_words_that_are_not_understood_are_named(notes):
    read(PAIRS, catalog={"id": [1, 2], "Availability": ["in stock", "Back in May"]})
    assert "stay on offer: 'Back in May'." in notes.text


def test_a_negative_stock_is_unavailable():
    catalog = {"id": [1, 2], "available": ["-1", "3"]}
    assert read(PAIRS, catalog=catalog).catalog["available"].to_list() == [False, True]


def test_available_goes_before_availability():
    catalog = {"id": [1], "Availability": ["in stock"], "available": ["no"]}
    assert read(PAIRS, catalog=catalog).catalog["available"].to_list() == [False]


@pytest.mark.parametrize(
    "content",
    [
        "1::Amélie, Part 2::Comedy|Drama\n2::Heat::Crime|Drama\n".encode("latin-1"),
        "1|Amélie, Part 2|01-Jan-1995||0\n2|Heat|01-Jan-1995||1\n".encode("latin-1"),
        "{'asin': '1', 'title': 'Amélie, Part 2', 'rank': {'a': 1}}\n"
        "{'asin': '2', 'title': 'Heat', 'tags': [['x']]}",
    ],
)
def test_published_catalogues(file, content):
    assert read(PAIRS, catalog=file(content)).item_details["title"].to_list() == ["Amélie, Part 2", "Heat"]


def test_a_catalogue_may_call_the_item_what_the_events_do():
    catalog = {"product_id": [9], "code": [1], "title": ["Tent"]}
    data = read({"user": [7], "code": [1]}, item_col="code", catalog=catalog)
    assert data.item_details["title"].to_list() == ["Tent"]


def test_a_catalogue_with_ids_per_domain():
    events = {"user": "a", "item": [1, 1], "domain": ["books", "films"]}
    catalog = {name: pl.DataFrame({"item": [1], "title": [name.title()]}) for name in ("films", "books")}
    assert read(events, catalog=catalog, item_ids="per-domain").item_details["title"].to_list() == [
        "Books",
        "Films",
    ]


def test_a_later_file_is_read_like_the_first(file, notes):
    data = read(file("who~what\n7~1\n"), separator="~", user_col="who", item_col="what")
    notes.clear()
    for later in (file("what~who\n1~8\n"), {"user": [8], "item": [1]}, file("user,item\n8,1\n", "b.csv")):
        assert read_like(later, data).users.keys.to_list() == ["8"]
    assert "Columns" not in notes.text


def test_files_with_no_id_in_common_are_refused(file):
    data, later = read(PAIRS), file("user,item\n7.0,1.0\n")
    with pytest.raises(KinrecError, match=r"events\.csv has no item id in common.*'1\.0'.*'1'"):
        read_like(later, data)
    assert read_like(later, data, may_be_new=True).n_users == 1


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("007\r\n\r\nSmith, Ana\r\nuser 1\r\nTotal", ["007", "Smith, Ana", "user 1", "Total"]),
        ('\ufeffUser ID\n"007"\nNA\n', ["007", "NA"]),
        ("name;customer_id\nAna;007\n", ["007"]),
        ("{6F9619FF}\n", ["{6F9619FF}"]),
    ],
)
def test_lists_of_ids(file, content, expected):
    assert read_ids(file(content)) == expected


def test_a_message_passes_no_escape_character_on(file):
    with pytest.raises(KinrecError) as refusal:
        read(file("user,item,rating\na,b,\x1b[2J\n"))
    assert "'\\x1b[2J'" in str(refusal.value)
