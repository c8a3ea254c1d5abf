"""A monitor's message: the template from which Datadog writes what a person reads when paged."""

import re

from allocgauge.alerting.instances import AlertInstance
from allocgauge.backends.datadog.dashboard import dashboard_title
from allocgauge.backends.datadog.watched import Watched
from allocgauge.backends.links import runbook_url
from allocgauge.backends.prose import numbered, suffix
from allocgauge.config.model import Config
from allocgauge.model.alerts import DATADOG, Severity
from allocgauge.model.datadog import tag
from allocgauge.pack import Pack


def message(pack: Pack, config: Config, source_id: str, instance: AlertInstance, figure: Watched) -> str:
    alert = instance.alert
    places = [f"{key} {_variable(key)}" for keys in figure.notified.values() for key in keys]
    if alert.op == "missing" and "cluster" not in figure.notified:  # the monitor of one expected cluster
        places = [tag("cluster", instance.selection.where[0].values[0]).replace(":", " ", 1)]
    places += [f"the {name}" for name in figure.implied]
    place = f" for {', '.join(places)}" if places else ""
    finding = "no data" if alert.op == "missing" else '{{eval "round(value, 1)"}}' + suffix(alert.signal.unit)
    finding = f"at most {finding}" if figure.watch.critical_if else finding
    steps = numbered(step.text for step in alert.steps_for(config) if step.suits([DATADOG, source_id]))
    advice = [
        f"{alert.signal.title}: {finding}{place}.",
        alert.impact,
        figure.watch.false_alarm,
        steps.format_map({dim: _variable(keys[-1]) for dim, keys in figure.notified.items() if keys}),
        figure.bound and f"The figure is approximate. {figure.bound}",
        *(f"{name}: {literal(text)}" for name, text in instance.annotations.items() if name != "summary"),
    ]
    dashboard = f"{dashboard_title(pack, config)}, under {pack.board(alert.board).title}"
    runbook = "" if "runbook_url" in instance.annotations else f"[Runbook]({runbook_url(config, alert)}). "
    paragraphs = [
        "{{^is_recovery}}\n" + "\n\n".join(filter(None, advice)) + "\n{{/is_recovery}}",
        "{{#is_recovery}}" + f"Recovered{place}." + "{{/is_recovery}}",
        f"{runbook}Dashboard: {dashboard}.",
        _handles(instance, figure),
    ]
    return "\n\n".join(filter(None, paragraphs))


def severity_of(instance: AlertInstance, figure: Watched) -> Severity:
    """The monitor's severity. One that can fire while all is well is a warning at most."""
    return "warning" if figure.watch.false_alarm and instance.severity == "critical" else instance.severity


def _handles(instance: AlertInstance, figure: Watched) -> str:
    """Both thresholds' handles hear of every recovery, so that a page which eases to a warning is still resolved."""
    severities = severity_of(instance, figure), instance.milder_severity
    on_alert, on_warning = (" ".join(instance.handles.get(severity, ())) for severity in severities)
    if instance.warning is None or on_alert == on_warning:
        return on_alert
    blocks = (("is_warning", on_alert), ("is_alert", on_warning))
    return "\n".join(f"{{{{^{state}}}}} {handles} {{{{/{state}}}}}" for state, handles in blocks if handles)


def literal(text: str) -> str:
    """Datadog would expand `{{`, and notify whatever follows an `@`. A space of no width breaks both up."""
    return re.sub(r"\{(?=\{)|(?<![\w/])@", "\\g<0>\N{ZERO WIDTH SPACE}", text)


def _variable(key: str) -> str:
    return f"{{{{{f'[{key}]' if '.' in key else key}.name}}}}"
