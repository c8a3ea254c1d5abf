"""What `init`, `doctor` and `report` look for in Nomad's live telemetry.

`diagnosis.py` declares it all. It takes the search for live names from `discovery.py`, and the reasons why a signal can
be empty from `absences.py`.
"""
