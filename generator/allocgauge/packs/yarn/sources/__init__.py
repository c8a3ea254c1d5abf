"""The kinds of telemetry from which YARN's facts can be had."""
