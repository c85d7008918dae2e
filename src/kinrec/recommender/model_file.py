"""The model file: a versioned, checksummed envelope around safetensors. Nothing in it is code."""

import hashlib
import io
import json
import struct
from dataclasses import fields, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import polars as pl
import safetensors.numpy
from scipy.sparse import csr_array

from kinrec.data.dataset import Dataset
from kinrec.data.ids import Ids
from kinrec.data.options import ReadOptions
from kinrec.errors import KinrecError
from kinrec.files import replacing
from kinrec.models.registry import SCORERS
from kinrec.scoring.domain_factors import DomainFactorScorer
from kinrec.scoring.fixed import FixedScorer
from kinrec.scoring.scorer import Scorer

FORMAT_VERSION = 1
_MAGIC = b"\x89KINREC\n"
_HEADER = struct.Struct("<8sIQ32s")  # magic, format version, length and SHA-256 of the rest
_DATA_RECORDS: dict[str, Any] = {"dataset": Dataset, "ids": Ids, "read-options": ReadOptions}


def write(path: Path, scorer: Scorer, about: dict[str, Any]) -> None:
    packer = _Packer()
    manifest = {"about": about, "data": packer.pack(scorer.data), "scorer": packer.pack(scorer)}
    body = safetensors.numpy.save(packer.arrays | {"manifest": _bytes(json.dumps(manifest).encode())})
    with replacing(path) as file:
        file.write(_HEADER.pack(_MAGIC, FORMAT_VERSION, len(body), hashlib.sha256(body).digest()))
        file.write(body)


def read(path: Path) -> tuple[Scorer, dict[str, Any]]:
    arrays = safetensors.numpy.load(_checked_body(path))
    manifest = json.loads(arrays["manifest"].tobytes())
    data = _unpack(manifest["data"], arrays, None)
    return _completed(_unpack(manifest["scorer"], arrays, data), manifest["about"]), manifest["about"]


def is_model_file(path: Path) -> bool:
    if path.suffix == ".kinrec":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def _completed(scorer: Scorer, about: dict[str, Any]) -> Scorer:
    """Fill in, from the settings, the fields that `update` needs and that the first release did not write."""
    name, settings = about["name"], about["settings"]
    if isinstance(scorer, FixedScorer) and name in ("popular", "trending"):
        return replace(scorer, counted=True, half_life=settings.get("half_life"))
    if isinstance(scorer, DomainFactorScorer) and name == "herograph":
        return replace(scorer, popularity=settings["popularity"], recency=settings["recency"])
    return scorer


def _checked_body(path: Path) -> bytes:
    try:
        # A buffer would cost a second copy of the file, during which no other thread runs.
        with path.open("rb", buffering=0) as file:
            header = file.read(_HEADER.size)
            if not header or not _MAGIC.startswith(header[: len(_MAGIC)]):
                raise KinrecError(f"{path} is not a kinrec model file. Make one with `kinrec fit`.")
            body = file.read()
    except OSError as error:
        raise KinrecError(f"Cannot read {path}: {error.strerror}.") from error
    _, version, length, digest = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
    if version > FORMAT_VERSION:
        raise KinrecError(
            f"{path} has format {version}, and this kinrec reads up to {FORMAT_VERSION}. Upgrade kinrec."
        )
    if not body or len(body) < length:
        raise KinrecError(f"{path} is cut off. Copy it again, or fit the model again.")
    if version < 1 or len(body) != length or hashlib.sha256(body).digest() != digest:
        raise KinrecError(f"{path} is corrupted: its checksum does not match. Copy it again, or fit again.")
    return body


class _Packer:
    """Turns a value into JSON, where a one-key object names a type and arrays are set aside by name."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def pack(self, value: Any) -> Any:
        match value:
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case list() | tuple():
                return [self.pack(member) for member in value]
            case dict():
                return {"dict": {key: self.pack(member) for key, member in value.items()}}
            case np.ndarray():
                return {"array": self._set_aside(value)}
            case csr_array():
                return {"sparse": self.pack([value.data, value.indices, value.indptr, value.shape])}
            case pl.Series():
                return {"series": self.pack(value.to_frame())}
            case pl.DataFrame():
                buffer = io.BytesIO()
                # The newer layout for text can carry along rows that were cut, such as forgotten ids.
                value.write_ipc(buffer, compression="zstd", compat_level=pl.CompatLevel.oldest())
                return {"table": self._set_aside(_bytes(buffer.getvalue()))}
            case Scorer():
                return {"scorer": [value.kind, self._fields(value, but="data")]}
        for tag, record in _DATA_RECORDS.items():
            if isinstance(value, record):
                return {tag: self._fields(value)}
        raise KinrecError(f"A model file cannot hold a {type(value).__name__}. Keep it as arrays.")

    def _fields(self, record: Any, but: str = "") -> Any:
        return self.pack({f.name: getattr(record, f.name) for f in fields(record) if f.name != but})

    def _set_aside(self, array: np.ndarray) -> str:
        # safetensors writes a transposed or sliced array wrongly, without a word.
        array = np.asarray(array, order="C")
        # The parts of a blend may share an array.
        name = next((name for name, kept in self.arrays.items() if kept is array), str(len(self.arrays)))
        self.arrays[name] = array
        return name


def _unpack(packed: Any, arrays: dict[str, np.ndarray], data: Dataset | None) -> Any:
    def unpack(inner: Any) -> Any:
        return _unpack(inner, arrays, data)

    match packed:
        case list():
            return [unpack(member) for member in packed]
        case {"dict": members}:
            return {key: unpack(member) for key, member in members.items()}
        case {"array": name}:
            return arrays[name]
        case {"sparse": parts}:
            *compressed, shape = unpack(parts)
            return csr_array(tuple(compressed), tuple(shape))
        case {"series": table}:
            return unpack(table).to_series()
        case {"table": name}:
            return pl.read_ipc(arrays[name].tobytes()).rechunk()
        case {"scorer": [kind, members]}:
            return _scorer_class(kind)(data=data, **unpack(members))
        case dict():
            [(tag, members)] = packed.items()
            return _DATA_RECORDS[tag](**unpack(members))
    return packed


def _scorer_class(kind: str) -> Any:
    """A file names a kind, never a module, so opening one cannot run code of its choosing."""
    if kind in SCORERS:
        return resolve_name(SCORERS[kind])
    classes = Scorer.__subclasses__()
    for found in classes:
        if vars(found).get("kind") == kind:
            return found
        classes.extend(found.__subclasses__())
    raise KinrecError(
        f"This model needs the scorer '{kind}'. Upgrade kinrec, or import your class for it first."
    )


def _bytes(raw: bytes) -> np.ndarray:
    return np.frombuffer(raw, dtype=np.uint8)
