"""What YARN's telemetry does not hold. A figure may be withheld only for a reason that is named here.

The reasons are read from REST and from the cluster's story, never from our own queries.
"""

from tests.support.yarn_rest import Figure
from tests.support.yarn_verdicts import RIGHT, WITHHELD

DRIFTED = {"label-off", "negative", "hidden", "both-nodes", "label-on", "too-high"}


def unexplained(verdicts):
    """Each wrong figure, and each one that is withheld for no known reason."""
    return [str(verdict) for verdict in verdicts if verdict.outcome != RIGHT and not reason(verdict)]


def reason(verdict):
    if verdict.outcome != WITHHELD:
        return None
    moment, (signal, queue, partition) = verdict.moment, verdict.figure
    vcores, memory = (
        moment.truth.get(Figure(f"yarn.queue.{resource}.of_guarantee", queue, partition))
        for resource in ("vcores", "memory")
    )
    dominant = "DominantResourceCalculator" in moment.conf
    absolute = dominant and "[memory=" in moment.conf
    used_up = any(ratio and ratio.used >= ratio.of for ratio in (vcores, memory))
    cases = {
        "/prom froze when its ResourceManager stood down": verdict.exporter == "builtin" and moment.name == "back",
        "the release has no gauge for it": verdict.cluster.startswith("3.1.1") and ".cluster." not in signal,
        "vcores under the default calculator": ".vcores." in signal and not moment.schedules_vcores,
        "a limit in a labelled partition": partition and signal.endswith((".of_maximum", ".of_limit")),
        "an absolute maximum": absolute and signal.endswith(".of_maximum"),
        "the dominant figure of a queue with no vcores": dominant and ".dominant." in signal and not vcores,
        "a used-up guarantee, absolute or labelled": (partition or absolute)
        and used_up
        and signal.endswith("guarantee"),
        "totals that drifted when a label moved": moment.name in DRIFTED and ".cluster." not in signal,
    }
    return next((name for name, applies in cases.items() if applies), None)


def limits_met(name):
    """By queue, what each cluster of lab/yarn/waiting.py was set up for."""
    limits = {
        "root.masters": "am_share",
        "root.users": "user_limit",
        "root.team.capped": "maximum_capacity",
        "root.counted": "application_count",
        "root.big": "partition_full",
    }
    # The Fair Scheduler has no user limit, and the old Capacity Scheduler none on running applications.
    lacking = "root.users" if name.endswith("fair") else "root.counted" if name.startswith("3.1.") else None
    return {queue: limit for queue, limit in limits.items() if queue != lacking}
