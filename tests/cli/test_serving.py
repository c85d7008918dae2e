import re
import socket
import subprocess
import sys

import httpx
import pytest

import kinrec


@pytest.fixture
def model_file(camp, tmp_path, monkeypatch):
    monkeypatch.delenv("KINREC_TOKEN", raising=False)
    kinrec.fit(camp, "popular").save(tmp_path / "camp.kinrec")
    return tmp_path / "camp.kinrec"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--host", "0.0.0.0"], "KINREC_TOKEN"),
        (["--host", "::"], "KINREC_TOKEN"),
        (["--host", ""], "KINREC_TOKEN"),
        (["--host", "shop.example"], "KINREC_TOKEN"),
        (["--host", "0.0.0.0", "--token", ""], "A token is"),
    ],
)
def test_another_address_than_loopback_needs_a_token(cli, model_file, monkeypatch, arguments, cause):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It tried to listen."))
    assert cause in cli("serve", model_file, *arguments, status=2).stderr


def test_a_port_in_use_gives_one_message(cli, model_file):
    interval = sys.getswitchinterval()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        [message] = cli("serve", model_file, "--port", taken.getsockname()[1], status=2).stderr.splitlines()
    assert "--port" in message
    assert sys.getswitchinterval() == interval


def test_a_missing_model_gives_one_message(cli):
    assert "Cannot read gone.kinrec" in cli("serve", "gone.kinrec", "--port", 0, status=2).stderr


def test_the_command_serves_and_logs_nothing_of_a_request(model_file, monkeypatch):
    monkeypatch.setenv("KINREC_TOKEN", "made-up-token")
    command = [sys.executable, "-m", "kinrec", "serve", model_file, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            [url] = re.findall(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())
            with httpx.Client(base_url=url, timeout=None, trust_env=False) as client:
                assert client.get("recommend?user=D").status_code == 401
                client.headers["Authorization"] = "Bearer made-up-token"
                assert client.get("recommend?user=D").json()["items"][0]["item"] == "lamp"
                assert client.get("explain?user=D&item=lamp&recent=gone").json()["skipped"] == ["gone"]
        finally:
            server.terminate()
        assert server.stdout.read() == ""
