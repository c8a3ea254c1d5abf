"""A seeded fleet that knows its own truth. It imports nothing from allocgauge, so it cannot share a mistake with it.

`nomad` and `yarn` make up what happens, `scraping` what Prometheus stores of it, and `truth` what a reader of that
should find. `fleet` puts them together. Times are seconds since the fleet began.
"""

import os


def seeds(usual):
    """ALLOCGAUGE_SEEDS picks others than the usual ones, as in "100-149" or "3,7"."""
    spans = (part.split("-") for part in (os.environ.get("ALLOCGAUGE_SEEDS") or usual).split(","))
    return [seed for span in spans for seed in range(int(span[0]), int(span[-1]) + 1)]
