"""Reading figures from replayed YARN telemetry, and making up states that no capture holds."""

from dataclasses import dataclass, replace
from functools import cache

import pytest

from allocgauge.config.model import Config
from allocgauge.packs.yarn.sources.gauges.metrics import ALL
from tests.support.packs import configured, promql, recording_rules
from tests.support.prometheus import Replay
from tests.support.scrapes import yarn_scrape

WITHHELD = None


def about(*figures):
    """To a tenth of a point."""
    return pytest.approx(figures if len(figures) > 1 else figures[0], abs=0.1)


@dataclass(frozen=True)
class Figures:
    replay: Replay
    config: Config
    recorded: bool = False

    @classmethod
    def of(cls, prometheus, scrapes, exporter, with_rules=True, cluster_label=None, kind=None, names=None, **yarn):
        yarn["prometheus"] = {"exporter": exporter, "cluster_label": cluster_label, "kind": kind, "names": names}
        config = configured(scrape_interval="15s", yarn=yarn)
        return cls(prometheus.replay(scrapes, rules=recording_rules("yarn", config) if with_rules else ()), config)

    def reading(self, recorded):
        return replace(self, recorded=recorded)

    def one(self, signal, at=None, **where):
        return self.replay.value(promql(f"yarn.{signal}", self.config, (), self.recorded, **where), at)

    def by(self, signal, *dims, **where):
        label_of = {"node": "instance", "cluster": self.config.yarn.prometheus.cluster_label}
        labels = [label_of.get(dim, dim) for dim in dims]
        return self.replay.by(promql(f"yarn.{signal}", self.config, dims, self.recorded, **where), *labels)

    def both(self, signal, **where):
        """(vcores, memory), for a signal with a * in place of the resource."""
        return tuple(self.one(signal.replace("*", resource), **where) for resource in ("vcores", "memory"))

    def of_guarantee(self, queue, partition=""):
        return self.both("queue.*.of_guarantee", queue=queue, partition=partition)


@cache
def jmx(name, **labels):
    """Only the attributes that the pack reads, which keeps replays quick."""
    read = {metric.name for metric in ALL}
    return [series for series in yarn_scrape(name, "jmx", **labels) if _attribute(series[0]) in read]


def _attribute(labels):
    return labels["__name__"].split("_", 2)[-1]


def _queue(labels):
    return ".".join(labels[f"q{level}"] for level in range(9) if f"q{level}" in labels)


def changed(scrape, queue=None, partition="", instance=None, **attributes):
    """A made-up jmx scrape, in which these attributes of a queue (or of no queue) have other values."""
    assert attributes.keys() <= {_attribute(labels) for labels, _ in scrape}

    def meant(labels):
        place = (_queue(labels), labels.get("partition", ""), labels["instance"])
        return place == (queue or "", partition, instance or labels["instance"]) and "user" not in labels

    return [(labels, attributes.get(_attribute(labels), value) if meant(labels) else value) for labels, value in scrape]


def without(scrape, *prefixes):
    """The jmx scrape less the attributes, beans or instances whose names start so."""
    return [
        (labels, value)
        for labels, value in scrape
        if not any(
            name.startswith(prefixes) for name in (_attribute(labels), labels.get("name", ""), labels["instance"])
        )
    ]


def as_old_release(scrape):
    """Made up: what Hadoop 3.1 would publish of a cluster without labels."""
    return without(scrape, "Guaranteed", "MaxCapacity", "MaxAbsolute", "Capability", "PartitionQueueMetrics")


def gauge(scrape, attribute, queue):
    """YARN's own figure, for the formulas that people usually write."""
    (value,) = (
        value
        for labels, value in scrape
        if (_attribute(labels), _queue(labels), labels.get("name"), labels["instance"], labels.get("user"))
        == (attribute, queue, "QueueMetrics", "rm1", None)
    )
    return value
