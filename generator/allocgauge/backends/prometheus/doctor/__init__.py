"""What `init` and `doctor` find out from a live Prometheus."""
