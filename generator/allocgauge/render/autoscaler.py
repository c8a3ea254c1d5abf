"""Scaling policies for the Autoscaler's Prometheus and Datadog plugins."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.prometheus.queries import PrometheusQueries
from allocgauge.documents import Document
from allocgauge.expr import Match, OverTime
from allocgauge.expr.numbers import duration, number
from allocgauge.model.scaling import ScalingCheck, ScalingPolicy
from allocgauge.model.signals import Approximate, Signal, Unavailable
from allocgauge.render.hcl import attributes, block

# The target-value strategy reads only the last point of its window, so the query itself must smooth.
# It takes a median, since a stopping task can report one absurd reading. Scrapes twice as far apart as the config says
# show that reading at two steps, and five steps outvote those.
SMOOTHED_SCRAPES = 5
DATADOG_SMOOTHING_SECONDS = 120
DATADOG_LAG_SECONDS = 60
DATADOG_INTERVAL_SECONDS = 60


@dataclass(frozen=True)
class _Plugin:
    name: str
    query: Callable[[tuple[Signal, ...], tuple[Match, ...]], str]
    window: dict[str, str]
    interval: int
    settling: int  # how long a change of count takes to show fully in the query
    config: dict[str, str]
    config_note: str
    notes: Callable[[ScalingPolicy], Iterable[str]]


def for_prometheus(policies: Sequence[ScalingPolicy], queries: PrometheusQueries) -> Iterator[Document]:
    dialect = queries.dialect

    def query(signals: tuple[Signal, ...], where: tuple[Match, ...]) -> str:
        guessed = dialect.grouped.clusters
        figure = reduce(or_, (queries.tree(signal, ["cluster"] if guessed else [], where) for signal in signals))
        smoothed = dialect.compile(OverTime("median", figure, SMOOTHED_SCRAPES))
        # scalar() is NaN unless there is just one series, and the comparison drops that.
        return f"vector(scalar({smoothed})) >= 0" if guessed else smoothed

    def notes(policy: ScalingPolicy) -> Iterator[str]:
        if guessed := dialect.grouped.clusters:
            yield f"The query gives nothing if what it reads differs in any of the labels {', '.join(guessed)}."
            yield f"Then set {queries.section}.cluster_label in the config, to a label or to none."

    plugin = _Plugin(
        "prometheus",
        query,
        {"query_window": dialect.window(1)},
        interval=dialect.scrape_seconds,
        settling=(SMOOTHED_SCRAPES + 1) * dialect.scrape_seconds,
        config={"address": "http://127.0.0.1:9090"},
        config_note="Set the address of the Prometheus that scrapes the cluster.",
        notes=notes,
    )
    return _documents(policies, plugin)


def for_datadog(policies: Sequence[ScalingPolicy], queries: DatadogQueries) -> Iterator[Document]:
    def best(signals: tuple[Signal, ...]) -> Signal:
        return next(one for one in signals if not isinstance(queries.variant(one), Unavailable))

    def query(signals: tuple[Signal, ...], where: tuple[Match, ...]) -> str:
        figure = queries.of_one_environment(best(signals), where)
        return f"moving_rollup(median_5({figure}), {DATADOG_SMOOTHING_SECONDS}, 'avg')"

    def notes(policy: ScalingPolicy) -> Iterator[str]:
        if queries.may_mix_environments(policy.where):
            yield (
                "While these names occur in several environments, the query gives no value and the count stays. "
                "Then add env:NAME to the config's datadog.selector."
            )
        calls = len(policy.checks) * 3600 // DATADOG_INTERVAL_SECONDS
        yield f"Makes {calls} calls an hour to the query API. query_window_offset allows for ingestion lag."
        for check in policy.checks:
            signal = best(check.signals)
            if signal is not check.signals[0]:
                yield f"Check {check.name} reads {signal.id}, since Datadog cannot give {check.signals[0].id}."
            if isinstance(variant := queries.variant(signal), Approximate):
                yield f"Check {check.name} is approximate. {variant.bound}"

    plugin = _Plugin(
        "datadog",
        query,
        {"query_window": "5m", "query_window_offset": duration(DATADOG_LAG_SECONDS)},
        interval=DATADOG_INTERVAL_SECONDS,
        settling=DATADOG_SMOOTHING_SECONDS + DATADOG_LAG_SECONDS + DATADOG_INTERVAL_SECONDS,
        config={"site": "datadoghq.com"},
        config_note="Set your site. The keys come from DD_API_KEY and DD_APP_KEY in the Autoscaler's environment.",
        notes=notes,
    )
    return _documents(policies, plugin)


def _documents(policies: Sequence[ScalingPolicy], plugin: _Plugin) -> Iterator[Document]:
    folder = f"queries/autoscaler/{plugin.name}"
    if policies:
        config = block("config =", (), attributes(plugin.config))
        apm = block("apm", [plugin.name], attributes({"driver": plugin.name}), config)
        yield Document(f"{folder}/apm.hcl", f"# For the Autoscaler's agent config. {plugin.config_note}\n{apm}\n")
    for policy in policies:
        limits: dict[str, str | float] = {"enabled": True, "min": policy.minimum, "max": policy.maximum}
        body = [
            _timing(plugin.interval, policy.cooldown or plugin.settling),
            *(_check(plugin, check, policy.where) for check in policy.checks),
        ]
        notes = _notes(policy, plugin)
        if policy.in_job:
            scaling = block("scaling", (), attributes(limits), block("policy", (), *body))
            yield Document(f"{folder}/blocks/{policy.name}.hcl", f"# For a group block.\n{notes}{scaling}\n")
        if not policy.fill_in:
            target = block("target", [policy.plugin], attributes(policy.plugin_config))
            head = attributes({"type": "horizontal" if policy.in_job else "cluster", **limits})
            scaling = block("scaling", [policy.name], head, block("policy", (), *body, target))
            yield Document(f"{folder}/policies/{policy.name}.hcl", f"# For the policy folder.\n{notes}{scaling}\n")


def _timing(interval: int, cooldown: int) -> str:
    return attributes({"evaluation_interval": duration(interval), "cooldown": duration(cooldown)})


def _check(plugin: _Plugin, check: ScalingCheck, where: tuple[Match, ...]) -> str:
    source = attributes({"source": plugin.name, "query": plugin.query(check.signals, where), **plugin.window})
    strategy = block("strategy", ["target-value"], attributes({"target": number(check.target)}))
    return block("check", [check.name], source, strategy)


def _notes(policy: ScalingPolicy, plugin: _Plugin) -> str:
    fill_in = "Replace each your_... in the query with the literal name: no variable is expanded there."
    return "".join(f"# {note}\n" for note in (*([fill_in] if policy.fill_in else []), *plugin.notes(policy)))
