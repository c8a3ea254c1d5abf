"""Every rule in one file, for what evaluates rules in Prometheus's place: Mimir's ruler, or Grafana itself."""

import math
from collections.abc import Iterator

from allocgauge.backends.prometheus.annotations import OWN_URL, without_details
from allocgauge.config.model import Config
from allocgauge.documents import Document, Json
from allocgauge.expr.numbers import duration
from allocgauge.render.gitops.parts import rule_groups, split

_TICK_SECONDS = 10  # Grafana refuses an interval that is no multiple of its scheduler's


def mimir_path(config: Config) -> str:
    return f"deploy/mimir/{config.name}.yaml"


def for_mimir(documents: list[Document], config: Config) -> Iterator[Document]:
    """The rules share one namespace, so that `mimirtool rules sync` can also remove those that are gone."""
    if groups := [part for group in rule_groups(documents) for part in split(group)]:
        yield Document(mimir_path(config), {"namespace": config.name, "groups": groups})


def grafana_path(config: Config) -> str:
    return f"deploy/grafana-alerting/{config.name}.yaml"


def for_grafana(documents: list[Document], config: Config) -> Iterator[Document]:
    interval = duration(math.ceil(config.scrape_interval / _TICK_SECONDS) * _TICK_SECONDS)
    if groups := rule_groups(documents):
        converted = [
            {**group, "interval": interval, "rules": [*map(_grafana_rule, group["rules"])]} for group in groups
        ]
        # The namespace becomes the title of a folder.
        yield Document(grafana_path(config), {"namespace": f"{config.name}-rules", "groups": converted})


def _grafana_rule(rule: Json) -> Json:
    """Grafana's templates have no `query` function, and its own address is not that of a Prometheus."""
    if "annotations" not in rule:
        return rule
    texts = {name: without_details(str(text)) for name, text in rule["annotations"].items()}
    return {**rule, "annotations": {name: text.replace(OWN_URL, '"$PROMETHEUS_URL"') for name, text in texts.items()}}
