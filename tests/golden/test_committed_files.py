"""The committed files are what the generator makes today. `make golden` refreshes them."""

import os
import subprocess

import pytest

from scripts.golden import ROOT, default_pack, reference_documents
from tests.support.processes import ALLOCGAUGE, command_environment, tool


def test_the_committed_pack_is_the_default_output():
    assert [f"{change.state}: {change.path}" for change in default_pack().changes()] == []


@pytest.mark.parametrize("document", reference_documents(), ids=lambda document: document.path)
def test_the_committed_reference_is_current(document):
    assert (ROOT / document.path).read_text(encoding="utf-8") == document.text()


@pytest.mark.parametrize("seed", ["1", "2"])
@pytest.mark.matrix
def test_the_output_does_not_depend_on_hash_order(seed):
    environment = command_environment(PYTHONHASHSEED=seed)
    command = [*ALLOCGAUGE, "generate", "--check", "-c", os.devnull, "-o", ROOT]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:2000] + done.stderr


def test_promtool_accepts_the_committed_rules():
    files = [*ROOT.glob("monitors/prometheus/*.yaml"), *ROOT.glob("queries/recording-rules/*.yaml")]
    done = subprocess.run([tool("promtool"), "check", "rules", "--lint-fatal", *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("SUCCESS") == 4
