"""`advise` and `usage`: reading a period from either backend, and writing what a pack makes of it."""
