"""Prometheus's remote-write message. Unlike a backfill, it can carry staleness markers."""

import struct
from functools import lru_cache
from itertools import starmap

import cramjam
import numpy as np

STALE = None
_STALE_BITS = struct.pack("<Q", 0x7FF0000000000002)


def _varint(number):
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def _field(number, payload):
    return bytes([number << 3 | 2]) + _varint(len(payload)) + payload


@lru_cache(maxsize=100_000)
def _label(name, value):
    return _field(1, _field(1, name.encode()) + _field(2, value.encode()))


@lru_cache(maxsize=100_000)
def _sample(seconds, value):
    bits = _STALE_BITS if value is STALE else struct.pack("<d", value)
    return _field(2, b"\x09" + bits + b"\x10" + _varint(round(seconds * 1000)))


def _samples(points):
    """In an array, NaN is STALE. Its times must take six bytes, as those from 1971 to 2109 do."""
    if not isinstance(points, np.ndarray):
        return b"".join(starmap(_sample, points))
    times, values = points.T
    fields = np.empty((len(points), 18), dtype=np.uint8)
    fields[:, :3], fields[:, 11] = (0x12, 16, 0x09), 0x10
    fields[:, 3:11] = np.ascontiguousarray(values, dtype="<f8").view(np.uint8).reshape(-1, 8)
    fields[np.isnan(values), 3:11] = list(_STALE_BITS)
    fields[:, 12:] = (times * 1000).astype(np.int64)[:, None] >> 7 * np.arange(6) & 0x7F
    fields[:, 12:17] |= 0x80
    return fields.tobytes()


def encode(series):
    """`series` maps a sorted tuple of label pairs to its (seconds, value or STALE) points, or an array of them."""
    message = b"".join(
        _field(1, b"".join([*starmap(_label, labels), _samples(points)])) for labels, points in series.items()
    )
    return bytes(cramjam.snappy.compress_raw(message))
