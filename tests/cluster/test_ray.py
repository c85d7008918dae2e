"""Runs `on_two_nodes.py` where Ray can reach nothing: it asks cloud metadata addresses as it starts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

# Its own process numbers too, so that every process of Ray's ends with the tests.
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
ISOLATED = [*UNSHARE, "sh", "-c", 'ip link set lo up && "$@"', "sh"]


def test_on_two_nodes():
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made here")
    tests = Path(__file__).with_name("on_two_nodes.py")
    # Ray keeps sockets there, whose paths must be shorter than pytest's are.
    with TemporaryDirectory() as scratch:
        environment = os.environ | {"HOME": scratch, "RAY_TMPDIR": scratch, "RAY_USAGE_STATS_ENABLED": "0"}
        command = [*ISOLATED, sys.executable, "-m", "pytest", tests, "--basetemp", Path(scratch, "tests")]
        assert subprocess.run(command, env=environment, timeout=1200).returncode == 0
