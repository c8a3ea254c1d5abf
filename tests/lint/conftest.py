import pytest

from tests.lint.documents import findings_in


@pytest.fixture
def findings(tmp_path):
    return lambda document, name="input.json", config=None: findings_in(tmp_path / name, document, config)


@pytest.fixture
def ids(findings):
    return lambda *args: [finding.check.id for finding in findings(*args)]
