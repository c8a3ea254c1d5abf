"""Applications whose containers ask for far more than they use, where NodeManagers report containers."""

from collections import defaultdict

import numpy as np

from allocgauge.kit.history.archive import HOUR, Steps
from allocgauge.kit.history.grid import Subject, Values, largest
from allocgauge.packs.yarn.facts import MEMORY, VCORES
from allocgauge.packs.yarn.signals.for_advice import PEAK, RUNNING_ALLOCATED
from allocgauge.tables.table import ResultTable, Row, figure, numbers
from allocgauge.tables.text import shown

_BY = ("cluster", "application")
_FAR_LESS = 50  # percent of the allocation, at the peak


class ApplicationPeaks:
    """Each application's peak memory and CPU, in percent of its allocation, and the most MiB that it held at once."""

    def __init__(self) -> None:
        self._peaks: dict[Subject, Values] = defaultdict(lambda: np.full(3, np.nan))
        self._gib_hours: dict[Subject, float] = defaultdict(float)  # held by containers that were seen running

    def add(self, part: Steps) -> None:
        memory = part.highest([PEAK[MEMORY]], _BY)
        if memory.subjects:
            cpu, held = (part.highest([each], _BY).rows(memory.subjects) for each in (PEAK[VCORES], RUNNING_ALLOCATED))
            peaks = largest(np.stack([memory.values, cpu, held])).T
            gib_hours = np.nansum(held, axis=1) / 1024 * part.step / HOUR
            for row, subject in enumerate(memory.subjects):
                self._peaks[subject] = np.fmax(self._peaks[subject], peaks[row])
                self._gib_hours[subject] += gib_hours[row]

    def tables(self) -> list[ResultTable]:
        if not self._peaks:
            return []
        unused = {
            subject: self._gib_hours[subject] * (1 - memory / 100)
            for subject, (memory, _, _) in self._peaks.items()
            if memory < _FAR_LESS
        }
        return [
            ResultTable(
                key="yarn_applications",
                title="YARN: applications that ask for far more memory than they use",
                columns=numbers("GiB-hours unused", "most MiB at once", "peak memory", "peak CPU"),
                rows=[
                    _row(subject, unused[subject] or np.nan, *self._peaks[subject])
                    for subject in sorted(unused, key=lambda subject: (-unused[subject], subject))
                ],
                notes=[
                    f"Applications that reported containers: {len(self._peaks)}. Listed: the {len(unused)} whose "
                    f"containers' peaks never added up to {_FAR_LESS}% of their allocation. Unused is the allocation "
                    "above that peak. A container counts only in the scrapes that show it running."
                ],
            )
        ]


def _row(subject: Subject, unused: float, memory: float, cpu: float, held: float) -> Row:
    record = {
        "memory_allocated_mib": figure(held),
        "memory_peak_percent": figure(memory),
        "cpu_peak_percent": figure(cpu),
        "memory_unused_gib_hours": figure(unused),
    }
    return Row(
        record=dict(zip(_BY, subject, strict=True)) | record,
        name="/".join(filter(None, subject)),
        cells=[(shown(unused), shown(held), shown(memory, "%"), shown(cpu, "%"))],
    )
