"""Gives each of the exporter's verdicts its cause."""

from collections.abc import Iterable

from allocgauge.packs.yarn.facts import Limit
from allocgauge.packs.yarn.sources.rest.exporter.cluster import Cluster, LeafQueue
from allocgauge.packs.yarn.sources.rest.exporter.waiting import Limits, Wait
from allocgauge.packs.yarn.sources.rest.why import queue_limits, rows
from allocgauge.packs.yarn.sources.rest.why.explanation import Explanation
from allocgauge.packs.yarn.sources.rest.why.node_limits import NodeLimits
from allocgauge.packs.yarn.sources.rest.why.properties import Lineage
from allocgauge.tables.table import Row
from allocgauge.tables.text import lasting


class Causes:
    def __init__(self, cluster: Cluster) -> None:
        self._limits = Limits(cluster)
        self._nodes = NodeLimits(cluster, self._limits.nodes)
        self._running = queue_limits.RunningApplications(cluster)

    def rows(self, leaves: Iterable[tuple[LeafQueue, Lineage]]) -> list[Row]:
        """A row for each application that waits in these leaves. Those that have waited longest come first."""
        waits = [(wait, leaf, above) for leaf, above in leaves for wait in self._limits.waits(leaf, above)]
        waits.sort(key=lambda each: (-(each[0].application.waited_seconds or 0), each[0].application.id))
        return [rows.of_wait(wait, leaf.path, self._cause(wait, leaf, (*above, leaf))) for wait, leaf, above in waits]

    def _cause(self, wait: Wait, leaf: LeafQueue, lineage: Lineage) -> Explanation:
        application = wait.application
        match wait.limit:
            case Limit.AM_SHARE:
                return queue_limits.am_share(wait, leaf, lineage)
            case Limit.USER_LIMIT:
                return queue_limits.user_limit(wait, leaf, lineage)
            case Limit.MAXIMUM_CAPACITY:
                return queue_limits.maximum_capacity(wait, lineage)
            case Limit.APPLICATION_COUNT:
                return self._running.explain(application.user, lineage)
            case Limit.NO_NODES:
                return self._nodes.no_nodes(wait.ask)
            case Limit.TOO_LARGE:
                return self._nodes.too_large(wait.ask)
            case Limit.LOCALITY:
                return self._nodes.locality(wait.ask)
            case Limit.PARTITION_FULL:
                return self._nodes.partition_full(wait.ask, leaf)
            case Limit.AM_NOT_REGISTERED:
                return Explanation(
                    f"Its ApplicationMaster has not registered, {lasting(application.seconds_since_launch)} after "
                    f"its launch. No limit holds it. Read its log: yarn logs -applicationId {application.id} -am ALL. "
                    "YARN ends the attempt after yarn.am.liveness-monitor.expiry-interval-ms, 10 minutes by default."
                )
            case Limit.OTHER:
                return Explanation(
                    f"It meets no limit that the replies show. {rows.as_yarn_says(application.diagnostics)}"
                )
