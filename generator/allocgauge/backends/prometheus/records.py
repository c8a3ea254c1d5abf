"""Which recording rules some queries need."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.scope import scope_of
from allocgauge.expr import ExpressionError, Named
from allocgauge.pack import Pack

_NAME = re.compile(r"[\w:]+")


class Record(NamedTuple):
    part: Named
    name: str
    rule: str


def records(pack: Pack, dialect: PromQL, readers: Iterable[str] | None = None) -> list[Record]:
    """Each after those that it reads. The readers are texts that hold queries: by default, those of every signal."""
    dialect = dialect.reading_records
    trees = [signal.formula.build(scope_of(signal, signal.defaults)) for signal in pack.signals]
    if readers is None:
        trees += dialect.source.records
        readers = map(dialect.compile, trees)
    parts: dict[str, Named] = {}
    for node in dialect.nodes(trees):
        if isinstance(node, Named) and parts.setdefault(dialect.record_name(node), node) is not node:
            raise ExpressionError(f"two parts are named {node.name}; declare it once, as a constant")
    read = {name for text in readers for name in _NAME.findall(text)}
    needed = []
    for name, part in reversed(parts.items()):
        if name in read and (rule := dialect.rule(part)):
            needed.append(Record(part, name, rule))
            read.update(_NAME.findall(rule))
    return needed[::-1]
