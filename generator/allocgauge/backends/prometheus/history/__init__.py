"""The past, from Prometheus. docs/explanation/showback.md says how time is measured."""
