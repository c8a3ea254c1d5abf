"""What a config can declare, for each kind of cluster."""

_CAPACITY = {"scheduler": "capacity", "release": "current", "node_labels": False}
RELATIVE = _CAPACITY | {"calculator": "dominant", "capacities": "relative"}
ABSOLUTE = RELATIVE | {"capacities": "absolute"}
MEMORY_ONLY = _CAPACITY | {"calculator": "default"}
FAIR = {"scheduler": "fair", "release": "current"}
OLD = _CAPACITY | {"calculator": "dominant", "release": "old"}
LABELS = {"node_labels": True}

OF_CAPTURE = {
    "over-guarantee": RELATIVE,
    "nested": RELATIVE,
    "ha": RELATIVE,
    "reserved": RELATIVE,
    "labels": RELATIVE | LABELS,
    "absolute": ABSOLUTE,
    "memory-only": MEMORY_ONLY,
    "fair": FAIR,
    "phantom-pending": OLD | LABELS,
}
