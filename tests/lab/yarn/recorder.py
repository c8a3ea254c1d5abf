"""Reading a cluster at rest, so that its metrics and its REST API describe the same state."""

import json
import re

from tests.lab.yarn.cluster import get
from tests.lab.yarn.plan import scheduler_file
from tests.support.yarn_recordings import EXPORTERS, Moment

# Both match a sample in lower case and without underscores, which is the same under every exporter.
BOOKED = re.compile(
    r"\w*((allocated(opportunistic)?|available|pending|reserved)(mb|gb|vcores|containers|resource)|capacity|capability|guaranteed|share"
    r"|amresource|apps(pending|running)|activeapplications|num\w+nms|containersrunning|refreshqueuesnumops)\w*\{"
)
MEASURED = re.compile(r"\w*(cpuutilization|containerusedmemgb)\{|(?!.*(percentile|histogram)).*containerresource")
PULSE = re.compile(r"rpcreceivedbytes\{")
UNREAD = re.compile(r"jvm|capacityscheduler|\w*(unmanaged|(?<!refreshqueues)numops|avgtime)")
# REST fields that are bulky, or that change while the cluster is at rest.
DROPPED = re.compile(r"queueAcls|users|VectorInfo|(?i:health$|utiliz)|lastHealth|Event|PerSecond")


def at_rest(cluster, name):
    """A Moment, taken once two readings that Hadoop's cache cannot have shared are the same."""
    readings, served = [None], []

    def unchanged():
        rest = _rest(cluster)
        pages = _pages(cluster)
        served.append(pages)
        readings.append((rest, {path: _only(page, BOOKED) for path, page in pages.items()}))
        return readings[-1] == readings[-2] and rest == _rest(cluster) and _launched(cluster, pages)

    cluster.wait(f"rest at '{name}'", unchanged, every=cluster.plan.metrics_period + 0.5)
    rest, _ = readings[-1]
    file, text = scheduler_file(cluster.plan)
    pages = {path: _only(page, BOOKED, MEASURED, PULSE) for path, page in served[-1].items()}
    # Only a second reading tells a live /prom from a frozen one.
    earlier = {f"earlier/{path}": _only(page, PULSE) for path, page in served[-2].items() if "builtin/rm" in path}
    return Moment(name, pages | earlier | rest | {f"conf/{file}": text})


def _pages(cluster):
    return {
        f"{exporter}/{name}.prom": get(url)
        for name, daemon in cluster.daemons.items()
        for exporter, url in daemon.pages.items()
        if exporter in EXPORTERS
    }


def _rest(cluster):
    def lean(fields):
        if "resourceType" in fields:
            return {"name": fields["name"], "value": fields["value"]}
        # Memory and vcores have fields of their own, so the list is needed only where it has a third resource.
        if len((fields.get("resourceInformations") or {}).get("resourceInformation", ())) < 3:
            fields.pop("resourceInformations", None)
        return {key: value for key, value in fields.items() if not DROPPED.search(key)}

    replies = {path: json.dumps(cluster.rest(path)) for path in ("scheduler", "nodes", "metrics")}
    return {f"rest/{path}.json": json.dumps(json.loads(text, object_hook=lean)) for path, text in replies.items()}


def _launched(cluster, pages):
    """Whether each NodeManager reports the containers that the ResourceManager has placed on it."""
    placed = {name: cluster.node(name)["numContainers"] for name in cluster.node_names}
    return all(
        float(_only(page, re.compile(r"\w*allocatedcontainers\{")).rpartition(" ")[2] or "nan") == count
        for name, count in placed.items()
        for path, page in pages.items()
        if path.endswith(f"/{name}.prom")
    )


def _only(page, *patterns):
    def wanted(sample):
        plain = sample.lower().replace("_", "")
        return not sample.startswith("#") and any(p.match(plain) for p in patterns) and not UNREAD.match(plain)

    samples = sorted(filter(wanted, page.splitlines(keepends=True)))
    return re.sub(r'hostname="[^"]*"', 'hostname="lab"', "".join(samples))
