"""What `init`, `doctor` and `report` look for in Nomad's live telemetry."""
