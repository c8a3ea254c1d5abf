"""A whole plan or push: every server is read and every check made before the first write."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from allocgauge.errors import RemoteError, UsageError
from allocgauge.sync import display, protection
from allocgauge.sync.planner import Policy
from allocgauge.sync.store import Store


class SyncRun:
    def __init__(self, stores: Sequence[Store], policy: Policy) -> None:
        self._policy = policy
        self._plans = {store: store.plan(policy) for store in stores}
        self.changes = [(store, change) for store, plan in self._plans.items() for change in plan.changes]
        self.notes = [f"Note: {store.noun} {note}" for store, plan in self._plans.items() for note in plan.notes]

    def show(self) -> Iterator[str]:
        for store, change in self.changes:
            yield from display.change_lines(store.noun, change)
        yield from self.notes
        self._stop_at_settings()
        self._stop_at_obstacles()
        yield display.summary(self._plans.values(), "to {}")

    def push(self) -> Iterator[str]:
        """Makes each change, then yields its line."""
        self._stop_at_settings()
        self._stop_at_obstacles()
        try:
            for number, (store, change) in enumerate(self.changes, start=1):
                link = store.apply(change, self._policy)
                done = f"{change.action}d {display.named(store.noun, change)}"
                yield f"[{number}/{len(self.changes)}] {done}  {link}".rstrip()
        except RemoteError:
            with suppress(RemoteError):  # the first failure is the one to report
                yield from self._remove_late_copies()
            raise
        yield from self._remove_late_copies()
        yield from self.notes
        yield display.summary(self._plans.values(), "{}d")

    def _remove_late_copies(self) -> Iterator[str]:
        for store in self._plans:
            for copy in store.remove_late_copies(self._policy):
                yield f"removed a second {store.noun} {copy.key}, made by a request that had seemed to fail"

    def _stop_at_settings(self) -> None:
        if self._policy.protect_settings and (lines := protection.threats(self._plans)):
            advice = (
                "There is no config file here. Name yours with -c FILE. If you never had one, or want the defaults "
                "in its place, pass --defaults once."
            )
            raise UsageError("\n".join([*lines, advice, "Nothing was changed."]))

    def _stop_at_obstacles(self) -> None:
        if lines := [f"{store.noun} {line}" for store, plan in self._plans.items() for line in plan.obstacles]:
            raise RemoteError("\n".join([*lines, "Nothing was changed."]))
