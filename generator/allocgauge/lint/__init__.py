"""Checks anyone's dashboards, monitors, rules and scaling policies. The packs say which figures mislead."""
