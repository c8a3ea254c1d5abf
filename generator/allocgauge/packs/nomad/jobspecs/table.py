"""Which tasks the diff changes, and why it leaves the others."""

from collections.abc import Mapping, Sequence

from allocgauge.packs.nomad.jobspecs.changes import SizeChange
from allocgauge.tables.table import ResultTable


def files_table(files: Mapping[str, str], changes: Sequence[SizeChange]) -> ResultTable:
    return ResultTable(key="nomad_files", title="Nomad: job files", columns=(), rows=())
