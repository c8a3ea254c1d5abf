"""From an alert and its config to the rules and monitors that it needs, on any backend."""
