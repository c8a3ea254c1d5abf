"""What each queue has lost to preemption. The scheduler's reply lacks it, but JMX has it, on the same port."""

import re

import msgspec

from allocgauge.packs.yarn.sources.rest import metrics as m
from allocgauge.packs.yarn.sources.rest.exporter.amounts import MEMORY, VCORES
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Cluster
from allocgauge.packs.yarn.sources.rest.exporter.page import Page
from allocgauge.packs.yarn.sources.rest.exporter.resourcemanager import ResourceManager

_CONTAINERS = "AggregateContainersPreempted"
_SECONDS = {MEMORY: "AggregateMemoryMBSecondsPreempted", VCORES: "AggregateVcoreSecondsPreempted"}
# `get` gives one attribute of each bean. A whole bean has dozens.
PATHS = {
    attribute: f"/jmx?get=Hadoop:service=ResourceManager,name=QueueMetrics,*::{attribute}"
    for attribute in (_CONTAINERS, *_SECONDS.values())
}
_BEAN_OF_A_QUEUE = re.compile(r".*?,name=QueueMetrics((?:,q\d+=[^,]+)+)")  # a user's bean has one more key


class _BeansReply(msgspec.Struct):
    beans: tuple[dict[str, str | int], ...]


def add_to(page: Page, cluster: Cluster, manager: ResourceManager) -> None:
    """A total that cannot be read is left out. So are the seconds under the Fair Scheduler, which leaves them at 0."""

    def by_queue(attribute: str) -> dict[str, int]:
        reply = manager.from_jmx(PATHS[attribute], _BeansReply)
        return {
            re.sub(r",q\d+=", ".", name[1])[1:]: total
            for bean in (reply.beans if reply else ())
            if (name := _BEAN_OF_A_QUEUE.fullmatch(str(bean.get("name"))))
            and isinstance(total := bean.get(attribute), int)
        }

    containers, seconds = by_queue(_CONTAINERS), {}
    if cluster.root.settings:  # only the Capacity Scheduler has them
        # Where no container has been preempted, the seconds are 0 too, which spares two requests.
        seconds = {name: by_queue(of) if any(containers.values()) else containers for name, of in _SECONDS.items()}
    # JMX also keeps the beans of queues that have been removed.
    for path in (queue.path for queue, _ in cluster.root.walk()):
        page.add(m.PREEMPTED_CONTAINERS, containers.get(path), path)
        page.add_amounts(m.PREEMPTED_SECONDS, {name: of[path] for name, of in seconds.items() if path in of}, path)
