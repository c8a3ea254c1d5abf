"""What a config can name in Nomad."""

from allocgauge.model.dimensions import NODE, TEAM, Dimension, Drawn

DIMENSIONS = (
    Dimension(
        "job",
        "Nomad jobs, with their periodic and dispatched runs.",
        owned=True,
        drawn=Drawn(page="/ui/jobs/{job}@{namespace}"),
    ),
    Dimension("pool", "Nomad node pools.", owned=True),
    Dimension("namespace", "Nomad namespaces.", owned=True),
    Dimension(TEAM, "Values of `team_label` on Nomad's task metrics.", owned=True, follows="job"),
    Dimension("group", "Nomad task groups."),
    Dimension("task", "Nomad tasks."),
    Dimension(
        "alloc",
        "Nomad allocations, by full ID.",
        drawn=Drawn(9, shortened="([0-9a-f]{8})-[0-9a-f-]{27}", page="/ui/allocations/{alloc}"),
    ),
    Dimension("datacenter", "Nomad datacenters."),
    Dimension("class", "Nomad node classes."),
    NODE,
)
