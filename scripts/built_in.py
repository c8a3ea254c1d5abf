"""Keeps other installed packs out of the committed files and the tests.

`python -m scripts.built_in ARGS...` is `allocgauge ARGS...` with the built-in packs alone.
"""

from importlib.metadata import entry_points

from allocgauge import plugins
from allocgauge.cli import main


def hide_other_packs():
    """From now on, this process finds only the packs of this repository."""
    built_in = [entry for entry in entry_points(group=plugins.GROUP) if plugins.is_built_in(entry)]
    plugins.entry_points = lambda group: built_in
    plugins.installed_packs.cache_clear()


if __name__ == "__main__":
    hide_other_packs()
    main()
