import pytest

from tests.lint.documents import findings_in


@pytest.fixture
def findings(tmp_path):
    return lambda document, name="input.json", *args, **more: findings_in(tmp_path / name, document, *args, **more)


@pytest.fixture
def ids(findings):
    return lambda *args, **more: [finding.check.id for finding in findings(*args, **more)]
