"""The fingerprints of what releases 0.1.0 and 0.2.0 pushed with no config file. They recorded no origin.

Later releases record it, so this list does not grow. The samples are in tests/fixtures/released.
"""

_GRAFANA_DASHBOARDS_0_1 = "246a08c9 4e1b38ea 6780c71e 8abfac76 949e6428 ba7b8b00 c4610689 f3753ea9"
_DATADOG_DASHBOARDS_0_1 = "8f07f550 c09966e1"
_MONITORS_0_1 = """
    0420c03e 06f26971 3c26d1a6 3e3bca25 4796b150 4b230961 4ddad698 58088db0 67914590 7123bd0e 785a0582 84be97f3
    8fef212d 94595561 b8fca0fa bd0bbf4c d6f2de2e eed98699
"""

_GRAFANA_DASHBOARDS_0_2 = "0a36d425 6a9d6591 88142d3b 92a3fd50 a03def73 b33d5539 b4cde959 bc9083ed"
_DATADOG_DASHBOARDS_0_2 = "5e6e7e73 86ea5b88"
_MONITORS_0_2 = """
    0bf22e72 1d955242 205d775c 2e524011 3f33f28b 3f61f474 407b5d46 5127e11e 52a107c4 5aab8295 6b069c8c 6b77e1e7
    7d1d22eb 91b579d9 9f5bd5c3 a08ba281 a35aeea4 a47c8c5b a609537a a82e0292 a96e97f0 c4ec1f1d d3f571a0 f866e341
"""

# All that one server holds of such an installation. With every default monitor there, the dashboards may be gone.
INSTALLATIONS = [
    set(fingerprints.split())
    for fingerprints in (
        _GRAFANA_DASHBOARDS_0_1,
        _GRAFANA_DASHBOARDS_0_2,
        _MONITORS_0_1,
        _MONITORS_0_2,
        f"{_MONITORS_0_1} {_DATADOG_DASHBOARDS_0_1}",
        f"{_MONITORS_0_2} {_DATADOG_DASHBOARDS_0_2}",
    )
]
