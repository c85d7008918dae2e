import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter

from kinrec import KinrecError, read
from kinrec.data.reading import formats

CSV = "user,item,rating\n007,crème,4.5\n7,NA,3\n"
ROWS = [("007", "crème", 4.5), ("7", "NA", 3.0)]


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\r\r\n"),
        CSV.replace(",", "|"),
        CSV.replace(",", "::"),
        CSV.replace(",", " "),
        CSV.replace(",", "   ").replace("\n", " \n"),
        CSV.replace(",", " , "),
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace("\n", ",\n"),
        CSV.replace("\n", ",\n", 1),
        "user,item,rating\n007,crème,4.5,\n7,NA,3,\n",
        'user, item, rating\n"007", "crème", "4,5"\n"7", "NA", "3"\n',
        CSV.replace("è", "e\u0300"),
        "sep=,\n" + CSV,
        "Exported by,ana\nUser,all\n\n" + CSV + "\n  \n,,\n",
        CSV + "Total,,7.5\n",
        CSV + "TOTAL,2,7.5\n\n",
        CSV + "Grand Total,2\n",
        CSV + "Total,2,7.5\nAverage,1,3.75\n",
        CSV.replace("\n7", "\nSubtotal,1,4.5\nTotal,1\n7"),
        CSV.replace("\n7", "\n\ufeffuser,item,rating\n7"),
        "user_id:token\titem_id:token\trating:float\n007\tcrème\t4.5\n7\tNA\t3\n",
        "007::crème::4.5\n7::NA::3",
        "007;crème;4,5\n7;NA;3,0\n",
        '{"reviewerID": "007", "asin": "crème", "overall": 4.5, "helpful": [0, 0]}\n\n'
        '{"reviewerID": 7, "asin": "NA", "overall": 3}',
        "{'user': '007', 'item': 'crème', 'rating': 4.5}\n{'user': '7', 'item': 'NA', 'rating': 3}\n",
        '[{"user": {"id": "007"}, "item": "crème", "rating": 4.5},\n'
        '{"user": {"id": 7}, "item": "NA", "rating": 3}]',
        *(CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")),
        *(pack(CSV.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress, formats.zstd.compress)),
        zipped(events=CSV),
    ],
    ids=lambda content: "",
)
def test_the_same_events_saved_another_way(file, rows, content):
    assert rows(file(content, "a[1].dat")) == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('user,item,note\na,b,"two\nlines"\n\nc,d\n', "line 5 has 2 fields, the header 3"),
        ('user,item,note\na,b,"x,y"\nc,d\n', "line 3 has 2 fields"),
        ("user,item,note\na,b,\nc\nd,e,\n\n", "line 3 has 1 field"),
        ("user,item,note\na,b\nc,d,\n", "line 2 has 2 fields"),
        ("user,item,note\na,b,c,\nc,d,\n", "line 2 has 4 fields"),
        ("Title\n\nuser,item\na,b,c\nd,e,f\n", "line 4 has 3 fields"),
        ("1\t2\t5\n1\t3\t4\n2\t3\n", "line 3 has 2 fields, most lines 3"),
        ('user,item\na,b\nc,"d\ne,f\n', "line 3 has a quote"),
        ('user,item,rating,note\na,b,1,"x\ny"\n,,,\nc,d,good,\n', "line 5, column 'rating': 'good'"),
        ('{"user": "a", "item": "b"}\n\n{"user": "c", "it', "line 3 is not a whole JSON object"),
        (
            '{"user": "a", "item": "b"}\n\n{"user": "c", "item": "d", "rating": "x"}',
            "line 3, column 'rating'",
        ),
        ('[{"user": "a", "item": "b"},\n', "line 2 is not valid JSON"),
        ('{"user": "a", "item": ["b", "c"]}', "'item' holds lists"),
        (CSV.encode() + "Zoë,pot,1\n".encode("cp1252"), "line 4 is not utf-8"),
        ("\n \n", "is empty"),
        (",,\n,,\n", "is empty"),
        ("\ufeff", "is empty"),
        ("who,what\nana,tent\n", "--no-header"),
        ("1 5 6\n2 5 7\n", "--layout"),
        ("1\t2010-10-19T23:55:27Z\t30.2\t-97.7\t22847\n", "--user-col 1"),
        (gzip.compress(CSV.encode())[:-9], "cannot unpack"),
        (zipped(a=CSV, b=CSV), "holds 2 files"),
        (b"PAR1\x15\x00broken", "damaged"),
        (CSV.replace("è", "e").encode("utf-16-le"), "--encoding utf-16-le"),
    ],
    ids=lambda each: "",
)
def test_a_broken_file_is_refused_by_name_and_line(file, content, cause):
    with pytest.raises(KinrecError, match=f"events.csv: .*{cause}"):
        read(file(content))


@pytest.mark.parametrize("seed", range(20))
def test_whatever_csv_writes_comes_back(file, rows, seed):
    chance = random.Random(seed)

    def cell():
        return "a" + "".join(chance.choices("b'\",;|\t\n #é\\", k=chance.randrange(4))) + "z"

    written = [(cell(), cell(), chance.choice(["", cell()])) for _ in range(chance.choice([3, 300]))]
    text = io.StringIO()
    csv.writer(text, delimiter=chance.choice(",;|\t")).writerows([("user", "item", "note"), *written])
    assert rows(file(text.getvalue())) == [row[:2] for row in written]


def test_quotes_that_quote_nothing(file, rows):
    assert rows(file('user,item\na,6" pot\nb,tent\nc,7" pot\n'), "item") == [
        ('6" pot',),
        ("tent",),
        ('7" pot',),
    ]
    assert rows(file('user\titem\na\t"Weird" Al\nb\ttent\n'), "item") == [('"Weird" Al',), ("tent",)]


def test_a_user_or_an_item_may_be_called_total(file, rows):
    assert len(rows(file("user,item\nTotal,tent\nana,pot\nTotal,mat\n"))) == 3
    assert len(rows(file("item,user\ntent,ana\nTotal,ana\n"))) == 2


def test_a_row_of_data_that_looks_like_a_header_hides_nothing_above_it(file, rows):
    assert len(rows(file("u1,a,5\nu2,b,4\nuser,book,3\nu3,c,1\n"))) == 4
    assert len(rows(file("u1,a\nuser,book\nu3,c\n"))) == 3


def test_adjacency_lists(file, rows, notes):
    assert rows(file("0 5 6 07\n1\n2 5 \n")) == [("0", "5"), ("0", "6"), ("0", "07"), ("2", "5")]
    assert "1 line with nothing after the user" in notes.text
    assert rows(file("1 5 6\n2 5 7\n"), layout="table") == [("1", "5", 6), ("2", "5", 7)]
    assert len(rows(file("1 5 6\n2 5 7\n"), layout="adjacency")) == 4
    assert rows(file("1 5 6\n1 4 7\n")) == [("1", "5", 6), ("1", "4", 7)]
    assert len(rows(file("ana tent pot\nben mat\n"), layout="adjacency")) == 3


def test_encoding_separator_and_header_can_be_set(file, rows):
    path = file("аня~котёл\nбен~лампа\n".encode("cp1251"))
    assert rows(path, encoding="cp1251", separator="~", header=False) == [("аня", "котёл"), ("бен", "лампа")]
    assert rows(path, encoding="cp1251", separator="~", user_col="аня", item_col="котёл") == [
        ("бен", "лампа")
    ]
    with pytest.raises(KinrecError, match="line 1 is not utf-8"):
        read(path, encoding="utf-8")


@pytest.mark.parametrize(
    "cell", ["x" * 140_000, '"' + "a line, of text\n" * 20_000 + '"'], ids=["bare", "quoted"]
)
def test_a_long_cell_is_read_and_the_csv_limit_put_back(file, cell):
    limit, events, text = csv.field_size_limit(), file(CSV), f"item,about,available\nNA,{cell},no\n"
    [(_, about, available)] = (
        read(events, catalog=file(text, "c.csv")).catalog.select("item", "about", "available").rows()
    )
    assert (about, available) == (cell.strip('"\n'), False)
    with pytest.raises(KinrecError, match=f"line {len(text.splitlines()) + 1}, column 'available'"):
        read(events, catalog=file(text + "pot,,soon\n", "c.csv"))
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("more", [3, 20_000])
def test_an_unclosed_quote_among_tabs_is_part_of_the_id(file, rows, more):
    found = rows(file('1\t"pot\t4\n' + "2\ttent\t5\n" * more), "item")
    assert found == [('"pot',)] + [("tent",)] * more


def test_workbook(tmp_path, rows):
    path, when = tmp_path / "orders.xlsx", datetime(2024, 3, 4, 9, 0, 1)
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        sheet = book.add_worksheet("March")
        table = [["Orders"], [], ["Customer", "SKU", "Date"], ["007", 123456789012345, when], [7, "NA", when]]
        for number, row in enumerate([*table, ["Total", 2]], 1):
            sheet.write_row(number, 1, row)
        sheet = book.add_worksheet("April")
        sheet.write_row(2, 0, ["user", "item", "rating"])
        sheet.write_row(3, 0, ["ana", "tent", "fine"])
    when = when.replace(tzinfo=UTC)
    assert rows(path) == [("007", "123456789012345", when), ("7", "NA", when)]
    with pytest.raises(KinrecError, match="row 4, column 'rating'"):
        read(path, sheet="April")
    with pytest.raises(KinrecError, match="Did you mean 'April'"):
        read(path, sheet="Aprl")


def test_a_folder_of_parquet_parts(tmp_path, rows):
    for domain, item in (("007", 1), ("toys", 2)):
        (tmp_path / f"domain={domain}").mkdir()
        pl.DataFrame({"user": ["a"], "item": [item]}).write_parquet(
            tmp_path / f"domain={domain}" / "0.parquet"
        )
    (tmp_path / "_SUCCESS").touch()
    assert rows(tmp_path) == [("a", 1, "007"), ("a", 2, "toys")]


def test_standard_input_and_streams(monkeypatch, rows):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV.encode()))))
    assert rows("-") == rows(io.StringIO(CSV)) == ROWS


def test_a_missing_file_gets_a_suggestion(file):
    with pytest.raises(KinrecError, match=r"no such file\. Did you mean .*events\.csv"):
        read(file(CSV).with_name("event.csv"))


def test_input_too_large_for_memory_is_refused(file, monkeypatch):
    monkeypatch.setattr(formats, "largest_input", lambda: 1000)
    for content in (CSV * 100, gzip.compress(CSV.encode() * 100)):
        with pytest.raises(KinrecError, match="too much to read"):
            read(file(content))
