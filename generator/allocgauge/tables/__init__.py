"""One table, as text, JSON, CSV or HTML."""
