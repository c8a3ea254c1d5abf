"""Signals as queries, for one pack on one backend, as the config has it."""
