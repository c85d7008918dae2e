import polars as pl
import pytest

from kinrec import KinrecError
from kinrec.data.output import check_output, printable, write

IDS = [
    "007",
    "7",
    "NA",
    "1e3",
    "9007199254740993",
    "Zoë",
    "-5",
    "-1.5e+3",
    "@ana",
    "+4420",
    "-Xy_3",
    'a,"b"\tc',
]
FORMULAS = ["=1+1", " =A1", "\t=A1", "+SUM(A1)", "-2+3", "-2-3", "+A1", "@SUM(A1)", "-1|cmd!A0", "＝1"]
READERS = {
    "csv": lambda path: pl.read_csv(path, infer_schema=False),
    "tsv": lambda path: pl.read_csv(path, infer_schema=False, separator="\t"),
    "jsonl": pl.read_ndjson,
    "PARQUET": pl.read_parquet,
}


@pytest.mark.parametrize("ending", READERS)
def test_ids_come_back_unchanged_and_formulas_are_guarded_in_spreadsheets(tmp_path, ending):
    path, frame = tmp_path / f"out.{ending}", pl.DataFrame({"item": IDS + FORMULAS})
    write(iter([frame.clear(), frame[:5], frame[5:]]), path)
    guard = "'" if ending in ("csv", "tsv") else ""
    assert READERS[ending](path)["item"].to_list() == IDS + [guard + formula for formula in FORMULAS]


def test_a_pipe_gets_csv_with_one_header(capsys):
    frame = pl.DataFrame({"=a": pl.Series(["=b"], dtype=pl.Categorical), "vector": [[0.5, -1.0]]})
    write([frame, frame], None)
    assert capsys.readouterr().out == "'=a,vector\n" + '\'=b,"[0.5,-1.0]"\n' * 2


@pytest.mark.parametrize("ending", READERS)
def test_a_failure_halfway_leaves_the_earlier_file(tmp_path, ending):
    def frames():
        yield pl.DataFrame({"item": ["a"]})
        raise KeyboardInterrupt

    path = tmp_path / f"out.{ending}"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write(frames(), path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_a_bad_output_is_refused_before_the_work(tmp_path):
    with pytest.raises(KinrecError, match=r"\.csv, \.tsv"):
        check_output(tmp_path / "out.xls")
    with pytest.raises(KinrecError, match="does not exist"):
        check_output(tmp_path / "nowhere" / "out.csv")


def test_control_characters_are_spelt_out():
    assert printable("Zoë\x1b[0m\n\x9b\u202e") == "Zoë\\x1b[0m\\n\\x9b\\u202e"
