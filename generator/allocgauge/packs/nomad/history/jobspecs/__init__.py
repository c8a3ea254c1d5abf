"""Advice, written into the job files that users keep."""
