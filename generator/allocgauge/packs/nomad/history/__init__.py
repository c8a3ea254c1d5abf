"""`advise` and `usage` for Nomad's tasks."""

from allocgauge.kit.history.archive import DAY, Historian, LookBack
from allocgauge.packs.nomad.history.advice_tables import advise
from allocgauge.packs.nomad.history.memory_advice import DAYS_LOOKED_BACK
from allocgauge.packs.nomad.history.usage import DIMS, TaskShowback
from allocgauge.packs.nomad.settings import NomadConfig

HISTORIAN = Historian[NomadConfig](
    advise,
    lambda question: TaskShowback(question).statement(),
    DIMS,
    reads_per_slice=21,
    look_back=LookBack(DAYS_LOOKED_BACK * DAY, reads_per_slice=3),
)
