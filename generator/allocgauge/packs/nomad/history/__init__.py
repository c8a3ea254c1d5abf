"""`advise` and `usage` for Nomad's tasks."""

from allocgauge.kit.history.archive import DAY, Historian, Reads
from allocgauge.packs.nomad.history.advice_tables import advise
from allocgauge.packs.nomad.history.look_back import DAYS_LOOKED_BACK
from allocgauge.packs.nomad.history.usage import DIMS, TaskShowback
from allocgauge.packs.nomad.settings import NomadConfig

HISTORIAN = Historian[NomadConfig](
    advise,
    lambda question: TaskShowback(question).statement(),
    DIMS,
    advice_reads=Reads(21, look_back=DAYS_LOOKED_BACK * DAY, per_slice_before=3),
    usage_reads=Reads(17),
)
