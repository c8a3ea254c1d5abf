"""What `init` and `doctor` find out from a Datadog account."""
