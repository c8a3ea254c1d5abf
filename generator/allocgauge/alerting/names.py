"""Names and patterns in one dimension, indexed so that no team's are compared with those of all the others."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from allocgauge.expr.wildcards import ANY, covers, is_pattern, overlap


class Names:
    """They are compared by the backend's filter values, not as written."""

    def __init__(self, by_name: Mapping[str, Sequence[str]]) -> None:
        self.by_name = dict(by_name)  # the filter values of each name

    def __bool__(self) -> bool:
        return bool(self.by_name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Names) and [*self.by_name.items()] == [*other.by_name.items()]

    def __hash__(self) -> int:
        return hash(tuple(self.by_name))

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self.by_name.items())

    @property
    def has_patterns(self) -> bool:
        return any(is_pattern(value) for values in self.by_name.values() for value in values)

    def add(self, others: "Names") -> None:
        for name, values in others.by_name.items():
            if name not in self.by_name:
                self._index.add(name, values)
                self.by_name[name] = values

    def not_covered_by(self, others: "Names") -> "Names":
        """Drops the names that `others` match in full: `api*` covers `api-eu`, but not `a*`."""
        return Names({name: values for name, values in self.by_name.items() if not all(map(others._cover, values))})

    def overlapping(self, others: "Names") -> "Names":
        """Keeps the names that `others` match at least in part: `api*` overlaps `*-eu`, since both match `api-eu`."""
        held: set[str] = set()
        for value in (value for values in others.by_name.values() for value in values):
            held.update([own for own in self._index.may_overlap(value) if own not in held and overlap(own, value)])
        in_order = sorted(placed for value in held for placed in self._index.names[value])
        return Names({name: self.by_name[name] for _, name in in_order})

    def _cover(self, value: str) -> bool:
        return value in self._index.names or any(covers(own, value) for own in self._index.may_overlap(value))


class _Index:
    def __init__(self, names: Iterable[tuple[str, Sequence[str]]]) -> None:
        self.names: dict[str, list[tuple[int, str]]] = defaultdict(list)  # by value, each with its place in the order
        self._count = 0
        self._by_start, self._by_end = _ByStart(), _ByStart()  # the second holds each value backwards
        for name, values in names:
            self.add(name, values)

    def add(self, name: str, values: Sequence[str]) -> None:
        self._count += 1
        for value in values:
            self.names[value].append((self._count, name))
            self._by_start.add(value)
            self._by_end.add(value[::-1])

    def may_overlap(self, value: str) -> Iterable[str]:
        """Values that overlap agree at both ends, so the end at which fewer agree is used."""
        if len(by_start := self._by_start.agreeing(value)) <= 1:
            return by_start
        by_end = self._by_end.agreeing(value[::-1])
        return by_start if len(by_start) <= len(by_end) else (backwards[::-1] for backwards in by_end)


class _ByStart:
    def __init__(self) -> None:
        self._sorted: list[str] = []
        self._patterns: dict[str, list[str]] = defaultdict(list)  # by the text before the first wildcard

    def add(self, value: str) -> None:
        insort(self._sorted, value)
        if is_pattern(value):
            self._patterns[value.partition(ANY)[0]].append(value)

    def agreeing(self, value: str) -> list[str]:
        """The values that agree with this one as far as the first wildcard in either."""
        start, wildcard, _ = value.partition(ANY)
        end = bisect_right(self._sorted, start, key=(lambda held: held[: len(start)]) if wildcard else None)
        found = self._sorted[bisect_left(self._sorted, start) : end]
        for length in range(len(start) + (not wildcard)) if self._patterns else ():
            found += self._patterns.get(start[:length], ())
        return found
