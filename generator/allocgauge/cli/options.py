"""Options that several commands take."""

import sys
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from allocgauge.api import load_config
from allocgauge.backends.vendors import BACKENDS
from allocgauge.config.model import Config
from allocgauge.kit.settings.pack import BackendName

ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", "-c", metavar="FILE", help="The config.  [default: ./allocgauge.yaml or .yml]"),
]
Datadog = Annotated[bool, typer.Option("--datadog", help="Datadog; reads DD_API_KEY, DD_APP_KEY and DD_SITE.")]
CaFile = Annotated[Path | None, typer.Option("--ca-file", metavar="FILE", help="Also trust this CA (PEM).")]


class PackOption(NamedTuple):
    """An option that a pack adds to a command."""

    name: str  # of the keyword argument
    annotation: object
    default: object


def with_pack_options(command: Callable[..., None], options: Sequence[PackOption]) -> Callable[..., None]:
    """The command, with these options in place of its `**` parameter. typer reads options from a signature."""
    own = [option for option in signature(command).parameters.values() if option.kind != Parameter.VAR_KEYWORD]
    added = [
        Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=annotation, default=default)
        for name, annotation, default in options
    ]
    extended = update_wrapper(partial(command), command)
    extended.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    vars(extended)["__signature__"] = Signature([*own, *added])
    return extended


def warn(message: str) -> None:
    print(message, file=sys.stderr)


def listed(options: list[str] | None) -> list[str]:
    """The items of an option that can be repeated, and takes a list with commas each time."""
    return [item.strip() for option in options or () for item in option.split(",") if item.strip()]


def load(config_file: Path | None) -> Config:
    return load_config(config_file, warn=warn)


def turned_off(config: Config, name: BackendName) -> str:
    """Which line to change, if the config leaves nothing for this backend. Otherwise, it is empty."""
    title = BACKENDS[name].title
    if not getattr(config.backends, name):
        return f"the config turns {title} off; in its line `backends: {{{name}: false}}`, change false to true"
    if any(pack.uses(config, name) for pack in config.packs):
        return ""
    keys = (
        f"{pack.name}.{name}.enabled" if pack.settings(config).enabled else f"{pack.name}.enabled"
        for pack in config.packs
        if getattr(pack, name)
    )
    return f"the config turns every pack off for {title}; set {' or '.join(keys)} to true"
