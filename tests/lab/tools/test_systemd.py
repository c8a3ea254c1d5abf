"""The exporter's unit, as the real systemd reads and scores it. Nothing here starts it."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.debian import unpacked

UNIT = Path("collectors/yarn/allocgauge-export.service")
EVERY_OPTION = {
    "resourcemanagers": ["https://rm1:8090", "https://[::1]:8090/gateway/default"],
    "listen": "[::]:9488",
    "ca_file": "/etc/allocgauge/ca.pem",
    "kerberos": True,
}
HIGHEST_EXPOSURE = 20  # of 100. systemd calls 75 and over "exposed"


@pytest.fixture(scope="module")
def analyze():
    home, environment = unpacked("systemd-analyze")
    # The targets that the unit names come from the package, and not from this machine, which may have no systemd.
    environment["SYSTEMD_UNIT_PATH"] = f"{home}/lib/systemd/system:{home}/usr/lib/systemd/system"
    command = [home / "usr/bin/systemd-analyze", "--man=no", "--recursive-errors=no"]
    return lambda *arguments: subprocess.run([*command, *arguments], env=environment, capture_output=True, text=True)


def generate(cli, export):
    config = {"nomad": {"enabled": False}, "yarn": {"prometheus": {"exporter": "rest"}, "export": export}}
    assert cli("generate", config=json.dumps(config)).code == 0


@pytest.mark.parametrize("export", [{}, EVERY_OPTION], ids=["defaults", "every option"])
def test_the_unit_is_valid_and_little_exposed(cli, analyze, export):
    generate(cli, export)
    verified = analyze("verify", UNIT)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    scored = analyze("security", "--offline=true", f"--threshold={HIGHEST_EXPOSURE}", UNIT)
    assert scored.returncode == 0, scored.stdout + scored.stderr


def test_a_misspelt_setting_and_a_lost_filter_would_be_noticed(cli, analyze):
    generate(cli, {})
    UNIT.write_text(UNIT.read_text().replace("SystemCallFilter", "SyscallFilter"))
    assert "SyscallFilter" in analyze("verify", UNIT).stderr
    scored = analyze("security", "--offline=true", f"--threshold={HIGHEST_EXPOSURE}", UNIT)
    assert scored.returncode != 0 and "Overall exposure level" in scored.stdout
