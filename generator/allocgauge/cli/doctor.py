import typer

from allocgauge.backends.checkup import excusing_absence, lines
from allocgauge.backends.prometheus.api import PrometheusApi
from allocgauge.backends.prometheus.doctor.signals import examine
from allocgauge.cli.options import CaFile, ConfigFile, Datadog, load
from allocgauge.cli.probing import At, PrometheusUrl, moment, packs_on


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
        from allocgauge.backends.datadog.api import DatadogApi
        from allocgauge.backends.datadog.doctor.signals import examine_account

        checkups = examine_account(packs, config, DatadogApi(ca_file, moment(at)))
    else:
        api = PrometheusApi(prometheus, ca_file, moment(at))
        checkups = [one for pack in packs for one in examine(pack, config, api)]
    checkups = excusing_absence(checkups, config)
    print(*lines(checkups), sep="\n")
    if not all(checkup.healthy for checkup in checkups):
        raise typer.Exit(1)
