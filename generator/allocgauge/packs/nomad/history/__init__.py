"""`advise` and `usage` for Nomad's tasks."""

from allocgauge.kit.history.archive import Historian
from allocgauge.packs.nomad.history.advice_tables import advise
from allocgauge.packs.nomad.history.usage import DIMS, TaskShowback
from allocgauge.packs.nomad.settings import NomadConfig

HISTORIAN = Historian[NomadConfig](
    advise, lambda question: TaskShowback(question).statement(), DIMS, reads_per_slice=17
)
