import pytest

from tests.support.packs import PACKS
from tests.support.scrapes import nomad_scrape, yarn_scrape

CPU = "nomad.cpu.of_reservation"


def test_the_printed_query_runs_as_it_is(cli, prometheus):
    code, out, err = cli("query", CPU, "--where", "job=burner-exec")
    assert (code, err, out.count("\n")) == (0, "", 1)
    assert prometheus.replay([nomad_scrape("burner")]).value(out) == pytest.approx(299.1, abs=0.05)


@pytest.mark.parametrize("exporter", ["builtin", "jmx", "jmx-lowercase"])
def test_a_queue_figure_is_of_root_unless_a_queue_is_named(cli, prometheus, exporter):
    replay = prometheus.replay([yarn_scrape("over-guarantee", exporter)] * 5)
    config = f"yarn: {{prometheus: {{exporter: {exporter}}}}}"

    def figure(*options):
        return cli("query", "yarn.queue.vcores.of_guarantee", *options, config=config).out

    assert replay.value(figure()) == pytest.approx(100 * 14 / 16)
    assert replay.value(figure("--where", "queue=root.a", "--where", "partition=")) == pytest.approx(220)
    assert replay.by(figure("--by", "queue"), "queue")["root.b"] == pytest.approx(60)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nomad.cpu.of_reservaton"], f"did you mean '{CPU}'"),
        ([CPU, "--by", "jobs"], "did you mean 'job'"),
        ([CPU, "--where", "job"], "DIM=VALUE"),
        ([CPU, "--where", "job=a", "--where", "job=b"], "two values"),
        ([CPU, "--by", "cluster"], "nomad.prometheus.cluster_label"),
        ([CPU, "--backend", "datadog", "--recorded"], "no recording rules"),
        ([CPU, "--backend", "influx"], "prometheus"),
        (["nomad.telemetry.unmeasured_nodes", "--backend", "datadog"], "on Datadog"),
    ],
)
def test_a_bad_request_is_a_usage_error(cli, arguments, words):
    code, out, err = cli("query", *arguments)
    assert (code, out) == (2, "")
    assert words in err


def test_signals_lists_each_id_first_on_its_line(cli):
    listed = [line.split()[0] for line in cli("signals").out.splitlines()]
    assert listed == [signal.id for pack in PACKS for signal in pack.signals]
    assert len(set(listed)) == len(listed)
