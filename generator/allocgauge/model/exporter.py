"""What `export` needs of a pack that has an exporter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from allocgauge.errors import NoReply

if TYPE_CHECKING:
    from prometheus_client import Metric

DEFAULT_ADDRESS = "127.0.0.1:9488"


class Endpoint(Protocol):
    url: str

    def get(self, path: str, deadline: float) -> bytearray:
        """The reply's body. It raises NoReply if there is none by the deadline, a time on the monotonic clock."""


class Scraped(NamedTuple):
    families: Sequence["Metric"]
    failures: Sequence[NoReply] = ()  # what left the page without figures
    warnings: Sequence[str] = ()  # what left it without some of them


Scrape = Callable[[Sequence[Endpoint], float], Scraped]  # it is given the servers, and a deadline


@dataclass(frozen=True, kw_only=True)
class PackExporter:
    # The daemon that it reads. "Master" gives `export` the option --master, and the login MASTER_USER.
    server: str
    about: str  # the option's help
    load: Callable[[], Scrape]  # imports the exporter, whose libraries would slow down every other command
