"""Dimensions as labels.

A formula runs on the labels that the exporter has (the carriers), which keeps it short and lets filters reach the
index. The label that people read is derived once, at the roll-up.
"""

import re
import zlib
from dataclasses import replace

from allocgauge.backends.prometheus.promql.text import any_of, copy_label, matcher, quote, with_label
from allocgauge.expr import Chosen, Filter, Match
from allocgauge.expr.wildcards import ANY
from allocgauge.model.prometheus import Dotted, Extracted, Folded, Host, Label, Spelling


def derive(vector: str, spelling: Spelling) -> str:
    """Adds the label that people read, such as `path="a.b"` from the carriers `p0="a"` and `p1="b"`."""
    match spelling:
        case Label():
            return vector
        case Folded(name, parent):
            return copy_label(vector, name, parent)
        case Dotted(name, parts):
            joined = f'label_join({vector}, "{name}", ".", {", ".join(map(quote, parts))})'
            return f'label_replace({joined}, "{name}", "$1", "{name}", "(?s)(.*?)[.]*")'
        case Extracted(name, source, pattern, replacement):
            return f'label_replace({vector}, "{name}", "{replacement}", "{source}", {quote(pattern)})'


def keep_apart(vector: str, spelling: Spelling) -> str:
    """Copies the label to `child`, before it is overwritten with the parent's name.

    Without the copy, the children of one parent would end up with equal labels, which label_replace refuses.
    """
    return f'label_replace({vector}, "child", "$1", "{spelling.name}", "(.*)")'


def parents(vector: str, path: Spelling) -> str:
    """Gives each series its parent's path, so that `a.b.c` becomes `a.b`. A path with no dot stays as it is."""
    apart = keep_apart(derive(vector, path), path)
    return f'label_replace({apart}, "{path.name}", "$1", "{path.name}", "(?s)(.+)[.].+")'


def names_a_child(spelling: Spelling | None, wanted: Filter) -> bool:
    """Whether the filter asks for a child by its own name, which is lost when it is folded into its parent."""
    if not (isinstance(spelling, Folded) and isinstance(wanted, Match)):
        return False
    # A digit stands in for a wildcard, since a child's name ends in a number.
    names = (value.replace(ANY, "0") if wanted.wildcards else value for value in wanted.values)
    return any(re.search(f"({spelling.suffix})$", name) for name in names)


def carrier_values(spelling: Spelling, value: str) -> dict[str, str]:
    """The labels by which a raw series says that the dimension has this value."""
    if isinstance(spelling, Dotted):
        steps = value.split(".", len(spelling.parts) - 1)
        return dict(zip(spelling.parts, [*steps, ""], strict=False))
    return {spelling.name: value}


def alternatives(spelling: Spelling, wanted: Filter) -> list[list[str]]:
    """The filter as lists of matchers, of which a series must meet one. Empty if only the derived label can tell."""
    match spelling, wanted:
        case _, Chosen(afterwards=True):
            return []
        case Label(name, for_empty), Match(_, values) if for_empty:
            return [[_matcher(name, replace(wanted, values=tuple(value or for_empty for value in values)))]]
        case Label(name), _:
            return [[_matcher(name, wanted)]]
        case Folded(name, _, suffix), Chosen(dim, variable):
            # Prometheus 2 skips most values by a pattern's literal prefix, but sees none inside a capturing group.
            return [[f'{name}=~"(?:${variable or dim})({quote(suffix)[1:-1]})?"']]
        case Folded(name, parent), Match(_, values, negate):
            # A pattern for the children's names would be tried on every name that Prometheus holds.
            parents = replace(wanted, values=tuple(filter(None, values)))
            both = [_matcher(name, wanted), *([_matcher(parent, parents)] if parents.values else [])]
            return [both] if negate else [[alternative] for alternative in both]
        case Host(_, source), _:
            negate = isinstance(wanted, Match) and wanted.negate
            return [[f'{source}{"!~" if negate else "=~"}"(?:{_pattern(wanted)[1:-1]})(?:[.:].*)?"']]
        case Dotted(), Match(_, (path,), lists_all=True) if all(path.split(".")):
            return [[matcher(label, "=", step) for label, step in carrier_values(spelling, path).items()]]
    return []


def filter_afterwards(vector: str, spelling: Spelling, wanted: Filter) -> str:
    """PromQL can match labels only in a selector, so mark the series that match, and join on the mark."""
    negate = isinstance(wanted, Match) and wanted.negate
    mark = f"{type(wanted).__name__.lower()}_{spelling.name}"
    if isinstance(wanted, Match) and wanted.wildcards:
        # Several patterns may filter one vector, and each leaves its mark on it.
        mark += f"_{zlib.crc32(_pattern(wanted).encode()):08x}"
    marked = f'label_replace({derive(vector, spelling)}, "{mark}", "1", "{spelling.name}", {_pattern(wanted)})'
    return f"({marked} {'unless' if negate else 'and'} on ({mark}) {with_label('vector(1)', mark, '1')})"


def _matcher(label: str, wanted: Filter) -> str:
    negate = isinstance(wanted, Match) and wanted.negate
    if isinstance(wanted, Match) and len(wanted.values) == 1 and not wanted.wildcards:
        return matcher(label, "!=" if negate else "=", wanted.values[0])
    return f"{label}{'!~' if negate else '=~'}{_pattern(wanted)}"


def _pattern(wanted: Filter) -> str:
    # Grafana escapes the values of a multi-value variable for a regular expression itself.
    if isinstance(wanted, Chosen):
        return f'"${wanted.variable or wanted.dim}"'
    return quote(any_of(wanted.values, wanted.wildcards))
