"""One Markdown page for each alert. Thresholds stay in the alert itself, so that tuning one changes no page."""

from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.model.alerts import Alert
from allocgauge.model.pack import Pack
from allocgauge.render.links import board_url
from allocgauge.render.prose import describe, numbered


def runbook(pack: Pack, config: Config, alert: Alert) -> Document:
    board = pack.board(alert.board)
    url = board_url(pack, config, board.key)
    title = f"{pack.title} / {board.title}"
    dashboard = f"[{title}]({url})" if config.links.grafana else f"{title} (`{url}`)"
    scopes = f" Overrides can be scoped by {', '.join(alert.override_dims)}." if alert.override_dims else ""
    text = f"""\
# {alert.name}

{alert.summary}.

## Why it matters

{alert.impact}

## What to do

{numbered(alert.steps)}

Dashboard: {dashboard}.

## The figure

{describe([alert.signal])}

## Tuning

Change it under `alerts.{alert.name}` in `allocgauge.yaml`.{scopes}
"""
    return Document(f"runbooks/{alert.name}.md", text)
