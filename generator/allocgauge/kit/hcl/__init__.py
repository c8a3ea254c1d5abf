"""HCL, as python-hcl2 parses it. Its parser is slow to load, so import this only where a file is read."""
