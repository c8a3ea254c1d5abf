"""A seeded fleet that knows its own truth. It imports nothing from allocgauge, so it cannot share a mistake with it.

`nomad` and `yarn` make up what happens, `scraping` what Prometheus stores of it, and `truth` what a reader of that
should find. `fleet` puts them together. Times are seconds since the fleet began.
"""
