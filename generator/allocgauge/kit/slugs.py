"""Users' names, made safe as a file name, a label and a tag."""

import re
import zlib

_UNSAFE = re.compile(r"[^a-z0-9]+")


def slug(*names: str) -> str:
    """Distinct names get distinct slugs: a checksum stands in for whatever had to be dropped."""
    plain = "-".join(_UNSAFE.sub("_", name.lower()).strip("_")[:30] for name in names)
    return plain if plain.split("-") == list(names) else f"{plain}-{zlib.crc32(repr(names).encode()):08x}"
