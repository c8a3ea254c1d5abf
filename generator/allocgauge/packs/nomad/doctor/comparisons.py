"""The usual figures that `report` sets beside Nomad's right ones."""

from allocgauge.expr import Ratio
from allocgauge.model.diagnosis import Comparison, Usual
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals import nodes, tasks

_WITH_DEAD = "with dead tasks, the plain ratio gives"

COMPARISONS = (
    Comparison(
        tasks.CPU_OF_RESERVATION,
        tasks.JOB,
        (
            Usual("total_percent shows"),
            Usual(_WITH_DEAD, Ratio.together(m.CPU_TICKS, m.CPU_ALLOCATED), always=False),
        ),
    ),
    Comparison(
        tasks.MEMORY_OF_RESERVATION,
        tasks.JOB,
        (
            Usual("usage, with the page cache, gives"),
            Usual(_WITH_DEAD, Ratio.together((m.RSS > 0) | m.USAGE, m.MEMORY_ALLOCATED), always=False),
        ),
    ),
    Comparison(
        tasks.MEMORY_OF_LIMIT,
        tasks.JOB,
        (Usual("rss / reservation gives", tasks.MEMORY_OF_RESERVATION, always=False),),
    ),
    *(
        Comparison(signal, ("node",), (Usual("the plain ratio gives", Ratio.together(one.allocated, one.capacity)),))
        for signal, one in ((nodes.NODE_CPU, nodes.CPU), (nodes.NODE_MEMORY, nodes.MEMORY))
    ),
)
