from allocgauge.cli.options import CaFile, ConfigFile, Datadog, load
from allocgauge.cli.probing import At, Form, Html, PrometheusUrl, TableFormat, connect, show
from allocgauge.probe.report import report_of


def report(
    config_file: ConfigFile = None,
    prometheus: PrometheusUrl = None,
    datadog: Datadog = False,
    form: Form = TableFormat.text,
    html: Html = None,
    at: At = None,
    ca_file: CaFile = None,
) -> None:
    """Print the usual figure beside the right one, worst gap first."""

    config = load(config_file)
    connection, packs = connect(config, prometheus, datadog, ca_file, at)
    sources = [source for pack in packs for source in connection.telemetry_of_each_source(pack, config)]
    cautions = [caution for pack in packs for caution in connection.cautions(pack, config)]
    show(report_of(sources, connection.at, cautions), "There is no figure to report.", config.top, form, html)
