"""Nomad's signals. They read its metrics directly, since its telemetry is the same everywhere."""
