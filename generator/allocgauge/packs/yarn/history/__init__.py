"""`advise` and `usage` for YARN's queues."""

from allocgauge.kit.history.archive import Historian, Reads
from allocgauge.packs.yarn.history.advice_tables import advise
from allocgauge.packs.yarn.history.usage import DIMS, QueueShowback
from allocgauge.packs.yarn.settings import YarnConfig

HISTORIAN = Historian[YarnConfig](
    advise, lambda question: QueueShowback(question).statement(), DIMS, advice_reads=Reads(17), usage_reads=Reads(15)
)
