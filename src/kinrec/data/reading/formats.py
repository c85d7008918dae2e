"""From bytes to a table. The content tells the format, so standard input works like any file."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

import polars as pl
import psutil

from kinrec.data.reading.delimited import read_delimited
from kinrec.data.reading.header import HEAD_ROWS, find_start
from kinrec.data.reading.kinds import Reading
from kinrec.data.reading.records import read_json
from kinrec.data.reading.table import NoRowsError, Table
from kinrec.data.words import examples, quoted
from kinrec.errors import KinrecError, unknown

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstd.ZstdError)
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# Left to choose among all code pages, the detector takes small Western files for Central European ones.
_ENCODINGS = ["utf_16", "utf_32", "cp1252", "latin_1"]


def largest_input() -> int:
    """The most bytes that a file may hold, unpacked. Reading needs about four times as many."""
    return psutil.virtual_memory().total // 4


def check_size(size: int, name: str) -> None:
    if size > largest_input():
        raise KinrecError(
            f"{name}: over {largest_input() / 2**30:.1f} GiB, a quarter of this machine's memory, "
            "is too much to read. Keep fewer rows or columns, or use a larger machine."
        )


def drain(stream: IO[Any], name: str) -> bytes:
    """Read a stream to its end, but stop as soon as it is too large."""
    whole = io.BytesIO()
    while chunk := stream.read(1 << 24):
        whole.write(chunk.encode() if isinstance(chunk, str) else chunk)
        check_size(whole.tell(), name)
    return whole.getvalue()


def parse(data: bytes, name: str, reading: Reading) -> Table:
    try:
        data = _unpacked(data, name)
    except _DAMAGE as error:
        raise KinrecError(f"{name}: cannot unpack it ({error}). Copy or download it again.") from None
    if data.startswith((b"PAR1\x15", b"ARROW1\0")):
        try:
            return Table(pl.read_parquet(data) if data.startswith(b"PAR1") else pl.read_ipc(data), name)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise KinrecError(f"{name}: the file is damaged ({str(error).splitlines()[0]}).") from None
    if data.startswith((_ZIP, _OLD_EXCEL)):
        return _read_workbook(data, name, reading)
    data = _as_utf8(data, name, reading)
    if not re.search(rb"\S", data):
        raise NoRowsError(f"{name}: the file is empty.")
    if re.search(r"(?i)\.(nd)?jsonl?(\.\w+)?$", name) or re.match(
        rb"""\s*(\[\s*(\]\s*$|\{)|\{\s*["'}])""", data
    ):
        return read_json(data, name, reading)
    return read_delimited(data, name, reading)


def _unpacked(data: bytes, name: str) -> bytes:
    for magic, unpack in _UNPACKERS.items():
        if re.match(magic, data):
            return drain(unpack(io.BytesIO(data)), name)
    if not data.startswith(_ZIP):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [member for member in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", member)]
        if {"[Content_Types].xml", "mimetype"} & set(members):
            check_size(sum(member.file_size for member in archive.infolist()), name)
            return data
        if len(members) != 1:
            listed = examples(pl.Series(members, dtype=pl.String))
            raise KinrecError(
                f"{name}: the archive holds {len(members)} files ({listed}). Unpack it and name one."
            )
        return drain(archive.open(members[0]), name)


def _as_utf8(data: bytes, name: str, reading: Reading) -> bytes:
    """Return the text as UTF-8 with no byte-order mark and with \\n line ends."""
    encoding = reading.options.encoding
    if (not encoding or (reading.inherited and b"\0" not in data[:1000])) and _is_utf8(data):
        encoding = None
    elif not encoding and re.search(rb"[\xc3-\xc5\xd0\xd1][\x80-\xbf]", data) and b"\0" not in data:
        encoding = "utf-8"  # Partly UTF-8. In any one encoding, Zoë would become two users.
    elif not encoding:
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False).best()
        encoding = match.encoding if match else "utf-8"
        word = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", str(match or "")[:1_000_000])
        sample = f", which gives {quoted(word[0])}" if word else ""
        reading.notes.append(
            f"{name}: read as {encoding.replace('_', '-')}{sample}. --encoding sets another."
        )
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise KinrecError(
                f"{name}: line {line} is not {encoding} text. Give the right --encoding."
            ) from None
    if data.count(b"\0", 0, 1000) > min(len(data), 1000) // 4:
        raise KinrecError(
            f"{name}: this is not text, Parquet or a workbook. Unpack an archive first; "
            "for UTF-16 without a byte-order mark, give --encoding utf-16-le."
        )
    data = data.removeprefix(b"\xef\xbb\xbf")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def _read_workbook(data: bytes, name: str, reading: Reading) -> Table:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        sheet = reading.options.sheet
        if sheet not in book.sheet_names:
            if sheet and not reading.inherited:
                raise KinrecError(f"{name}: {unknown('sheet', sheet, book.sheet_names)}")
            sheet = book.sheet_names[0]
            if others := len(book.sheet_names) - 1:
                reading.notes.append(
                    f"{name}: read the sheet {quoted(sheet)} and not {others} more; see --sheet."
                )
        cells = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    except fastexcel.FastExcelError as error:
        raise KinrecError(f"{name}: cannot open it as a workbook ({str(error).splitlines()[0]}).") from None
    head = [[(cell or "").strip() for cell in row] for row in cells.head(HEAD_ROWS).iter_rows()]
    start = find_start(head, name, reading)
    frame = cells.slice(start.row).rename(dict(zip(cells.columns, start.columns, strict=True)))
    return Table(frame, name, start.headed, lambda row: f"row {start.row + row + 1}")
