import sys

import typer

from allocgauge import atomic
from allocgauge.cli.options import CaFile, ConfigFile, Datadog, load
from allocgauge.cli.probing import At, Form, Html, PrometheusUrl, TableFormat, connect
from allocgauge.probe import report_formats
from allocgauge.probe.report import Report, compare
from allocgauge.tables.text import printable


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
    for caution in cautions:
        print(f"caution: {printable(caution)}", file=sys.stderr)

    result = Report(connection.at, compare(sources), cautions)
    if not result.rows:
        print("There is no figure to report. allocgauge doctor says why.", file=sys.stderr)
        raise typer.Exit(1)
    if html:
        from allocgauge.probe.report_page import page

        atomic.write_text(html, page(result))
    if form == TableFormat.text:
        print(report_formats.as_text(result, config.top), end="")
    else:
        print((report_formats.as_json if form == TableFormat.json else report_formats.as_csv)(result), end="")
