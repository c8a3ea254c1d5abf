"""From a file to a Config, or to errors that each name a line, a key and a cause."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from allocgauge import yamlfile
from allocgauge.config.model import Config
from allocgauge.errors import Location, UsageError, dotted, nearest
from allocgauge.kit.settings.section import InvalidKey

DEFAULT_PATH = Path("allocgauge.yaml")
_DEFAULT_PATHS = (DEFAULT_PATH, DEFAULT_PATH.with_suffix(".yml"))
_FAULTS_SHOWN = 10
_URL_QUERY = re.compile(r"\?\w+=[^\s'\"]+")
_EXPECTED = {
    "model_type": "keys below it",
    "dict_type": "keys below it",
    "tuple_type": "a list",
    "bool_parsing": "true or false",
    "string_too_short": "a name",
    "string_too_long": "a name of at most 500 characters",
}


# Checks a parsed config. It raises InvalidKey for an error, and yields each warning with its key.
Review = Callable[[Config], Iterable[tuple[Location, str]]]
Warn = Callable[[str], None]


def locate(path: Path | None, warn: Warn) -> Path | None:
    """The named file, or else the one in the current folder. A broken link counts, so that reading it fails."""
    if path:
        return path
    present = [default for default in _DEFAULT_PATHS if os.path.lexists(default)]
    if len(present) > 1:
        warn(f"{present[1]}: warning: not read, since {present[0]} is here too; remove one of them")
    return present[0] if present else None


def read(path: Path, model: type[Config], review: Review, warn: Warn) -> Config:
    try:
        documents = [document for document in yamlfile.load(path) if document.data is not None]
    except UsageError as error:
        raise UsageError(_without_secrets(str(error))) from None
    if len(documents) > 1:
        raise UsageError(f"{path}:{documents[1].line(())}: a second YAML document; a config has only one")
    document = documents[0] if documents else yamlfile.YamlDocument()
    return validate(document.data, model, review, warn, path.parent, lambda key: f"{path}:{document.line(key)}: ")


def validate(
    data: object,
    model: type[Config],
    review: Review,
    warn: Warn,
    folder: Path = Path(),
    line_of: Callable[[Location], str] = lambda key: "",
) -> Config:
    """Validates and reviews parsed data. Paths in the config are relative to `folder`."""

    def placed(key: Location, text: str) -> str:
        return f"{line_of(key)}{dotted(key) or 'config'}: {text}"

    try:
        config = model.model_validate(data, context={"folder": folder})
        warnings = list(review(config))
    except ValidationError as error:
        faults = [placed(*explain(fault)) for fault in error.errors()[:_FAULTS_SHOWN]]
        raise UsageError(_without_secrets("\n".join(faults))) from None
    except InvalidKey as error:
        raise UsageError(_without_secrets(placed(error.location, str(error)))) from None
    for key, warning in warnings:
        warn(_without_secrets(placed(key, f"warning: {warning}")))
    return config


def _without_secrets(message: str) -> str:
    """Masks logins and URL queries. An error repeats the bad value, which may be a URL under the wrong key."""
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


def explain(error: ErrorDetails) -> tuple[Location, str]:
    """The key and the cause of one of pydantic's errors, in the config's terms."""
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
