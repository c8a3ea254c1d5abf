"""Which series a rule judges, and how to divide them among rules so that none is judged twice."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from allocgauge.expr import Exclusion, Match
from allocgauge.expr.wildcards import ANY, covers, is_pattern, overlap

# By dimension and name: what a backend looks for. Datadog has one tag for `Web` and `web`, and none for some names.
Spell = Callable[[str, str], Sequence[str]]


class Names:
    """Names and patterns in one dimension. They are compared as the backend spells them."""

    def __init__(self, spelt: Mapping[str, Sequence[str]]) -> None:
        self.spelt: dict[str, Sequence[str]] = {}
        self.patterns: set[str] = set()
        self._spellings: set[str] = set()
        self.add(spelt)

    def __bool__(self) -> bool:
        return bool(self.spelt)

    def add(self, spelt: Mapping[str, Sequence[str]]) -> None:
        self.spelt.update(spelt)
        for spellings in spelt.values():
            self._spellings.update(spellings)
            self.patterns.update(filter(is_pattern, spellings))

    def not_covered_by(self, others: "Names") -> "Names":
        return Names({name: own for name, own in self.spelt.items() if not all(map(others._cover, own))})

    def overlapping(self, others: "Names") -> "Names":
        return Names({name: own for name, own in self.spelt.items() if any(map(others._overlap, own))})

    def _cover(self, spelling: str) -> bool:
        return spelling in self._spellings or any(covers(pattern, spelling) for pattern in self.patterns)

    def _overlap(self, spelling: str) -> bool:
        return any(overlap(one, spelling) for one in self._spellings) if is_pattern(spelling) else self._cover(spelling)


# The series that have one of the names in each of its dimensions.
Region = Mapping[str, Names]


def region(names: Mapping[str, Sequence[str]], spell: Spell) -> Region:
    spelt = {dim: {name: own for name in listed if (own := spell(dim, name))} for dim, listed in names.items()}
    return {dim: Names(each) for dim, each in spelt.items() if not any(ANY in own for own in each.values())}


@dataclass(frozen=True)
class Selection:
    """The series that are `within` one region, and `outside` all the others. By default, every series."""

    within: Region = field(default_factory=dict)
    outside: tuple[Region, ...] = ()
    also: tuple[Match, ...] = ()  # a second pattern for a dimension, where no single one says what two share

    @property
    def where(self) -> tuple[Match, ...]:
        left_out: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
        for one in self.outside:
            if len(one) == 1:
                [(dim, names)] = one.items()
                left_out[dim] |= names.spelt
        negated = (Match.of_patterns(dim, names, negate=True) for dim, names in left_out.items())
        return *_matches(self.within), *self.also, *negated

    @property
    def without(self) -> tuple[Exclusion, ...]:
        return tuple(dict.fromkeys(_matches(one) for one in self.outside if len(one) > 1))

    @property
    def names_left_out(self) -> int:
        return sum(len(names.spelt) for one in self.outside for names in one.values())

    def divided(self, regions: Iterable[Region]) -> Iterator["Selection | None"]:
        """For each region, the part that no earlier one has; and last, what none has. None is an empty part."""
        # Regions of one dimension are merged, so that thousands of them are not compared in pairs.
        merged: dict[str, Names] = defaultdict(lambda: Names({}))
        others: list[Region] = []

        def unclaimed(part: Selection) -> Selection | None:
            return part._minus([*({dim: names} for dim, names in merged.items()), *others])

        for one in regions:
            part = self._narrowed(one)
            yield part and unclaimed(part)
            if part and len(one) == 1:
                [(dim, names)] = one.items()
                merged[dim].add(names.spelt)
            elif part:
                others.append(one)
        yield unclaimed(self)

    def _narrowed(self, to: Region) -> "Selection | None":
        within, also = dict(self.within), self.also
        for dim, names in to.items():
            own = within[dim].overlapping(names) if dim in within else names
            if not own:
                return None
            within[dim] = own
            if own.not_covered_by(names):
                within[dim] = names.overlapping(own)
                also += _matches({dim: own}) if within[dim].not_covered_by(own) else ()
        return Selection(within, (), also)._minus(self.outside)

    def _minus(self, regions: Iterable[Region]) -> "Selection | None":
        within, outside = dict(self.within), list(self.outside)
        for other in regions:
            # In the rest of its dimensions, the other region has all that this one has.
            undecided = [dim for dim in other if dim not in within or within[dim].not_covered_by(other[dim])]
            if not undecided:
                return None
            if len(undecided) == 1 and (dim := undecided[0]) in within:
                within[dim] = within[dim].not_covered_by(other[dim])
                if not within[dim].patterns:
                    continue
            shared = {
                dim: other[dim].overlapping(within[dim]) if dim in within else Names(other[dim].spelt)
                for dim in undecided
            }
            if all(shared.values()):
                outside.append(shared)
        return Selection(within, tuple(outside), self.also)


def _matches(region: Region) -> tuple[Match, ...]:
    return tuple(Match.of_patterns(dim, names.spelt) for dim, names in region.items())
