"""Incidents of a cluster that has vcores and memory to spare, and no GPU left."""

from dataclasses import dataclass

from tests.incidents.incident import WARNING
from tests.incidents.telemetry import Exported
from tests.incidents.yarn import DEFAULT, held
from tests.support.yarn_gpus import page, with_gpus_at


@dataclass(frozen=True)
class EveryGpuTaken(Exported):
    """A container waits. The near miss is made up: that container asks for no GPU."""

    name: str = "waiting"
    asks_for_one: bool = True

    def pages(self):
        text = page(self.name, self.exporter)
        return {"exporter": text if self.asks_for_one else with_gpus_at(text, 0, "pending")}


TAKEN, NOT_WANTED = EveryGpuTaken(), EveryGpuTaken(asks_for_one=False)
INCIDENTS = [
    held("YarnPartitionFull-other-resources", TAKEN, NOT_WANTED, 30, WARNING, partition=DEFAULT),
    held("YarnQueueAtMaximum-other-resources", TAKEN, NOT_WANTED, 30, WARNING, queue="root.ml"),
]
