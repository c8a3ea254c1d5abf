"""What `init` and `doctor` find out from a live Prometheus.

A pack's survey turns the live series into target groups (`model/discovery.py`). From there:

- `sources.py` merges the target groups into the sources that a config should have.
- `survey.py` and `cluster_labels.py` read a source's series for the rest of its settings.
- `first_look.py` puts those together for `init`.
- `targets.py` says which targets an existing config reads, and `mismatches.py` what it has wrong about them.
- `checks.py` compares a config with what `survey.py` and `cluster_labels.py` read.
- `findings.py` runs all of those checks in order, and gathers their findings.
- `signals.py` then queries every signal, and explains each one that is empty.
"""
