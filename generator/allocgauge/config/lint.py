"""What `lint` lets pass."""

from allocgauge.kit.settings.fields import Names
from allocgauge.kit.settings.section import Section


class LintSettings(Section):
    waive: Names = ()
    """Checks not to report: an id, or `ID:PATTERN` for matching files and folders only."""
    exclude: Names = ()
    """Patterns for files and folders not to read, such as `charts/*/templates`."""
