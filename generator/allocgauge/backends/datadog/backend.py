"""What allocgauge writes for Datadog."""

from collections.abc import Iterator, Mapping, Sequence

from allocgauge.alerting.instances import AlertInstance
from allocgauge.backends.base import ApmPlugin, Backend, Correction, CorrectionRequest, StarterKey, Unsupported
from allocgauge.backends.datadog.coverage import coverage
from allocgauge.backends.datadog.dashboard import dashboard
from allocgauge.backends.datadog.monitors import monitors
from allocgauge.backends.datadog.queries import DatadogQueries
from allocgauge.backends.datadog.text import Term, constant
from allocgauge.config.model import Config
from allocgauge.documents import Document, EmittedQuery
from allocgauge.errors import UsageError
from allocgauge.expr import Match
from allocgauge.expr.numbers import duration
from allocgauge.model.scaling import ScalingPolicy
from allocgauge.model.signals import Approximate, Signal, Unavailable
from allocgauge.pack import Pack

_STARTER_KEYS = {
    "group_by_env": StarterKey("true", "whether every Agent has an env tag; unset, each monitor gets a twin"),
    "cluster_label": StarterKey("cluster", "tells clusters apart; every Agent needs this tag"),
    "selector": StarterKey("env:prod", "added to every query"),
}
# The Autoscaler's target-value strategy reads only the last point of its window, so the query itself must smooth.
SMOOTHING_SECONDS = 120
LAG_SECONDS = 60
INTERVAL_SECONDS = 60


class Datadog(Backend):
    name, title = "datadog", "Datadog"

    def queries(self, pack: Pack, config: Config) -> DatadogQueries:
        return DatadogQueries(pack, config)

    def documents(self, config: Config, alerts: Mapping[Pack, Sequence[AlertInstance]]) -> Iterator[Document]:
        for pack, instances in alerts.items():
            queries = self.queries(pack, config)
            yield dashboard(pack, config, queries, instances)
            yield from monitors(pack, config, queries, instances)
            yield from _query_files(pack, queries)
            yield from (Document(path, body) for path, body in queries.source.agent_configs.items())

    def scaling_plugin(self, pack: Pack, config: Config) -> ApmPlugin:
        queries = self.queries(pack, config)

        def first_available(signals: tuple[Signal, ...]) -> Signal:
            return next(signal for signal in signals if not isinstance(queries.variant(signal), Unavailable))

        def query(signals: tuple[Signal, ...], where: tuple[Match, ...]) -> str:
            figure = queries.of_one_environment(first_available(signals), where)
            return f"moving_rollup(median_5({figure}), {SMOOTHING_SECONDS}, 'avg')"

        def notes(policy: ScalingPolicy) -> Iterator[str]:
            if queries.may_mix_environments(policy.where):
                yield (
                    "While these names occur in several environments, the query gives no value and the count stays. "
                    "Then add env:NAME to the config's datadog.selector."
                )
            calls = len(policy.checks) * 3600 // INTERVAL_SECONDS
            yield f"Makes {calls} calls an hour to the query API. query_window_offset allows for ingestion lag."
            for check in policy.checks:
                signal = first_available(check.signals)
                if signal is not check.signals[0]:
                    yield f"Check {check.name} reads {signal.id}, since Datadog cannot give {check.signals[0].id}."
                if isinstance(variant := queries.variant(signal), Approximate):
                    yield f"Check {check.name} is approximate. {variant.bound}"

        return ApmPlugin(
            query=query,
            window={"query_window": "5m", "query_window_offset": duration(LAG_SECONDS)},
            interval=INTERVAL_SECONDS,
            settling=SMOOTHING_SECONDS + LAG_SECONDS + INTERVAL_SECONDS,
            config={"site": "datadoghq.com"},
            config_note="Set your site. The keys come from DD_API_KEY and DD_APP_KEY in the Autoscaler's environment.",
            notes=notes,
        )

    def correction(self, pack: Pack, config: Config, request: CorrectionRequest) -> Correction:
        if request.extreme_over:
            raise Unsupported(f"Datadog cannot take the {request.extreme}imum of ratios")
        config = pack.with_settings(config, self.name, {**request.settings, "selector": request.selector})
        queries = self.queries(pack, config)
        query = queries.query(request.signal, request.by, request.where)
        if len(query.cases) > 1 and not request.may_be_several:
            raise Unsupported("on Datadog, the signal takes several queries")
        variant = queries.variant(request.signal)
        notes = [f"Approximate: {variant.bound}"] if isinstance(variant, Approximate) else []
        match list(query.cases.values()):
            case [Term("*", (factor, Term("/") as ratio))] if factor == constant(100):
                return Correction(query.inline, ratio.print(str), notes)
        return Correction(query.inline, None, notes)

    def starter_keys(self, pack: Pack, defaults: Config) -> Mapping[str, StarterKey]:
        if not pack.datadog:
            return {}
        choices = filter(None, (pack.diagnosis.datadog_source, pack.diagnosis.if_sparse))
        return {choice.key: StarterKey(choice.options[0], choice.about) for choice in choices} | _STARTER_KEYS


def _query_files(pack: Pack, queries: DatadogQueries) -> Iterator[Document]:
    """Each signal as a bare query, in the grouping in which it is usually read."""
    for signal in pack.signals:
        if isinstance(variant := queries.variant(signal), Unavailable):
            continue
        by = [dim for dim in ("cluster", *signal.per, *variant.needs) if dim in variant.formula.dims]
        try:
            query = queries.query(signal, by).inline
        except Unsupported as error:
            remedy = "give it another formula in the pack's Datadog source, or declare it Unavailable there"
            raise UsageError(f"{signal.id}: {error}; {remedy}") from None
        yield Document(f"queries/datadog/{signal.id}.txt", f"{query}\n", queries=(EmittedQuery("datadog", query),))
    yield Document(f"queries/datadog/{pack.name}-coverage.md", f"# {coverage(pack, queries)}")
