"""`advise` and `usage` for Nomad's tasks."""

from allocgauge.kit.history.archive import Historian
from allocgauge.packs.nomad.history.advice_tables import advise
from allocgauge.packs.nomad.history.usage import DIMS, usage

HISTORIAN = Historian(advise, usage, DIMS)
