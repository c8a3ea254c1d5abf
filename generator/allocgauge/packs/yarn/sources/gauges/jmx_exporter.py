"""A jmx_exporter config that exports what the pack reads and nothing else, under the exporter's default names."""

from collections.abc import Iterable

from allocgauge.packs.yarn.settings import YarnConfig
from allocgauge.packs.yarn.sources.gauges import metrics as m
from allocgauge.packs.yarn.sources.gauges.names import daemon

# What follows a bean's name. A user's bean has one more key, and a partition's total has no queue.
_QUEUE = r"(, q\d+=[^,]+)+"
_KEYS = {
    "QueueMetrics": _QUEUE,
    "PartitionQueueMetrics": f", partition=[^,]*{_QUEUE}",
    "ContainerResource": r"_\w+",
    "RpcDetailedActivity": r"ForPort\d+",
}


def config(exporter: str, resources: Iterable[str] = ()) -> dict[str, object]:
    attributes: dict[tuple[str, str, str], dict[str, None]] = {}
    for metric in (*m.with_resources(resources), m.ANY_RESOURCE):
        keys = _KEYS.get(m.bean(metric), "") + ", user=[^,]+" * ("user" in metric.dims)
        # A rule sees the attribute as Hadoop has it, such as AllocatedResource.yarn.io/gpu.
        attributes.setdefault((daemon(metric), m.bean(metric), keys), {})[metric.name.replace("_", r"[\W_]+")] = None
    beans = dict.fromkeys(f"Hadoop:service={service},name={name}*,*" for service, name, _ in attributes)
    return {
        "lowercaseOutputName": exporter == "jmx-lowercase",
        "includeObjectNames": list(beans),
        # A rule without a name keeps the default one.
        "rules": [
            {"pattern": f"^Hadoop<service={service}, name={name}{keys}><>({'|'.join(names)}):"}
            for (service, name, keys), names in attributes.items()
        ],
    }


def files(settings: YarnConfig) -> dict[str, object]:
    source = settings.yarn.prometheus
    if not settings.uses(settings.yarn, "prometheus") or source.exporter == "rest":
        return {}
    return {"collectors/yarn/jmx_exporter.yaml": config(source.exporter, source.resources)}
