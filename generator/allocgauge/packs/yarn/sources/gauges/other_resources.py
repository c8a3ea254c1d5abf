"""GPUs, and any other resource besides vcores and memory. They get no figures, but can be a queue's dominant one."""

from allocgauge.expr import Named, either
from allocgauge.packs.yarn.facts import PARTITION_QUEUE
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges import old_releases
from allocgauge.packs.yarn.sources.gauges.drift import DRIFTED, UNEXPLAINED
from allocgauge.packs.yarn.sources.gauges.shapes import default_partition, every_partition

# AbsoluteUsedCapacity does not show that a small guarantee of GPUs is used up, and neither labelled partitions nor the
# Fair Scheduler have it. The GPUs' own gauges help there, if they arrive.
_GPUS_UNWEIGHED = every_partition(m.GPUS.unless(m.USED_FRACTION.only(m.AVAILABLE_GPUS > 0)), m.PARTITION_GPUS)
# The queues in which another resource may lead, although the check for drift does not show it.
OTHERWISE_SEEN = either(_GPUS_UNWEIGHED > 0, default_partition(old_releases.OTHER_RESOURCE_LEADS))

MAY_LEAD = Named(
    "queue:yarn_other_resource:leads",
    either(default_partition(UNEXPLAINED.unless(DRIFTED)), OTHERWISE_SEEN).reduce("count", PARTITION_QUEUE),
    "1 for each queue whose dominant resource may be GPUs, or another besides vcores and memory",
)
