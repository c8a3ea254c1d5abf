"""Builds a signal's Datadog formula from the way in which a source reads each of the signal's facts."""
