"""What a config can name in Nomad."""

from allocgauge.model.dimensions import NODE, TEAM, Dimension

DIMENSIONS = (
    Dimension("job", "Nomad jobs, with their periodic and dispatched runs.", owned=True),
    Dimension("pool", "Nomad node pools.", owned=True),
    Dimension("namespace", "Nomad namespaces.", owned=True),
    Dimension(TEAM, "Values of `team_label` on Nomad's task metrics.", owned=True, follows="job"),
    Dimension("group", "Nomad task groups."),
    Dimension("task", "Nomad tasks."),
    Dimension("alloc", "Nomad allocations, by full ID."),
    Dimension("datacenter", "Nomad datacenters."),
    Dimension("class", "Nomad node classes."),
    NODE,
)
