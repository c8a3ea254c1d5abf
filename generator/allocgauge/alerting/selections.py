"""Which series a rule evaluates, and how to divide series among rules so that no two rules evaluate the same one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from allocgauge.alerting.names import Names
from allocgauge.expr import Exclusion, Match
from allocgauge.expr.wildcards import ANY

# Given a dimension and a name from the config, returns the values that a backend filters on.
# Datadog has the same tag for `Web` and `web`, and no tag for some names.
FilterValues = Callable[[str, str], Sequence[str]]


# A set of series. {job: [a, b], task: [c]} holds the series whose job is a or b, and whose task is c.
Region = Mapping[str, Names]


def region(names: Mapping[str, Sequence[str]], filter_values: FilterValues) -> Region:
    """A name without filter values matches nothing, and is dropped. So is a dimension with `*`, which matches all."""
    by_dim = {
        dim: {name: values for name in listed if (values := tuple(filter_values(dim, name)))}
        for dim, listed in names.items()
    }
    return {
        dim: Names(by_name) for dim, by_name in by_dim.items() if not any(ANY in values for values in by_name.values())
    }


@dataclass(frozen=True)
class Selection:
    """The series that are `within` one region, and `outside` all the others. By default, every series."""

    within: Region = field(default_factory=dict)
    outside: tuple[Region, ...] = ()
    also: tuple[Match, ...] = ()  # a second filter on a dimension: no single pattern means `api*` and `*-eu`

    @cached_property
    def where(self) -> tuple[Match, ...]:
        """The filters that a series must pass. An excluded region of one dimension becomes a negated filter."""
        left_out: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
        for excluded in self.outside:
            if len(excluded) == 1:
                [(dim, names)] = excluded.items()
                left_out[dim] |= names.by_name
        negated = (Match.of_patterns(dim, names, negate=True) for dim, names in left_out.items())
        return *_matches(self.within), *self.also, *negated

    @cached_property
    def without(self) -> tuple[Exclusion, ...]:
        """The excluded regions of several dimensions, which negated filters cannot express."""
        return tuple(dict.fromkeys(_matches(excluded) for excluded in self.outside if len(excluded) > 1))

    @property
    def matches(self) -> list[Match]:
        """Every filter in `where` and `without`."""
        return [*self.where, *(match for exclusion in self.without for match in exclusion)]

    @property
    def names_left_out(self) -> int:
        return sum(len(names.by_name) for excluded in self.outside for names in excluded.values())

    def divided(self, regions: Iterable[Region]) -> Iterator["Selection | None"]:
        """Yields each region's part of this selection, and then the remainder. An empty part is None.

        A series that is in several regions goes to the first of them.
        """
        # Regions of one dimension are merged, so that thousands of them are not compared in pairs.
        merged: dict[str, Names] = defaultdict(lambda: Names({}))
        others: list[Region] = []

        def unclaimed(part: Selection) -> Selection | None:
            return part._minus([*({dim: names} for dim, names in merged.items()), *others])

        used_up = False
        for claimed in regions:
            part = None if used_up else self._narrowed(claimed)
            yield part and unclaimed(part)
            if part and len(claimed) == 1:
                [(dim, names)] = claimed.items()
                merged[dim].add(names)
                used_up = dim in self.within and not self.within[dim].not_covered_by(merged[dim])
            elif part:
                others.append(claimed)
        yield unclaimed(self)

    def _narrowed(self, to: Region) -> "Selection | None":
        """The series of this selection that are in the region, or None if there can be none."""
        within, also = dict(self.within), self.also
        for dim, names in to.items():
            kept = within[dim].overlapping(names) if dim in within else names
            if not kept:
                return None
            within[dim] = kept
            if kept.not_covered_by(names):
                within[dim] = names.overlapping(kept)
                also += _matches({dim: kept}) if within[dim].not_covered_by(kept) else ()
        return Selection(within, (), also)._minus(self.outside)

    def _minus(self, regions: Iterable[Region]) -> "Selection | None":
        """The series of this selection that are in none of the regions, or None if there can be none."""
        within, outside = dict(self.within), list(self.outside)
        for other in regions:
            # Only these dimensions can keep a series of this selection out of the other region.
            undecided = [dim for dim in other if dim not in within or within[dim].not_covered_by(other[dim])]
            if not undecided:
                return None
            if len(undecided) == 1 and (dim := undecided[0]) in within:
                within[dim] = within[dim].not_covered_by(other[dim])
                if not within[dim].has_patterns:
                    continue
            shared = {
                dim: other[dim].overlapping(within[dim]) if dim in within else Names(other[dim].by_name)
                for dim in undecided
            }
            if all(shared.values()):
                outside.append(shared)
        return Selection(within, tuple(outside), self.also)


class Division:
    """Regions in their order of precedence, by which many selections are to be divided."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self._regions = regions
        self._names: dict[str, Names] = defaultdict(lambda: Names({}))
        self._places: dict[tuple[str, str], list[int]] = defaultdict(list)  # of the regions with a dimension's name
        self._lacking: dict[str, set[int]] = defaultdict(lambda: set(range(len(regions))))  # by dimension
        for place, claimed in enumerate(regions):
            for dim, names in claimed.items():
                self._names[dim].add(names)
                self._lacking[dim].discard(place)
                for name in names.by_name:
                    self._places[dim, name].append(place)
        self._of_every_series = cache(lambda: self._divide(Selection()))

    def of(self, whole: Selection) -> tuple[dict[int, Selection], Selection | None]:
        """The parts that are not empty, by the places of their regions, and the remainder."""
        return self._of_every_series() if whole == Selection() else self._divide(whole)

    def _divide(self, whole: Selection) -> tuple[dict[int, Selection], Selection | None]:
        possible = set(range(len(self._regions)))
        for dim, names in whole.within.items():
            shared = self._names[dim].overlapping(names).by_name
            possible &= self._lacking[dim].union(*(self._places[dim, name] for name in shared))
        places = sorted(possible)
        *parts, rest = whole.divided(self._regions[place] for place in places)
        return {place: part for place, part in zip(places, parts, strict=True) if part}, rest


def division(listed: Iterable[Mapping[str, Sequence[str]]], filter_values: FilterValues) -> Division:
    """Most alerts have the same teams, and so share one division."""
    regions = (region(names, filter_values) for names in listed)
    return _shared_division(tuple(tuple(claimed.items()) for claimed in regions))


@lru_cache(maxsize=32)
def _shared_division(regions: tuple[tuple[tuple[str, Names], ...], ...]) -> Division:
    return Division([dict(claimed) for claimed in regions])


def _matches(region: Region) -> tuple[Match, ...]:
    return tuple(Match.of_patterns(dim, names.by_name) for dim, names in region.items())
