"""What `export` needs of a pack that has an exporter."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

from allocgauge.errors import NoReply

if TYPE_CHECKING:
    from prometheus_client import Metric

DEFAULT_ADDRESS = "127.0.0.1:9488"


class Endpoint(Protocol):
    url: str

    def get(self, path: str, deadline: float) -> bytearray:
        """The reply's body, or NoReply. A deadline is a time on the monotonic clock."""


# From the servers and a deadline to the page, and to what went wrong if it has no figures.
Scrape = Callable[[Sequence[Endpoint], float], tuple[Iterable["Metric"], Sequence[NoReply]]]
