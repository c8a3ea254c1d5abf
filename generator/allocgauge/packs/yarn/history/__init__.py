"""`advise` and `usage` for YARN's queues."""

from allocgauge.kit.history.archive import Historian
from allocgauge.packs.yarn.history.advice_tables import advise
from allocgauge.packs.yarn.history.usage import DIMS, usage

HISTORIAN = Historian(advise, usage, DIMS)
