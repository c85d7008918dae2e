"""Load `kinrec serve` and Cornac's server with requests for random users, and swap kinrec's model midway.

Needs Linux, wrk on the PATH, and the `serve` and `bench` extras. The servers listen on loopback.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote
from urllib.request import urlopen

import numpy as np
import polars as pl
import psutil

import kinrec
from benchmarks.common import parser, part, run_kinrec, show
from kinrec.server import limits

_WRK_SCRIPT = """
local requests = {}
function init(arguments)
  math.randomseed(0)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request() return requests[math.random(#requests)] end
function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests/s": %d, "p50 ms": %.1f, "p99 ms": %.1f, "max ms": %.1f, "errors": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    latency.max / 1e3, e.connect + e.read + e.write + e.status + e.timeout))
end
"""
_K = 10


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--data", default="gowalla")
    options.add_argument("--model", default="auto", help="a model file, or a spec to fit")
    options.add_argument("--seconds", type=int, default=60)
    options.add_argument("--peer-seconds", type=int, default=10, help="0 leaves Cornac out")
    options.add_argument("--connections", type=int, default=16)
    options.add_argument("--factors", type=int, help="of Cornac's BPR; auto has 96", default=96)
    options.add_argument("--workers", type=int, help="of Cornac's server", default=os.cpu_count())
    arguments = options.parse_args()
    with TemporaryDirectory() as name:
        work = Path(name)
        served = work / "served.kinrec"
        if Path(arguments.model).is_file():
            shutil.copy(arguments.model, served)
        else:
            run_kinrec(
                "fit",
                part(arguments.folder / arguments.data, "train"),
                "--model",
                arguments.model,
                "-o",
                served,
            )
        data = kinrec.load(served).data
        load = Load(work, [quote(user, safe="") for user in data.users.keys], arguments.connections)
        rows = [load_kinrec(load, served, arguments.seconds)]
        if arguments.peer_seconds:
            rows.append(load_cornac(load, data, arguments.factors, arguments.workers, arguments.peer_seconds))
    show(pl.DataFrame(rows))


class Load:
    """wrk on the cores that the server has. Each connection asks again as soon as it is answered."""

    def __init__(self, work, users, connections):
        self.work, self.users, self.connections = work, users, connections

    def run(self, server, url, path, seconds, midway=lambda: None):
        script, paths = self.work / "load.lua", self.work / "paths.txt"
        script.write_text(_WRK_SCRIPT)
        paths.write_text("\n".join(path + user for user in self.users))
        command = ["wrk", "-t1", f"-c{self.connections}", "-s", script, url]
        subprocess.run([*command, "-d2s", "--", paths], check=True, capture_output=True)
        memory = []
        with subprocess.Popen([*command, f"-d{seconds}s", "--", paths], stdout=subprocess.PIPE) as wrk:
            for second in range(seconds):
                if second == seconds // 2:
                    midway()
                memory.append(megabytes(server))
                time.sleep(1)
            figures = json.loads(wrk.stdout.read().splitlines()[-1])
        spread = {"first": memory[0], "midway": memory[seconds // 2], "most": max(memory), "last": memory[-1]}
        return figures | {f"MB {when}": size for when, size in spread.items()}


def load_kinrec(load: Load, served: Path, seconds: int) -> dict:
    spare = Path(shutil.copy(served, served.with_suffix(".next")))
    with serving(lambda port: ["kinrec", "serve", served, "--port", port], "/health") as (server, url):
        figures = load.run(server, url, f"/recommend?k={_K}&user=", seconds, lambda: spare.replace(served))
        beside_a_large_batch(url, load.users)
        model = json.load(urlopen(f"{url}/health"))["model"]
        assert "kinrec_model_loads 2.0" in urlopen(f"{url}/metrics").read().decode(), "No swap took place."
    return {"server": f"kinrec, {model['name']}, one swap"} | figures


def beside_a_large_batch(url: str, users: list[str]) -> None:
    """Ask for one user at a time while a batch of the largest size is being answered."""
    body = json.dumps({"users": [unquote(user) for user in users[: limits.USERS]], "k": _K}).encode()
    times = [time.perf_counter()]
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(lambda: urlopen(f"{url}/recommend", body).read())
        while not batch.done():
            urlopen(f"{url}/recommend?user={users[len(times) % len(users)]}").read()
            times.append(time.perf_counter())
    batch.result()
    median, p99, most = np.percentile(np.diff(times) * 1e3, [50, 99, 100])
    print(
        f"A batch of {len(users[: limits.USERS]):,} users took {times[-1] - times[0]:.1f} s. "
        f"Single requests beside it: p50 {median:.1f} ms, p99 {p99:.1f} ms, max {most:.1f} ms."
    )


def load_cornac(load: Load, data, factors: int, workers: int, seconds: int) -> dict:
    """Cornac's BPR is among its cheapest models to serve. How long it trained does not change that cost."""
    import cornac

    pairs = zip(data.users.keys[data.events["user"]], data.items.keys[data.events["item"]], strict=True)
    train = cornac.data.Dataset.from_uir([(user, item, 1.0) for user, item in pairs])
    model = cornac.models.BPR(k=factors, max_iter=1, seed=0, verbose=False).fit(train)
    settings = {
        "MODEL_PATH": model.save(str(load.work), save_trainset=True),
        "MODEL_CLASS": "cornac.models.BPR",
        # A worker a core, so that threads within each would only compete.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [
        "gunicorn",
        "cornac.serving.app:app",
        "--preload",
        "--log-level=warning",
        f"--workers={workers}",
    ]
    path = f"/recommend?k={_K}&remove_seen=true&uid="
    with serving(
        lambda port: [*command, f"--bind=127.0.0.1:{port}"], path + load.users[0], settings
    ) as started:
        figures = load.run(*started, path, seconds)
    return {"server": f"Cornac, BPR of {factors} factors, {workers} Gunicorn workers"} | figures


@contextmanager
def serving(command, probe: str, settings: dict | None = None) -> Iterator[tuple[psutil.Process, str]]:
    """Run the Python module that `command(port)` names, from when it first answers `probe`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with psutil.Popen(
        [sys.executable, "-m", *command(str(port))], env=os.environ | (settings or {})
    ) as server:
        try:
            while not answers(url + probe):
                if server.poll() is not None:
                    raise SystemExit("The server did not start.")
                time.sleep(0.2)
            yield server, url
        finally:
            server.terminate()


def answers(url: str) -> bool:
    try:
        with urlopen(url):
            return True
    except OSError:
        return False


def megabytes(server: psutil.Process) -> int:
    """Pages that workers share are counted once."""
    return sum(process.memory_full_info().pss for process in [server, *server.children()]) // 10**6


if __name__ == "__main__":
    main()
