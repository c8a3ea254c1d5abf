"""Starting, awaiting and ending the servers that tests use."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"
# The command in a process of its own. `command_environment` lets it import this checkout.
ALLOCGAUGE = [sys.executable, "-B", "-m", "scripts.built_in"]
# Go's programs take less CPU if they collect their garbage less often.
FOR_GO = {"GOGC": "400"}


def command_environment(**variables):
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT / "generator", ROOT))), **variables}


def tool(name):
    """A program from the PATH, or else the one that `make` unpacked."""
    found = shutil.which(name) or shutil.which(name, path=ROOT / ".tools/bin")
    assert found, f"{name} is not on the PATH; the make targets install what they need"
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(what, check, timeout=120, every=0.1):
    """Poll until `check` returns something true, and return that. A connection error counts as not yet."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if last := check():
                return last
        except OSError as error:
            last = error
        assert time.monotonic() < deadline, f"no {what} after {timeout} s; last saw {last!r}"
        time.sleep(every)


@contextmanager
def running(command, log, grace=20, **options):
    """Run a server in a process group of its own, and end that group on any exit."""
    with Path(log).open("ab") as output:
        process = subprocess.Popen(
            [str(part) for part in command], stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
