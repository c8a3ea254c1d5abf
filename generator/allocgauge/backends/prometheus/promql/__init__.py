"""Expression trees to PromQL. All quoting and escaping of PromQL happens here."""
