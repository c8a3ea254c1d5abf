"""The functions behind the package's public names. docs/python.md shows them in use."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from allocgauge.backends.request import QueryRequest, answer
from allocgauge.build import build
from allocgauge.config.model import Config, config_class
from allocgauge.config.read import locate, read, validate
from allocgauge.documents import Document
from allocgauge.kit.settings.pack import BackendName
from allocgauge.plugins import installed_packs
from allocgauge.review import review


@dataclass(frozen=True)
class SignalInfo:
    id: str
    pack: str
    title: str
    unit: str
    dimensions: tuple[str, ...]
    usually_by: tuple[str, ...]
    definition: str
    reading: str


def load_config(path: str | Path | None = None, *, warn: Callable[[str], None] = warnings.warn) -> Config:
    """The config in this file, or else in ./allocgauge.yaml or .yml, or else the defaults."""
    model = config_class(installed_packs())
    found = locate(None if path is None else Path(path), warn)
    return read(found, model, review, warn) if found else model()


def parse_config(keys: Mapping[str, object], *, warn: Callable[[str], None] = warnings.warn) -> Config:
    """The config of a file that would hold these keys."""
    return validate(dict(keys), config_class(installed_packs()), review, warn)


def signals() -> list[SignalInfo]:
    """The signals of every installed pack."""
    return [
        SignalInfo(
            id=signal.id,
            pack=pack.name,
            title=signal.title,
            unit=signal.unit.value,
            dimensions=tuple(sorted(signal.formula.dims)),
            usually_by=signal.per,
            definition=signal.definition,
            reading=signal.reading,
        )
        for pack in installed_packs()
        for signal in pack.signals
    ]


def query(
    config: Config,
    signal: str,
    *,
    by: str | Sequence[str] = (),
    where: Mapping[str, str] | None = None,
    match: Mapping[str, str | Sequence[str]] | None = None,
    variables: str | Sequence[str] | Mapping[str, str] = (),
    backend: BackendName = "prometheus",
    recorded: bool = False,
    warn: Callable[[str], None] = warnings.warn,
) -> str:
    """A signal's query, with one series for each value of the dimensions in `by`.

    `where` takes literal values, and `match` patterns in which `*` is a wildcard. `variables` lists the dimensions to
    filter by a dashboard variable of the same name, or maps each to the variable's name. A signal that means nothing
    ungrouped takes its usual grouping, and `warn` is told which.
    """
    request = QueryRequest.of(
        signal=signal, by=by, where=where, match=match, variables=variables, backend=backend, recorded=recorded
    )
    return answer(request, config, warn)


def build_documents(config: Config) -> list[Document]:
    """All that `allocgauge generate` would write. Nothing is written."""
    return build(config)
