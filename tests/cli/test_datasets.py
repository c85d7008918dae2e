import gzip
import io
import shlex
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from kinrec.data.public import SETS

REVIEW = (
    '{"reviewerID": "A1", "asin": "007", "overall": 5.0, "unixReviewTime": 1391040000, "reviewTime": "x"}\n'
)
# One made-up event a set, laid out as its publisher does.
CONTENTS = {
    "ml-100k.zip": {"ml-100k/u.data": "1\t2\t5\t881250949\n", "ml-100k/u.item": "2|Heat|01-Jan-1995||0\n"},
    "ml-1m.zip": {"ml-1m/ratings.dat": "1::2::5::978300760\n", "ml-1m/movies.dat": "2::Heat::Crime|Drama\n"},
    "train.txt": "0 1\n",
    "test.txt": "0 2\n",
    "loc-gowalla_totalCheckins.txt.gz": "0\t2010-10-19T23:55:27Z\t30.2\t-97.7\t228\n",
    "loc-gowalla_edges.txt.gz": "0\t1\n",
    "hetrec2011-lastfm-2k.zip": {
        "user_artists.dat": "userID\tartistID\tweight\n2\t51\t13\n",
        "user_friends.dat": "userID\tfriendID\n2\t3\n",
        "artists.dat": "id\tname\turl\n51\tBand\t\n",
    },
    "hetrec2011-delicious-2k.zip": {
        "user_taggedbookmarks-timestamps.dat": "userID\tbookmarkID\ttagID\ttimestamp\n8\t1\t1\t1289255362\n",
        "user_contacts-timestamps.dat": "userID\tcontactID\ttimestamp\n8\t9\t1286151259000\n",
    },
}


def published(name):
    content = CONTENTS.get(name, REVIEW)
    if isinstance(content, str):
        return gzip.compress(content.encode()) if name.endswith(".gz") else content.encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for member, text in content.items():
            archive.writestr(member, text)
    return packed.getvalue()


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body, fault = published(Path(self.path).name), self.server.fault
        self.send_response(404 if fault == "gone" else 200)
        self.send_header("Content-Type", "text/html" if fault == "page" else "application/octet-stream")
        self.send_header("Content-Length", str(len(body) + (fault == "short")))
        self.end_headers()
        self.wfile.write(body[::-1] if fault == "garbled" else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Publisher) as local:
        local.asked, local.fault = [], None
        monkeypatch.setenv("KINREC_MIRROR", f"http://127.0.0.1:{local.server_port}")
        monkeypatch.setenv("KINREC_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=local.serve_forever, args=(0.01,)).start()
        yield local
        local.shutdown()


def test_listing_downloads_nothing(cli, server):
    listed = cli("datasets").stdout
    assert all(name in listed for name in SETS)
    assert "Did you mean 'ml-100k'" in cli("datasets", "ml100k", status=2).stderr
    assert server.asked == []


@pytest.mark.parametrize("name", SETS)
def test_each_set_is_fetched_once_and_reads_as_advised(cli, server, monkeypatch, name):
    for folder in ("first", "second"):
        assert SETS[name].terms in cli("datasets", name, "-o", folder).stderr
    assert server.asked == [urlsplit(url).path for url in SETS[name].urls]
    monkeypatch.chdir("second")
    assert "1 event, 1 user, 1 item" in cli("inspect", *shlex.split(SETS[name].arguments)).stdout


@pytest.mark.parametrize("name", ["ml-100k", "amazon-toys"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("gone", "404"), ("short", "1 bytes short"), ("page", "web page"), ("garbled", "damaged")],
)
def test_a_failed_download_is_not_kept(cli, server, name, fault, cause):
    server.fault = fault
    assert cause in cli("datasets", name, status=2).stderr
    assert [path for path in Path().rglob("*") if path.is_file()] == []
    server.fault = None
    cli("datasets", name)
