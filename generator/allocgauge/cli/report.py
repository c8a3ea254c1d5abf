import sys
from collections.abc import Sequence

import typer

from allocgauge import atomic
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.doctor.findings import faults
from allocgauge.backends.prometheus.telemetry import PrometheusTelemetry, Telemetry
from allocgauge.cli.options import CaFile, ConfigFile, Datadog, load
from allocgauge.cli.probing import At, Form, Format, Html, PrometheusUrl, moment, packs_on
from allocgauge.probe import report_formats
from allocgauge.probe.report import Report, compare
from allocgauge.tables.text import printable


def report(
    config_file: ConfigFile = None,
    prometheus: PrometheusUrl = None,
    datadog: Datadog = False,
    form: Form = Format.text,
    html: Html = None,
    at: At = None,
    ca_file: CaFile = None,
) -> None:
    """Print the usual figure beside the right one, worst gap first."""

    config = load(config_file)
    packs = packs_on(config, prometheus, datadog)
    sources: Sequence[Telemetry]
    if prometheus is None:
        from allocgauge.backends.datadog.api import DatadogApi
        from allocgauge.backends.datadog.telemetry import DatadogTelemetry

        account = DatadogApi(ca_file, moment(at))
        time, sources, cautions = account.at, [DatadogTelemetry(pack, config, account) for pack in packs], []
    else:
        api = PrometheusApi(prometheus, ca_file, moment(at))
        time, sources = api.at, [one for pack in packs for one in PrometheusTelemetry.of_each_source(pack, config, api)]
        cautions = [caution for pack in packs for caution in faults(pack, config, api)]
    for caution in cautions:
        print(f"caution: {printable(caution)}", file=sys.stderr)

    result = Report(time, compare(sources), cautions)
    if not result.rows:
        print("There is no figure to report. allocgauge doctor says why.", file=sys.stderr)
        raise typer.Exit(1)
    if html:
        from allocgauge.probe.report_page import page

        atomic.write_text(html, page(result))
    if form == Format.text:
        print(report_formats.as_text(result, config.top), end="")
    else:
        print((report_formats.as_json if form == Format.json else report_formats.as_csv)(result), end="")
