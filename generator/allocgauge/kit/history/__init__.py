"""What a pack needs for `advise` and `usage`: a way to read the past, and tables to fill."""
