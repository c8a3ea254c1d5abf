"""From a reply's bytes to its struct, or to the reason why it is not a reply that can be used."""

import re
from typing import TypeVar

import msgspec

from allocgauge.errors import NoReply, Reason

Decoded = TypeVar("Decoded")
# In some releases a standby answers with one of these texts, and the status 200.
_STANDBY_SAYS = (b"This is standby RM", b"Can not find any active RM", b"There is no active RM")
# Hadoop 3.1 has every one of these fields.
_LACKS_NEW_FIELD = re.compile(
    r"missing required field `(effectiveM..Resource|(reserved|demand|amUsed|amMax)Resources)`"
)
# Hadoop writes what JSON forbids: half of a surrogate pair or a control character from a name, and a float that is not
# a number. The first alternative steps over the escapes that are sound.
_NOT_JSON = re.compile(
    r"\\\\|\\ud[89ab]..\\ud[c-f]..|(?P<text>\\ud[89a-f]..)|(?P<space>[\x00-\x1f])|(?P<number>(?<=\":)(NaN|-?Inf(inity)?)\b)",
    re.IGNORECASE,
)
_INSTEAD = {"text": "\N{REPLACEMENT CHARACTER}", "space": " ", "number": "-1"}


def too_old(url: str) -> NoReply:
    return NoReply(
        f"{url}: this is Hadoop 2 or 3.0, whose replies lack the queues' limits. The REST API serves from Hadoop 3.1 "
        "on; before that, read the cluster's gauges through jmx_exporter",
        Reason.TOO_OLD,
    )


def decoded(body: bytearray, shape: type[Decoded], url: str, path: str) -> Decoded:
    if body.startswith(_STANDBY_SAYS):
        raise NoReply(f"{url}: it is on standby", Reason.STANDBY)
    try:
        try:
            return msgspec.json.decode(body, type=shape, strict=False)
        except msgspec.ValidationError:
            raise
        except ValueError:
            mended = _NOT_JSON.sub(lambda odd: _INSTEAD.get(odd.lastgroup or "", odd[0]), body.decode(errors="replace"))
            return msgspec.json.decode(mended, type=shape, strict=False)
    except (ValueError, RecursionError) as error:
        if _LACKS_NEW_FIELD.search(str(error)):
            raise too_old(url) from None
        raise NoReply(
            f"{url}{path.partition('?')[0]}: not a ResourceManager's reply ({error})", Reason.NONSENSE
        ) from None
