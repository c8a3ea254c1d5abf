"""Nomad's signals. They read its metrics directly, since its telemetry is the same everywhere."""

from allocgauge.packs.nomad.signals import events, nodes, tasks

SIGNALS = (*tasks.SIGNALS, *events.SIGNALS, *nodes.SIGNALS)
