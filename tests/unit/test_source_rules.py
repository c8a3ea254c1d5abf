"""Rules of docs/contributing.md that neither ruff nor import-linter can check."""

import ast
import re
from collections import defaultdict

from tests.support.processes import ROOT

PACKAGE = ROOT / "generator/allocgauge"
SOURCES = {path.relative_to(PACKAGE): path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
OF_A_SCHEDULER = re.compile(r'(?i)nomad|yarn|hadoop|slurm|resourcemanager|clustermetrics|memory.max|"rm"')


def test_only_a_pack_names_a_scheduler():
    shared = {path: text for path, text in SOURCES.items() if path.parts[0] != "packs"}
    assert len(shared) > 100
    assert {str(path): word[0] for path, text in shared.items() if (word := OF_A_SCHEDULER.search(text))} == {}


def test_no_two_classes_have_one_name():
    defined_in = defaultdict(list)
    for path, text in SOURCES.items():
        for node in ast.parse(text).body:
            if isinstance(node, ast.ClassDef):
                defined_in[node.name].append(str(path))
    assert "Pack" in defined_in
    assert {name: paths for name, paths in defined_in.items() if len(paths) > 1} == {}
