"""Which recording rules some queries need."""

from collections.abc import Iterable
from typing import NamedTuple

from allocgauge.backends.prometheus.promql.dialect import PromQL
from allocgauge.backends.scope import scope_of
from allocgauge.expr import ExpressionError, Named
from allocgauge.pack import Pack


class Record(NamedTuple):
    part: Named
    name: str
    rule: str


def records(pack: Pack, dialect: PromQL, wanted: Iterable[str] | None = None) -> list[Record]:
    """The wanted records and those that their rules read, each listed after the records that it reads.

    By default, the records that any of the pack's signals reads are wanted.
    """
    dialect = dialect.reading_records
    trees = [signal.formula.build(scope_of(signal, signal.defaults)) for signal in pack.signals]
    if wanted is None:
        wanted = (name for tree in trees for name in dialect.records_read_by(tree))
    parts: dict[str, Named] = {}
    for node in dialect.nodes(trees):
        if isinstance(node, Named) and parts.setdefault(dialect.record_name(node), node) is not node:
            raise ExpressionError(f"two parts are named {node.name}; declare it once, as a constant")
    needed_names, needed = set(wanted), []
    for name, part in reversed(parts.items()):
        if name in needed_names and (rule := dialect.rule(part)):
            needed.append(Record(part, name, rule.text.text))
            needed_names |= rule.records
    return needed[::-1]
