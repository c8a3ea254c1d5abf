"""What Nomad's metrics are called in each backend."""
