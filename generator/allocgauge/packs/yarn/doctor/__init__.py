"""What `init`, `doctor` and `report` look for in YARN's live telemetry."""
