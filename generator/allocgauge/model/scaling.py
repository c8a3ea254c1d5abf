"""A target-value policy for an autoscaler."""

from collections.abc import Mapping
from dataclasses import dataclass

from allocgauge.errors import Location
from allocgauge.expr import Match
from allocgauge.model.signals import Signal


@dataclass(frozen=True)
class ScalingCheck:
    name: str
    signals: tuple[Signal, ...]  # in order of preference: the next is used where one is withheld or unavailable
    target: float


@dataclass(frozen=True)
class ScalingPolicy:
    name: str
    where: tuple[Match, ...]
    checks: tuple[ScalingCheck, ...]
    minimum: int
    maximum: int
    plugin: str
    plugin_config: Mapping[str, str]
    in_job: bool  # it scales part of a job, so it can also be a block in that job's file
    cooldown: int | None = None  # seconds
    fill_in: bool = False  # a template whose names are placeholders
    key: Location = ()  # of its entry in the config
