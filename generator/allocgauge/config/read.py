"""From a file to a Config, or to errors that each name a line, a key and a cause."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from allocgauge import yamlfile
from allocgauge.alerting import instances
from allocgauge.config import fields
from allocgauge.config.model import Config
from allocgauge.config.section import InvalidKey
from allocgauge.errors import Location, UsageError, dotted, nearest
from allocgauge.packs.registry import PACKS

_FAULTS_SHOWN = 10
_URL_QUERY = re.compile(r"\?\w+=[^\s'\"]+")
_EXPECTED = {
    "dataclass_type": "keys below it",
    "dict_type": "keys below it",
    "tuple_type": "a list",
    "bool_parsing": "true or false",
    "string_too_short": "a name",
    "string_too_long": "a name of at most 500 characters",
}


@cache
def validator() -> TypeAdapter[Config]:
    adapter = TypeAdapter(Config)
    adapter.rebuild(_types_namespace=vars(fields))
    return adapter


def read(path: Path, warn: Callable[[str], None] = lambda message: None) -> Config:
    try:
        return _read(path, warn)
    except UsageError as error:
        raise UsageError(_without_secrets(str(error))) from None


def _read(path: Path, warn: Callable[[str], None]) -> Config:
    documents = [document for document in yamlfile.load(path) if document.data is not None]
    if len(documents) > 1:
        raise UsageError(f"{path}:{documents[1].line(())}: a second YAML document; a config has only one")
    document = documents[0] if documents else yamlfile.YamlDocument()

    def placed(key: Location, text: str) -> str:
        return f"{path}:{document.line(key)}: {dotted(key) or 'config'}: {text}"

    try:
        config = validator().validate_python(document.data, context={"folder": path.parent})
        _check_against_packs(config)
    except ValidationError as error:
        raise UsageError("\n".join(placed(*_explain(fault)) for fault in error.errors()[:_FAULTS_SHOWN])) from None
    except InvalidKey as error:
        raise UsageError(placed(error.location, str(error))) from None
    for pack in PACKS:
        for key, doubt in pack.warnings(config):
            warn(placed(key, f"warning: {doubt}"))
    return config


def _without_secrets(message: str) -> str:
    """An error repeats the value at fault, and people put a server's URL under the wrong key."""
    lines = []
    for line in message.split("\n"):
        # A password may hold any character, so all up to the last @ goes.
        login, at, rest = line.rpartition("@")
        before, scheme, _ = login.partition("://")
        opening, space, last_word = login.rpartition(" ")
        if scheme:
            login = f"{before}://***"
        elif ":" in last_word:
            login = f"{opening}{space}{last_word.partition(':')[0]}:***"
        lines.append(_URL_QUERY.sub("?***", login + at + rest))
    return "\n".join(lines)


def _check_against_packs(config: Config) -> None:
    alerts = {alert.name: alert for pack in PACKS for alert in pack.alerts}
    for name in config.alerts:
        if name not in alerts:
            raise InvalidKey(f"unknown alert; {nearest(name, alerts)}", "alerts", name)
        instances(alerts[name], config)
    for pack in PACKS:
        pack.policies(config)


def _explain(error: ErrorDetails) -> tuple[Location, str]:
    location = tuple(step for step in error["loc"] if step != "[key]")
    context, given = error.get("ctx", {}), error["input"]
    if isinstance(cause := context.get("error"), ValueError):
        return (*location, *(cause.location if isinstance(cause, InvalidKey) else ())), str(cause)
    if error["type"] == "missing":
        return location, "this key is required"
    got = f"a {'list' if isinstance(given, list) else 'mapping'}"
    if isinstance(given, str | None):
        got = _without_secrets(repr(given))[:80]  # once cut, a password might not be recognised
    if error["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return location, f"unknown value {got}; {nearest(str(given), choices)}"
    expected = _EXPECTED.get(error["type"]) or error["msg"].removeprefix("Input should be ").split(",")[0]
    return location, f"expected {expected}, got {got}"
