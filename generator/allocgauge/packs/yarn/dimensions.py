"""What a config can name in YARN."""

from allocgauge.expr.wildcards import overlap
from allocgauge.model.dimensions import NODE, Dimension


def _lacks_its_path(queue: str) -> str:
    if overlap(queue, "root") or overlap(queue, "root.*"):
        return ""
    return f"a queue needs its full path, such as 'root.{queue}'"


DIMENSIONS = (
    Dimension("queue", "YARN queues, by full path.", owned=True, nested=True, doubt=_lacks_its_path),
    Dimension("partition", 'YARN node labels. The default partition is `""`.', may_be_empty=True),
    Dimension("application", "YARN applications, by ID."),
    Dimension("container", "YARN containers, by ID."),
    NODE,
)
