"""What a config can name in YARN."""

from allocgauge.model.dimensions import Dimension

DIMENSIONS = (Dimension("queue", "YARN queues, by full path."),)
