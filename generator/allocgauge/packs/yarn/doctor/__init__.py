"""What `init`, `doctor` and `report` look for in YARN's live telemetry.

`diagnosis.py` declares it all. It takes the search for live names from `discovery/`, and the reasons why a signal can
be empty from `absences.py`.
"""
