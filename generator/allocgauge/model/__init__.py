"""What a pack declares: signals, alerts, boards, settings, lint patterns, and how each source spells its telemetry."""
