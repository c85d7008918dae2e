"""The papers' public data sets, fetched from their publishers and kept in a cache."""

import gzip
import http.client
import shutil
import urllib.error
import urllib.request
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from kinrec.errors import KinrecError, unknown
from kinrec.files import make_folder, replacing
from kinrec.progress import log, track

_CHUNK = 1 << 18
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class PublicSet:
    about: str
    terms: str
    urls: tuple[str, ...]
    arguments: str
    """What `kinrec fit` takes to read it, in the folder that it was put in."""


_GROUPLENS = "https://files.grouplens.org/datasets"
_SNAP = "https://snap.stanford.edu/data"
_LIGHTGCN = "https://raw.githubusercontent.com/gusye1234/LightGCN-PyTorch/master/data"
_MOVIELENS_TERMS = (
    "For research. Cite Harper and Konstan 2015, and imply no endorsement by GroupLens. Passing it on or "
    "using it commercially needs their permission. The README that comes with it has the full terms."
)
_HETREC_TERMS = (
    "For non-commercial use. Credit {} and cite Cantador, Brusilovsky and Kuflik 2011. "
    "The readme that comes with it has the full terms."
)
_UNLICENSED = "Published for research; we know of no licence for other use. Cite {}. See {}."


def _amazon(category: str) -> PublicSet:
    file = f"reviews_{category.replace(' ', '_')}_5.json.gz"
    terms = _UNLICENSED.format("He and McAuley 2016", "https://jmcauley.ucsd.edu/data/amazon/")
    url = f"{_SNAP}/amazon/productGraph/categoryFiles/{file}"
    return PublicSet(f"Amazon reviews to 2014, 5-core: {category}", terms, (url,), file)


SETS = {
    "ml-100k": PublicSet(
        "MovieLens: 100,000 film ratings",
        _MOVIELENS_TERMS,
        (f"{_GROUPLENS}/movielens/ml-100k.zip",),
        "u.data --catalog u.item",
    ),
    "ml-1m": PublicSet(
        "MovieLens: a million film ratings",
        _MOVIELENS_TERMS,
        (f"{_GROUPLENS}/movielens/ml-1m.zip",),
        "ratings.dat --catalog movies.dat",
    ),
    "gowalla": PublicSet(
        "Gowalla check-ins, in LightGCN's train and test split",
        _UNLICENSED.format("Cho, Myers and Leskovec 2011, and Wang et al. 2019", f"{_SNAP}/loc-gowalla.html"),
        (f"{_LIGHTGCN}/gowalla/train.txt", f"{_LIGHTGCN}/gowalla/test.txt"),
        "train.txt",
    ),
    "gowalla-full": PublicSet(
        "Gowalla: all check-ins, with times and friends",
        _UNLICENSED.format("Cho, Myers and Leskovec 2011", f"{_SNAP}/loc-gowalla.html"),
        (f"{_SNAP}/loc-gowalla_totalCheckins.txt.gz", f"{_SNAP}/loc-gowalla_edges.txt.gz"),
        "loc-gowalla_totalCheckins.txt.gz --user-col 1 --time-col 2 --item-col 5 "
        "--friends loc-gowalla_edges.txt.gz",
    ),
    "lastfm": PublicSet(
        "HetRec 2011: Last.fm play counts and friends",
        _HETREC_TERMS.format("Last.fm"),
        (f"{_GROUPLENS}/hetrec2011/hetrec2011-lastfm-2k.zip",),
        "user_artists.dat --friends user_friends.dat --catalog artists.dat",
    ),
    "delicious": PublicSet(
        "HetRec 2011: Delicious tags and contacts",
        _HETREC_TERMS.format("Delicious"),
        (f"{_GROUPLENS}/hetrec2011/hetrec2011-delicious-2k.zip",),
        "user_taggedbookmarks-timestamps.dat --item-col tagID --session-col bookmarkID "
        "--friends user_contacts-timestamps.dat",
    ),
    "amazon-beauty": _amazon("Beauty"),
    "amazon-sports": _amazon("Sports and Outdoors"),
    "amazon-toys": _amazon("Toys and Games"),
}


def public_set(name: str) -> PublicSet:
    if name not in SETS:
        raise unknown("data set", name, SETS)
    return SETS[name]


def download(name: str, folder: Path, *, cache: Path | None = None, mirror: str | None = None) -> list[Path]:
    """Put a set's files in `folder`, unzipped, and return them. A `mirror` stands in for every host."""
    urls = public_set(name).urls
    cache = (cache or user_cache_path("kinrec", appauthor=False)) / name
    if mirror and not mirror.startswith(("http://", "https://")):
        raise KinrecError(f"The mirror '{mirror}' must start with http:// or https://.")
    make_folder(folder)
    make_folder(cache)
    files = []
    for url in urls:
        kept = cache / PurePosixPath(url).name
        if kept.exists():
            log.info("Using %s from the cache.", kept)
        else:
            _fetch(mirror.rstrip("/") + urlsplit(url).path if mirror else url, kept)
        try:
            files += _unpack(kept, folder)
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
            kept.unlink()
            raise KinrecError(f"The download of {kept.name} is damaged ({error}). Try again.") from None
    return files


def _fetch(url: str, path: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=_PATIENCE_SECONDS) as response, replacing(path) as file:
            if response.headers.get_content_type() == "text/html":
                raise http.client.HTTPException("the answer is a web page")
            chunks = iter(lambda: _next_chunk(response), b"")
            total = -(-response.length // _CHUNK) if response.length else None
            file.writelines(track(chunks, f"Downloading {path.name}", total))
            if response.length:
                raise http.client.HTTPException(f"it stopped {response.length:,} bytes short")
    except (OSError, ValueError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise KinrecError(
            f"Cannot download {url}: {error}. Try again, or save it yourself as {path}."
        ) from None


def _next_chunk(response: IO[bytes]) -> bytes:
    try:
        return response.read(_CHUNK)
    except OSError as error:  # Otherwise `replacing` would blame the disk.
        raise http.client.HTTPException(error) from error


def _unpack(kept: Path, folder: Path) -> list[Path]:
    if kept.suffix == ".zip":
        with zipfile.ZipFile(kept) as archive:
            # Only a member's last name is used, so none can land outside the folder.
            members = [member for member in archive.infolist() if not member.is_dir()]
            return [_copy(archive.open(each), folder / Path(each.filename).name) for each in members]
    if kept.suffix == ".gz":
        with gzip.open(kept) as packed:
            while packed.read(_CHUNK):  # Reading to the end checks the checksum.
                pass
    return [_copy(kept.open("rb"), folder / kept.name)]


def _copy(source: IO[bytes], path: Path) -> Path:
    with source, replacing(path) as file:
        shutil.copyfileobj(source, file)
    return path
