"""An example pack: how full Slurm's partitions are, from the gauges of vpenso/prometheus-slurm-exporter."""

from allocgauge.expr import Metric, Ratio, Unit
from allocgauge.kit.lint import figures, patterns
from allocgauge.kit.lint.checks import Gauge, Gauges, Intent, Knowledge, Mistake, Query, Settings
from allocgauge.kit.lint.shape import MetricSelector
from allocgauge.kit.settings.pack import PackConfig, PackSettings
from allocgauge.model.alerts import Alert, Step
from allocgauge.model.boards import Board, Chart, Table
from allocgauge.model.diagnosis import Comparison, Diagnosis, Together, Usual
from allocgauge.model.dimensions import Dimension
from allocgauge.model.prometheus import PrometheusSource, Series
from allocgauge.model.signals import Signal
from allocgauge.pack import Pack


class SlurmConfig(PackConfig):
    slurm: PackSettings = PackSettings()
    """The Slurm pack."""


def _cpus(state: str) -> Metric:
    return Metric(f"slurm_partition_cpus_{state}", Unit.COUNT, frozenset({"cluster", "partition"}), family="partition")


ALLOCATED, OUT_OF_SERVICE, TOTAL = _cpus("allocated"), _cpus("other"), _cpus("total")
# The exporter leaves out a gauge that is 0.
IN_USE = ALLOCATED | TOTAL * 0
USABLE = (TOTAL - OUT_OF_SERVICE) | TOTAL

CPUS_OF_USABLE = Signal(
    id="slurm.partition.cpus.of_usable",
    title="CPUs allocated, of usable",
    formula=Ratio.together(IN_USE, USABLE),
    definition="CPUs allocated / CPUs that are in service",
    reading="At 100% new jobs wait. Partitions can share nodes, so read each by itself.",
    per=("partition",),
)

BOARD = Board(
    key="partitions",
    title="Partitions",
    description="How full each partition is.",
    variables=("partition",),
    values_from=(TOTAL,),
    rows=((Chart("Over time", (CPUS_OF_USABLE,), by=("partition",)), Table("Now", (CPUS_OF_USABLE,), ("partition",))),),
)

PARTITION_FULL = Alert(
    name="SlurmPartitionFull",
    signal=CPUS_OF_USABLE,
    by=("partition",),
    critical=95,
    minutes=30,
    severity="warning",
    summary="A Slurm partition is full",
    impact="New jobs wait.",
    steps=(Step("`sinfo --list-reasons --partition='{partition}'` says which nodes are out of service, and why."),),
    board=BOARD.key,
)


STATES = ("allocated", "other", "total")
CPUS = Gauges(
    tuple(Gauge(f"slurmpartitioncpus{state}", "cpu", "CPUs", state, (CPUS_OF_USABLE.id,)) for state in STATES)
)


def _allocated_over_total(query: Query) -> list[MetricSelector]:
    if patterns.read_in(CPUS.playing("other"), query.tree):
        return []
    over_total = patterns.divides_by(CPUS.playing("total"), query.tree)
    return patterns.read_in(CPUS.playing("allocated"), query.tree) if over_total else []


def _signal_meant(query: Query, reading: figures.ParsedFigure) -> Signal | None:
    return CPUS_OF_USABLE if reading.form == "allocated / total" else None


def _intent(query: Query, series: MetricSelector, settings: Settings) -> Intent:
    return Intent(
        signals=CPUS.signals_for(series),
        settings=settings,
        filters=series.filters,
        dimensions={"partition": "partition"},
        members=("partition",),
    )


COUNTS_DRAINED_NODES = Mistake(
    id="slurm-counts-drained-nodes",
    summary="Allocated CPUs are divided by all CPUs, those of drained and down nodes included.",
    consequence="A full partition with half of its nodes out of service reads 50.",
    remedy="Take the CPUs in the state `other` off the total.",
    find=_allocated_over_total,
    correct=lambda query, series: figures.as_signal(CPUS, _signal_meant, query, series),
    wrong="slurm_partition_cpus_allocated / slurm_partition_cpus_total",
    near_miss="slurm_partition_cpus_allocated / (slurm_partition_cpus_total - slurm_partition_cpus_other)",
)

SLURM = Pack(
    name="slurm",
    title="Slurm",
    config=SlurmConfig,
    signals=(CPUS_OF_USABLE,),
    alerts=(PARTITION_FULL,),
    boards=(BOARD,),
    dimensions=(Dimension("partition", "Slurm partitions.", owned=True),),
    prometheus=lambda config: PrometheusSource(
        names={metric: Series(metric.name) for metric in (ALLOCATED, OUT_OF_SERVICE, TOTAL)}, labels={}
    ),
    lint=Knowledge(mentions="slurm", metrics="slurm_", mistakes=(COUNTS_DRAINED_NODES,), intent=_intent),
    diagnosis=Diagnosis(
        setup="Run prometheus-slurm-exporter on one host that has Slurm's commands, and scrape it.",
        targets=(TOTAL,),
        leader=TOTAL,
        own_labels=("partition",),
        together=(Together((TOTAL,), also_proven_by=(ALLOCATED,)),),
        comparisons=(
            Comparison(CPUS_OF_USABLE, ("partition",), (Usual("of all CPUs, it is", Ratio.together(IN_USE, TOTAL)),)),
        ),
    ),
)
