"""Relabelling rules that keep every metric that a pack reads, for pipelines that drop the rest."""

import json
from collections.abc import Iterable, Iterator

from allocgauge.documents import Document
from allocgauge.model.prometheus import PrometheusSource
from allocgauge.pack import Pack

_ADVICE = "It drops every other metric. If you already have a keep rule, add this regex to that one's, after a |."


def keep_rules(pack: Pack, sources: Iterable[PrometheusSource]) -> Iterator[Document]:
    # In Alloy and on remote write, `up` goes through the rules too. A plain name is its own regular expression.
    names = {form.name for source in sources for series in source.names.values() if series for form in series.forms}
    regex = json.dumps("|".join(["up", *sorted(names)]))
    yield Document(
        f"collectors/{pack.name}/keep.yaml",
        f"""\
# For the scrape config of {pack.title}.
# {_ADVICE}
metric_relabel_configs:
  - source_labels: [__name__]
    regex: {regex}
    action: keep
""",
    )
    yield Document(
        f"collectors/{pack.name}/keep.alloy",
        f"""\
// Forward the scrape of {pack.title} to prometheus.relabel.keep_{pack.name}.receiver, and name your own receiver below.
// {_ADVICE}
prometheus.relabel "keep_{pack.name}" {{
\tforward_to = [prometheus.remote_write.default.receiver]

\trule {{
\t\tsource_labels = ["__name__"]
\t\tregex         = {regex}
\t\taction        = "keep"
\t}}
}}
""",
    )
