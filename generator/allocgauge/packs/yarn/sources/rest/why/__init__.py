"""`allocgauge why`: the exporter's verdicts in words, each with the property to change."""
