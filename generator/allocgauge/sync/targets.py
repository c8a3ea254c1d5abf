"""The servers that a plan or a push covers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from allocgauge.config.model import Config
from allocgauge.documents import Document, Json, Kind, of_kind
from allocgauge.errors import UsageError
from allocgauge.sync.marker import Installation, Origin
from allocgauge.sync.planner import Policy
from allocgauge.sync.run import SyncRun
from allocgauge.sync.store import Store


class Destination(ABC):
    """A server that keeps dashboards or monitors."""

    title: str
    kinds: tuple[Kind, ...]  # the documents that it keeps

    @abstractmethod
    def stores(self, config: Config, documents: Sequence[Document], installation: Installation) -> Iterator[Store]:
        """The server's kinds of resource, in the order in which they must be written."""


def bodies_by_key(documents: Sequence[Document], kind: Kind) -> dict[str, Json]:
    return {document.key: document.body for document in of_kind(documents, kind)}


def survey(
    destinations: Sequence[Destination], config: Config, documents: Sequence[Document], origin: Origin, policy: Policy
) -> SyncRun:
    """Reads every destination, and works out what would change there. Nothing is written."""
    for destination in destinations:
        if policy.prune and not of_kind(documents, *destination.kinds):
            cause = f"the config generates nothing for {destination.title}, so all of {config.name!r} there would go"
            raise UsageError(f"--prune refused: {cause}; check the config, or delete them by hand")
    installation = Installation(config.name, origin)
    stores = [store for destination in destinations for store in destination.stores(config, documents, installation)]
    return SyncRun(stores, policy)
