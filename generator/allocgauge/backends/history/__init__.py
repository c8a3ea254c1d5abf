"""What Prometheus and Datadog share when they are asked about the past."""
