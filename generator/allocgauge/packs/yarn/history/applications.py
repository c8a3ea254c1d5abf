"""Applications whose containers ask for far more than they use, where NodeManagers report containers."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from allocgauge.expr import Total
from allocgauge.kit.history.archive import Steps
from allocgauge.kit.history.grid import Subject, Values, largest
from allocgauge.packs.yarn import facts
from allocgauge.packs.yarn.facts import MEMORY, VCORES
from allocgauge.packs.yarn.signals.nodes import PEAK
from allocgauge.tables.table import ResultTable, Row, figure, numbers
from allocgauge.tables.text import shown

_BY = ("cluster", "application")
_FAR_LESS = 50  # percent of the allocation, at the peak
_ALLOCATED = replace(
    PEAK[MEMORY], id="yarn.container.memory.allocated", formula=Total(MEMORY.of(facts.CONTAINER_ALLOCATED))
)


class ApplicationPeaks:
    """Each application's peak memory and CPU, in percent of its allocation, and the most MiB that it held."""

    def __init__(self) -> None:
        self._peaks: dict[Subject, Values] = defaultdict(lambda: np.full(3, np.nan))

    def add(self, part: Steps) -> None:
        memory = part.highest([PEAK[MEMORY]], _BY)
        if memory.subjects:
            others = (part.highest([signal], _BY).rows(memory.subjects) for signal in (PEAK[VCORES], _ALLOCATED))
            for subject, peaks in zip(memory.subjects, largest(np.stack([memory.values, *others])).T, strict=True):
                self._peaks[subject] = np.fmax(self._peaks[subject], peaks)

    def tables(self) -> list[ResultTable]:
        if not self._peaks:
            return []
        unused = {
            subject: np.nan_to_num(held) * (100 - memory)
            for subject, (memory, _, held) in self._peaks.items()
            if memory < _FAR_LESS
        }
        return [
            ResultTable(
                key="yarn_applications",
                title="YARN: applications that ask for far more memory than they use",
                columns=numbers("MiB allocated", "peak memory", "peak CPU"),
                rows=[
                    _row(subject, *self._peaks[subject])
                    for subject in sorted(unused, key=lambda subject: (-unused[subject], subject))
                ],
                notes=[
                    f"Applications that reported containers: {len(self._peaks)}. Listed: the {len(unused)} whose "
                    f"containers' peaks never added up to {_FAR_LESS}% of their allocation."
                ],
            )
        ]


def _row(subject: Subject, memory: float, cpu: float, held: float) -> Row:
    record = {
        "memory_allocated_mib": figure(held),
        "memory_peak_percent": figure(memory),
        "cpu_peak_percent": figure(cpu),
    }
    return Row(
        record=dict(zip(_BY, subject, strict=True)) | record,
        name="/".join(filter(None, subject)),
        cells=[(shown(held), shown(memory, "%"), shown(cpu, "%"))],
    )
