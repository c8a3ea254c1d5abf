"""Advice for every queue, in the order in which to act on it, and how the rule would have done."""

from math import isnan, nan

import numpy as np

from allocgauge.kit.history.archive import Question
from allocgauge.kit.history.backtest import Split
from allocgauge.kit.history.grid import percentile
from allocgauge.packs.yarn.facts import MEMORY, RESOURCES, SCRAPES, VCORES
from allocgauge.packs.yarn.history.advice import QueueAdvice, advice_for
from allocgauge.packs.yarn.history.applications import ApplicationPeaks
from allocgauge.packs.yarn.history.queues import QueueHistories, QueueKey, QueueSummary
from allocgauge.packs.yarn.settings import YarnAdvice, YarnConfig
from allocgauge.tables.table import ResultTable, Row, UsageChart, figure, numbers, percent_of
from allocgauge.tables.text import lasting, shown

_STARVED = 0.05  # the share of time that a starved queue has waited; every application waits for a moment
_TITLES = {VCORES: "vcores", MEMORY: "memory MiB"}
_KEYS = {VCORES: "vcores_{}", MEMORY: "memory_{}_mib"}


def advise(question: Question[YarnConfig]) -> list[ResultTable]:
    queues, applications = QueueHistories(question.archive.period), ApplicationPeaks()
    teams = question.teams
    for steps in (steps for part in question.archive.slices() for steps in part.steps(SCRAPES)):
        queues.add(steps)
        # The NodeManagers do not say in which queue an application ran, so no team's page lists any.
        if teams.only is None:
            applications.add(steps)
    advices = advice_for(queues, question.config.yarn.advice)
    listed = [queue for queue in advices if teams.shows(queue._asdict())]
    if not listed:
        return applications.tables()

    def order(queue: QueueKey) -> tuple[bool, float, QueueKey]:
        summary, advised = queues.summaries[queue], advices[queue].guarantee
        moved = 0 if advised is None else abs(advised[-1] - np.nan_to_num(summary.guarantee[-1]))
        return not _is_starved(summary), -np.nan_to_num(moved), queue

    table = ResultTable(
        key="yarn",
        title="YARN: starved queues, then the largest changes",
        columns=numbers("demand", "guarantee", "median", "p95", "peak", "advised guarantee"),
        rows=[_row(queues, queue, advices[queue]) for queue in sorted(listed, key=order)],
        notes=[
            "Demand is allocated plus pending. Change the shares of a parent's children together: they add up to 100."
        ],
    )
    return [_backtest(queues, advices, question.config.yarn.advice), table, *applications.tables()]


def _is_starved(summary: QueueSummary) -> bool:
    return summary.waited >= _STARVED * summary.measured


def _row(queues: QueueHistories, queue: QueueKey, advice: QueueAdvice) -> Row:
    summary = queues.summaries[queue]
    advised = np.full(len(RESOURCES), nan) if advice.guarantee is None else advice.guarantee
    record: dict[str, str | float | None] = {**queue._asdict()}
    lines = []
    for resource, demand, guarantee, peak, after in zip(
        RESOURCES, queues.demand_of(queue), summary.guarantee, summary.peak, advised, strict=True
    ):
        median, high = (nan if isnan(peak) else percentile(demand, percent) for percent in (50, 95))
        amounts = {"guarantee": guarantee, "demand_median": median, "demand_p95": high, "demand_peak": peak}
        record |= {_KEYS[resource].format(name): figure(value) for name, value in amounts.items()}
        lines.append([_TITLES[resource], *map(shown, (*amounts.values(), after))])
    reason = advice.reason
    if not isnan(advice.share):
        now = "" if isnan(advice.now) else f", where it has {shown(advice.now, '%')}"
        reason = f"Give it {shown(advice.share, '%')} of {queue.parent.queue}{now}. {reason}"
    if summary.waited:
        reason += f" It waited below its guarantee for {lasting(summary.waited)}."
    if _is_starved(summary):
        reason += " A larger share will not end that: look at preemption, and at its user and ApplicationMaster limits."
    record |= {
        "waited_below_guarantee_seconds": figure(summary.waited),
        "share_now_percent": figure(advice.now),
        "share_percent": figure(advice.share),
        "starved": bool(_is_starved(summary)),
        "worth_a_change": bool(advice.is_worthwhile),
        "coverage_percent": figure(summary.coverage),
        "reason": reason,
    }
    verdict = "no advice" if isnan(advice.share) else "change" if advice.is_worthwhile else "not worth a change"
    return Row(
        record=record,
        name="/".join(filter(None, (queue.cluster, queue.queue)))
        + (f" on {queue.partition}" if queue.partition else ""),
        cells=lines,
        verdict=f"starved, {verdict}" if _is_starved(summary) else verdict,
        urgent=_is_starved(summary),
        explanation=reason,
        charts=lambda: [
            UsageChart(f"Demand, {_TITLES[resource]}", demand, {"now": figure(now), "advised": figure(after)})
            for resource, demand, now, after in zip(
                RESOURCES, queues.demand_of(queue), summary.guarantee, advised, strict=True
            )
        ],
    )


def _backtest(queues: QueueHistories, advices: dict[QueueKey, QueueAdvice], settings: YarnAdvice) -> ResultTable:
    """How much of the later demand each set of shares guarantees. Parents repeat it, so only leaves count."""
    parents = {queue.parent for queue in advices}
    split = Split(queues.period, (queues.demand_of(queue)[-1] for queue in advices))
    wanted, guaranteed, judged = 0.0, np.zeros(2), 0
    for queue, advice in advice_for(queues, settings, lambda demand: split(demand)[0]).items():
        if queue not in parents and advice.guarantee is not None:
            size = queues.summaries[queue.root].guarantee[-1]
            later = np.minimum(split(queues.demand_of(queue))[1][-1], size)
            sizes = np.nan_to_num([queues.summaries[queue].guarantee[-1], advice.guarantee[-1]])
            wanted += np.nansum(later)
            guaranteed += np.nansum(np.minimum(later, sizes[:, None]), axis=1)
            judged += 1
    rows = [
        Row(
            record={"rule": key, "queues": judged, "demand_guaranteed_percent": percent_of(amount, wanted)},
            name=name,
            cells=[[shown(percent_of(amount, wanted), "%")]],
        )
        for key, name, amount in zip(
            ("today", "allocgauge"), ("today's shares", "this advice"), guaranteed, strict=True
        )
    ]
    note = f"{split.method}, which the rule had not seen. Demand above a guarantee must borrow, or wait."
    return ResultTable(
        key="yarn_backtest",
        title="YARN: the rule, tried on this history",
        columns=numbers("demand for memory that was guaranteed"),
        rows=rows if wanted else [],
        notes=[note if wanted else "No queue has enough history to be advised from one part and judged on another."],
    )
