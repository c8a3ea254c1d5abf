"""What people's pipelines do to a scrape."""

import re

from tests.support.processes import FIXTURES
from tests.support.scrapes import scrape

COUNTERS = "(nomad_client_allocs_(complete|failed|restart|oom_killed|running|cpu_total_ticks_count))$"


def dropping(pattern, scrape):
    return [(labels, value) for labels, value in scrape if not re.fullmatch(pattern, labels["__name__"])]


def keeping(pattern, scrape):
    return [(labels, value) for labels, value in scrape if re.fullmatch(pattern, labels["__name__"])]


def renaming(pattern, replacement, scrape, label="__name__"):
    return [(labels | {label: re.sub(pattern, replacement, labels.get(label, ""))}, value) for labels, value in scrape]


def from_instances(pattern, scrape):
    return [(labels, value) for labels, value in scrape if re.fullmatch(pattern, labels["instance"])]


def relabelling(names, scrape):
    """`names` is {old label: new label}."""
    return [({names.get(label, label): text for label, text in labels.items()}, value) for labels, value in scrape]


def on_localhost(scrape, label):
    """An agent on each host scrapes its own loopback, and adds a label for the host."""
    return [(labels | {"instance": "localhost:1", label: labels["instance"]}, value) for labels, value in scrape]


def case(name, instance="node-{}:1"):
    """One of fixtures/telemetry, in which each page is a target."""
    pages = sorted((FIXTURES / "telemetry" / name).glob("*.prom"))
    scrapes = (scrape(page.read_text(), job="agent", instance=instance.format(at)) for at, page in enumerate(pages))
    return [series for found in scrapes for series in found if series[0]["__name__"] != "up"]
