"""What the packs' settings for `advise` and `usage` share."""

from typing import Annotated

from pydantic import Field

from allocgauge.kit.settings.fields import Amount, Seconds
from allocgauge.kit.settings.section import Section

LEAST_COVERAGE = 80  # there must be data for this percentage of the time that something ran
WORTHWHILE = 0.1  # the smallest change to advise, as a share of the present size

Percentile = Annotated[Amount, Field(ge=50, le=100)]
Price = Annotated[Amount, Field(ge=0)]


class AdviceSettings(Section):
    min_history: Seconds = 86400
    """With less history, there is no advice. A day takes in the nightly peak."""
