"""Stable names and addresses that documents use to point at each other."""

import re
from collections.abc import Mapping

from allocgauge.config.model import Config
from allocgauge.model.alerts import Alert
from allocgauge.pack import Pack


def board_uid(pack: Pack, config: Config, board: str) -> str:
    return f"{config.name}-{pack.name}-{board}"


def board_url(pack: Pack, config: Config, board: str) -> str:
    return f"{(config.links.grafana or '').rstrip('/')}/d/{board_uid(pack, config, board)}"


def runbook_url(config: Config, alert: Alert) -> str:
    return f"{(config.links.runbooks or 'runbooks').rstrip('/')}/{alert.name}.md"


def titled(config: Config, title: str) -> str:
    """Two installations in one account get titles that differ."""
    return f"{title} ({config.name})"


def ui_url(pack: Pack, config: Config, dim: str, row: Mapping[str, str]) -> str | None:
    """The page of a row's value in the scheduler's own UI. `row` has a vendor's placeholder for each dimension."""
    address, page = pack.settings(config).ui, pack.dimension(dim).drawn.page
    if not (address and page and set(re.findall(r"\{(\w+)\}", page)) <= row.keys()):
        return None
    return address.rstrip("/") + page.format_map(row)
