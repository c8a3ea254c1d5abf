"""What a config can name in Nomad."""

from allocgauge.model.dimensions import Dimension

DIMENSIONS = (
    Dimension("job", "Nomad jobs, with their periodic and dispatched runs."),
    Dimension("pool", "Nomad node pools."),
    Dimension("namespace", "Nomad namespaces."),
    Dimension("team", "Values of `team_label` on Nomad's task metrics."),
)
