"""What a pack declares: signals, alerts, boards, diagnosis, and how each source spells its telemetry."""
