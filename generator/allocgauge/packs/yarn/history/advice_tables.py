"""What to change, each queue's demand, and how the rule would have done."""

from math import isnan, nan

import numpy as np

from allocgauge.kit.history.archive import DAY, Question
from allocgauge.kit.history.grid import percentile
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES, SCRAPES, VCORES, CapacityMode
from allocgauge.packs.yarn.history.advice import QueueAdvice
from allocgauge.packs.yarn.history.applications import ApplicationPeaks
from allocgauge.packs.yarn.history.properties import as_xml, capacity_property
from allocgauge.packs.yarn.history.queues import QueueHistories, QueueKey, QueueSummary
from allocgauge.packs.yarn.settings import YarnConfig
from allocgauge.tables.table import Record, ResultTable, Row, UsageChart, figure, numbers, percent_of
from allocgauge.tables.text import exact, lasting, listing, shown

_STARVED = 0.05  # the share of time that a starved queue has waited; every application waits for a moment
_TITLES = {VCORES: "vcores", MEMORY: "memory MiB"}
_KEYS = {VCORES: "vcores_{}", MEMORY: "memory_{}_mib"}
_CAVEATS = {
    "": " This telemetry does not show whether the file has percentages. If it has weights, add a w to each value.",
    CapacityMode.WEIGHT: " If this parent creates queues automatically, scale the weights to suit its template.",
}


def advise(question: Question[YarnConfig]) -> list[ResultTable]:
    queues, applications = QueueHistories(question.archive.period), ApplicationPeaks()
    teams = question.teams
    for steps in (steps for part in question.archive.slices() for steps in part.steps(SCRAPES)):
        queues.add(steps)
        # The NodeManagers do not say in which queue an application ran, so no team's page lists any.
        if teams.only is None:
            applications.add(steps)
    listed = [queue for children in queues.families.values() for queue in children if teams.shows(queue._asdict())]
    if not listed:
        return applications.tables()
    advice = QueueAdvice(queues, question.config.yarn.advice, teams.as_stored)

    def order(queue: QueueKey) -> tuple[bool, float, QueueKey]:
        moved = abs(advice.guarantee(queue, advice.shares) - advice.guarantee(queue, {}))
        size = np.nan_to_num(queues.limits.guarantee[queue.root][-1])
        return not _is_starved(queues.summaries[queue]), -round(moved * size), queue

    parents = dict.fromkeys(queue.parent for queue in listed if queue in advice.shares)
    changes = ResultTable(
        key="yarn_changes",
        title="YARN: what to change",
        lead=[
            "Set these properties in capacity-scheduler.xml, and run yarn rmadmin -refreshQueues. Each block is a "
            "family of siblings: take all of it or none. No block depends on another."
            if parents
            else "Change nothing. Each queue below has the reason."
        ],
        columns=numbers("queue", "share now", "advised"),
        rows=[_family_row(queues, parent, advice) for parent in parents],
        notes=["This backend stores names in lower case. Spell each queue as your file does."]
        * (bool(parents) and teams.as_stored("A") == "a"),
    )
    table = ResultTable(
        key="yarn",
        title="YARN: starved queues, then the largest changes",
        columns=numbers("demand", "guarantee", "median", "p95", "peak", "advised guarantee"),
        rows=[_row(queues, queue, advice) for queue in sorted(listed, key=order)],
        notes=["Demand is allocated plus pending. A queue's need counts it only up to the queue's maximum."],
    )
    return [changes, table, *applications.tables(), _backtest(queues, advice)]


def _is_starved(summary: QueueSummary) -> bool:
    return summary.waited >= _STARVED * summary.measured


def _name(queue: QueueKey) -> str:
    return "/".join(filter(None, (queue.cluster, queue.queue))) + (f" on {queue.partition}" if queue.partition else "")


def _share_now(queues: QueueHistories, queue: QueueKey) -> float:
    """Memory comes last, and is the resource that every calculator shares out."""
    return float(100 * queues.limits.guarantee[queue][-1] / queues.limits.guarantee[queue.parent][-1])


def _family_row(queues: QueueHistories, parent: QueueKey, advice: QueueAdvice) -> Row:
    family = advice.families[parent]
    xml = as_xml(capacity_property(queue, share, queues.limits.mode(queue)) for queue, share in family.shares.items())
    reason = family.reason + _CAVEATS.get(queues.limits.mode(next(iter(family.shares))), "")
    if (seen := min(queues.summaries[queue].measured for queue in family.shares)) < 7 * DAY:
        reason += f" Only {lasting(seen)} were seen: pin a queue that runs less often in yarn.advice.floors."
    return Row(
        record={"cluster": parent.cluster, "partition": parent.partition, "parent": parent.queue}
        | {"properties": "".join(xml), "reason": reason},
        name=f"Children of {_name(parent)}",
        cells=[
            [queue.queue, f"{exact(_share_now(queues, queue), 2)}%", f"{exact(share, 2)}%"]
            for queue, share in family.shares.items()
        ],
        explanation=reason,
        snippet="\n".join(xml),
    )


def _reason(queues: QueueHistories, queue: QueueKey, advice: QueueAdvice) -> str:
    summary, bounds, family = queues.summaries[queue], advice.bounds[queue], advice.families[queue.parent]
    if family.is_withheld:
        reason = family.reason
    elif not bounds.now:
        reason = "It has no guarantee here, and is left so."
    else:
        maximum = queues.limits.maximum_share(queue)
        now, floor, need, most = (shown(100 * share, "%") for share in (bounds.now, bounds.floor, bounds.need, maximum))
        reason = f"Of the partition, it has {now}, needs {need} and must keep {floor}. "
        if summary.other_resources:
            reason += f"That counts its demand for {listing(sorted(summary.other_resources))}. "
        if isnan(maximum):
            reason += "Its maximum is not known, so its need counts only up to what it has held."
        else:
            reason += f"Its maximum is {most}."
        if queue in family.shares:
            reason = f"Give it {exact(family.shares[queue], 2)}% of {queue.parent.queue}. {reason}"
        else:
            reason = f"{family.reason} {reason}"
    if summary.waited >= 60 or _is_starved(summary):
        reason += f" It waited below its guarantee for {lasting(summary.waited)}."
    if _is_starved(summary):
        reason += " A larger share may not end that: look at preemption, and at its user and ApplicationMaster limits."
    return reason


def _row(queues: QueueHistories, queue: QueueKey, advice: QueueAdvice) -> Row:
    summary, limits, share = queues.summaries[queue], queues.limits, advice.shares.get(queue, nan)
    new = advice.guarantee(queue, advice.shares)
    is_moved = queue in advice.shares or new != advice.guarantee(queue, {})
    advised = limits.guarantee[queue.root] * (new if is_moved else nan)
    record: dict[str, str | float | None] = {**queue._asdict()}
    lines = []
    for resource, demand, guarantee, peak, after in zip(
        RESOURCES, queues.demand_of(queue), limits.guarantee[queue], summary.peak, advised, strict=True
    ):
        median, high = (nan if isnan(peak) else percentile(demand, percent) for percent in (50, 95))
        amounts = {"guarantee": guarantee, "demand_median": median, "demand_p95": high, "demand_peak": peak}
        record |= {_KEYS[resource].format(name): figure(value) for name, value in amounts.items()}
        lines.append([_TITLES[resource], *map(shown, (*amounts.values(), after))])
    reason = _reason(queues, queue, advice)
    name, value = (None, None) if isnan(share) else capacity_property(queue, share, limits.mode(queue))
    record |= {
        "waited_below_guarantee_seconds": figure(summary.waited),
        "share_now_percent": figure(_share_now(queues, queue)),
        "share_percent": figure(share),
        "starved": bool(_is_starved(summary)),
        "worth_a_change": not isnan(share),
        "coverage_percent": figure(summary.coverage),
        "reason": reason,
        "property": name,
        "value": value,
    }
    verdict = "no advice" if advice.families[queue.parent].is_withheld else "no change" if isnan(share) else "change"
    return Row(
        record=record,
        name=_name(queue),
        cells=lines,
        verdict=f"starved, {verdict}" if _is_starved(summary) else verdict,
        urgent=_is_starved(summary),
        explanation=reason,
        charts=lambda: [
            UsageChart(f"Demand, {_TITLES[resource]}", demand, {"now": figure(now), "advised": figure(after)})
            for resource, demand, now, after in zip(
                RESOURCES, queues.demand_of(queue), limits.guarantee[queue], advised, strict=True
            )
        ],
    )


def _backtest(queues: QueueHistories, advice: QueueAdvice) -> ResultTable:
    """How much of the later demand each set of shares guarantees. Parents repeat it, so only leaves count."""
    leaves = [
        queue
        for queue in advice.bounds
        if queue not in queues.families and not advice.families[queue.parent].is_withheld
    ]
    rows = []
    for key, name, shares in ("today", "today's shares", {}), ("allocgauge", "this advice", advice.tried):
        guaranteed, wanted = sum((advice.later_demand(leaf, shares) for leaf in leaves), np.zeros(2))
        percent = percent_of(guaranteed, wanted)
        record: Record = {"rule": key, "queues": len(leaves), "demand_guaranteed_percent": percent}
        rows += [Row(record=record, name=name, cells=[[shown(percent, "%")]])] * bool(wanted)
    note = (
        f"{advice.split.method}, which the rule had not seen. Demand above a guarantee must borrow, or wait. "
        "A family that did no better keeps today's shares, here too."
    )
    return ResultTable(
        key="yarn_backtest",
        title="YARN: the rule, tried on this history",
        columns=numbers("demand that was guaranteed"),
        rows=rows,
        notes=[note if rows else "No queue could be advised from one part of the history and judged on another."],
        is_method=True,
    )
