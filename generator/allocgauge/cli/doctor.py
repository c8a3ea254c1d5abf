import typer

from allocgauge.cli.options import CaFile, ConfigFile, Datadog, load
from allocgauge.cli.probing import At, PrometheusUrl, moment, packs_on
from allocgauge.probe.checkup import excusing_absence, lines
from allocgauge.probe.doctor import examine
from allocgauge.probe.prometheus_api import PrometheusApi


def doctor(
    config_file: ConfigFile = None,
    prometheus: PrometheusUrl = None,
    datadog: Datadog = False,
    at: At = None,
    ca_file: CaFile = None,
) -> None:
    """Say whether each signal has data, and if not, what to change. Exit 1 on a fault."""

    config = load(config_file)
    packs = packs_on(config, prometheus, datadog)
    if prometheus is None:
        from allocgauge.probe.datadog_api import DatadogApi
        from allocgauge.probe.datadog_doctor import examine_account

        checkups = examine_account(packs, config, DatadogApi(ca_file, moment(at)))
    else:
        api = PrometheusApi(prometheus, ca_file, moment(at))
        checkups = [one for pack in packs for one in examine(pack, config, api)]
    checkups = excusing_absence(checkups, config)
    print(*lines(checkups), sep="\n")
    if not all(checkup.healthy for checkup in checkups):
        raise typer.Exit(1)
