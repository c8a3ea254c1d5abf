"""How each kind of telemetry gives the facts."""
