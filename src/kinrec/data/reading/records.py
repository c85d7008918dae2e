"""JSON: a record a line, or one array of records."""

import ast
import io
import json
import re
from itertools import islice

import polars as pl

from kinrec.data.reading.kinds import CATALOG, Reading, simplified
from kinrec.data.reading.table import NoRowsError, Table
from kinrec.errors import KinrecError


def read_json(data: bytes, name: str, reading: Reading) -> Table:
    """Read UTF-8 text with \\n line ends. Ids come back as text, and `{"user": {"id": 7}}` as `user.id`."""
    try:
        if re.match(rb"\s*\[", data):
            return Table(
                _parse(_array_as_lines(data, name), reading), name, place=lambda at: f"record {at + 1}"
            )
        try:
            frame = _parse(data, reading)
        except pl.exceptions.PolarsError:
            frame = _parse(_mended_lines(data, name), reading)
    except pl.exceptions.PolarsError as error:
        raise KinrecError(
            f"{name}: the records do not make a table ({str(error).splitlines()[0]})."
        ) from None

    def place(row: int) -> str:
        used = (number for number, line in enumerate(io.BytesIO(data), 1) if line.strip())
        return f"line {next(islice(used, row, None))}"

    return Table(frame, name, place=place)


def _parse(lines: bytes, reading: Reading) -> pl.DataFrame:
    found = pl.scan_ndjson(lines, infer_schema_length=None).collect_schema()
    if reading.kind is CATALOG:
        ids = frozenset().union(*CATALOG.roles["item"])
        schema = {key: pl.String() if simplified(key) in ids else dtype for key, dtype in found.items()}
        return pl.read_ndjson(lines, schema=schema)
    frame = pl.read_ndjson(lines, schema={key: _as_text(dtype) for key, dtype in found.items()})
    while nested := [key for key, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame


def _as_text(dtype: pl.DataType) -> pl.DataType:
    """Inferred types would round a long id that shares its column with a float."""
    if isinstance(dtype, pl.Struct) and dtype.fields:
        return pl.Struct({key: _as_text(inner) for key, inner in dtype})  # type: ignore[arg-type]
    return dtype if dtype == pl.List else pl.String()


def _array_as_lines(data: bytes, name: str) -> bytes:
    try:
        records = json.loads(data, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise KinrecError(f"{name}: line {error.lineno} is not valid JSON ({error.msg}).") from None
    if not records:
        raise NoRowsError(f"{name}: the array holds no records.")
    return "\n".join(map(json.dumps, records)).encode()


def _mended_lines(data: bytes, name: str) -> bytes:
    """Name the broken line, or else take what strict JSON does not: NaN, and Amazon's Python literals."""
    lines = []
    for number, line in enumerate(data.decode().split("\n"), 1):
        if line.strip():
            record = _record(line.strip())
            if not isinstance(record, dict):
                raise KinrecError(
                    f"{name}: line {number} is not a whole JSON object. Put one record on each line."
                )
            lines.append(json.dumps(record, default=str))
    return "\n".join(lines).encode()


def _record(line: str) -> object:
    try:
        return json.loads(line, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        try:
            return ast.literal_eval(line)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
