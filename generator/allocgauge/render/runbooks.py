"""One Markdown page for each alert. Thresholds stay in the alert itself, so that tuning one changes no page."""

import re
from collections.abc import Collection, Iterable, Mapping

from allocgauge.backends.links import board_url
from allocgauge.backends.prose import describe_figures, numbered
from allocgauge.config.model import Config
from allocgauge.documents import Document
from allocgauge.model.alerts import Alert, Step
from allocgauge.model.boards import Figure
from allocgauge.pack import Pack


def runbook(pack: Pack, config: Config, alert: Alert, backends: Mapping[str, Collection[str]]) -> Document:
    """`backends` has, by each backend's title, the names that a step's `only` can give for it."""
    board = pack.board(alert.board)
    url = board_url(pack, config, board.key)
    title = f"{pack.title} / {board.title}"
    dashboard = f"[{title}]({url})" if config.links.grafana else f"{title} (`{url}`)"
    dims = [dimension.name for dimension in pack.dimensions_of(alert)]
    [figure] = describe_figures([Figure(alert.signal, alert.signal.title)])
    text = f"""\
# {alert.name}

{alert.summary}.

## Why it matters

{alert.impact}

## What to do

{_steps(alert.steps_for(config), backends)}

Dashboard: {dashboard}.

## The figure

{figure}

## Tuning

Change it under `alerts.{alert.name}` in `allocgauge.yaml`. An override can match on {", ".join(dims)}.
"""
    return Document(f"runbooks/{alert.name}.md", text)


def _steps(declared: Iterable[Step], backends: Mapping[str, Collection[str]]) -> str:
    steps = []
    for step in declared:
        if suited := [title for title, names in backends.items() if step.suits(names)]:
            steps.append(step.text if len(suited) == len(backends) else f"({suited[0]}) {step.text}")
    text, blanks = re.subn(r"\{(\w+)\}", lambda blank: blank[1].upper(), numbered(steps))
    hint = "Replace the names in capitals, or copy the commands from the alert, which has them filled in."
    return f"{text}\n\n{hint}" if blanks else text
