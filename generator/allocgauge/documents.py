"""What the generator makes, and its bytes."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from pydantic_core import to_json

from allocgauge import yamltext

Json = dict[str, Any]


class Kind(Enum):
    GRAFANA_DASHBOARD = auto()
    PROMETHEUS_RULES = auto()
    DATADOG_DASHBOARD = auto()
    DATADOG_MONITOR = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Document:
    path: str
    body: Any  # text, or data that the path's suffix says how to write
    kind: Kind = Kind.OTHER
    key: str = ""  # stable, and unique within its kind

    def text(self) -> str:
        if isinstance(self.body, str):
            return self.body
        if self.path.endswith(".json"):
            return to_json(self.body, indent=2).decode() + "\n"
        return yamltext.dump(self.body)
