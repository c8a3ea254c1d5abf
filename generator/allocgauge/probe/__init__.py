"""Questions to live telemetry, for `init`, `doctor` and `report`. What to ask is in each pack's diagnosis."""
