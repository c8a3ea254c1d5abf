"""One kind of resource on one server, and the safe way to read and change it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from itertools import count
from typing import Any, NamedTuple

from allocgauge.documents import Json
from allocgauge.remote.http import ATTEMPTS, Refused, Server, Unclear, back_off
from allocgauge.sync import marker
from allocgauge.sync.diff import differences
from allocgauge.sync.planner import Action, Change, Live, Plan, Policy, plan

# The back-offs, 30 s in all, for which a create that seemed to fail may yet land.
LATE_CREATE_PAUSES = range(2, 6)


class _Resent(NamedTuple):
    """A create that was sent again. Each earlier try may still make a copy."""

    change: Change
    link: str
    unconfirmed_tries: int


class Store(ABC):
    noun: str
    server: Server
    wanted: dict[str, Json]  # by key, with our marker
    server_picks_ids = False  # such a server makes two resources if a create is sent twice
    is_marked = True
    other_installations: frozenset[str] = frozenset()  # the names of those that `find` saw, which ours would duplicate
    _resent: tuple[_Resent, ...] = ()

    @abstractmethod
    def find(self, keys: Collection[str]) -> list[Live]:
        """Every resource that has our marker or one of these keys, oldest first."""

    @abstractmethod
    def save(self, body: Json, live: Live | None) -> str:
        """Create a resource, or replace `live`. Returns the link to it."""

    def delete(self, live: Live) -> None:
        raise NotImplementedError

    def comparable(self, body: Json) -> Json:
        """The body without the fields that the server sets, and with equivalent values written alike."""
        return body

    def content(self, body: Json) -> Json:
        """What a pushed resource has in common with an import of the same file."""
        return self.comparable(marker.unmarked(body))

    def fingerprint(self, body: Json) -> str | None:
        """A digest of what was pushed. A dashboard's marker holds it, so it outlasts an edit in the UI."""
        line = marker.in_description(body)
        return line.digest if line else marker.digest(self.content(body))

    def objection(self, change: Change) -> str | None:
        """Why the server would refuse this change, if it can say in advance."""
        return None

    def plan(self, policy: Policy) -> Plan:
        with self.server.expecting_its_api():
            result = plan(self.wanted, self.find(self.wanted), self.comparable, policy)
        for change in result.changes:
            if objection := self.objection(change):
                result.obstacles.append(f"{change.key}: {objection}")
        return result

    def apply(self, change: Change, policy: Policy) -> str:
        link, tries = self._write_until_done(change, policy)
        if self.server_picks_ids and change.action is Action.CREATE and tries > 1:
            self._resent += (_Resent(change, link, tries - 1),)
        return link

    def remove_late_copies(self, policy: Policy) -> Iterator[Live]:
        """Waits for the creates that seemed to fail and were sent again, and deletes each copy that lands."""
        for pause in LATE_CREATE_PAUSES:
            if not self._resent:
                return
            back_off(pause)
            with self.server.expecting_its_api():
                found = [live for live in self.find(()) if live.owner == policy.owner]
                remaining = []
                for resent in self._resent:
                    copies = self._copies_of(resent, found)
                    for copy in copies:
                        unless_missing(self.delete, copy)
                        yield copy
                    remaining.append(resent._replace(unconfirmed_tries=resent.unconfirmed_tries - len(copies)))
            self._resent = tuple(resent for resent in remaining if resent.unconfirmed_tries)

    def _copies_of(self, resent: _Resent, found: list[Live]) -> list[Live]:
        """The resources that our earlier tries made. A namesake that differs from what we sent is someone's clone."""
        holders = [live for live in found if live.key == resent.change.key]
        if all(live.url != resent.link for live in holders):
            return []
        sent = self.comparable(resent.change.body)
        same = [
            live
            for live in holders
            if all(difference.unasked for difference in differences(self.comparable(live.body), sent))
        ]
        return [live for live in same if live.url != resent.link][: resent.unconfirmed_tries]

    def _write_until_done(self, change: Change, policy: Policy) -> tuple[str, int]:
        """The link, and the number of writes. After an unclear failure, look before writing again."""
        tries = 0
        with self.server.expecting_its_api():
            while True:
                tries += 1
                try:
                    return self._write(change), tries
                except Unclear:
                    # Look twice: the server may still be at work on a request that a proxy has given up on.
                    for pause in (1, 2):
                        back_off(pause)
                        rest, link = self._replan(change, policy)
                        if not (rest.changes or rest.obstacles):
                            return link, tries
                    if rest.obstacles or tries == ATTEMPTS:
                        raise
                    change = rest.changes[0]

    def _replan(self, change: Change, policy: Policy) -> tuple[Plan, str]:
        wanted = {} if change.action is Action.DELETE else {change.key: change.body}
        found = [live for live in self.find(wanted) if live.key == change.key]
        return plan(wanted, found, self.comparable, policy), found[0].url if found else ""

    def _write(self, change: Change) -> str:
        if change.live and change.action is Action.DELETE:
            unless_missing(self.delete, change.live)
            return ""
        return self.save(change.body, change.live)


def unless_missing(call: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return None


def paged(page: Callable[[int], list[Json]], size: int, id_field: str) -> Iterator[Json]:
    """No item twice, and an end even if a cache serves one page for all."""
    seen: set[Any] = set()
    for number in count():
        items = page(number)
        if not isinstance(items, list):
            raise TypeError("a page is not a list")
        new = [item for item in items if item[id_field] not in seen]
        yield from new
        seen.update(item[id_field] for item in new)
        if len(items) < size or not new:
            return
