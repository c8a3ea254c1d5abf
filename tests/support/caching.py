"""Results that tests share, because building them again would be most of the suite's time.

A test that monkeypatches the generator may therefore get an earlier build.
"""

import pickle
import sys
from dataclasses import replace
from functools import cache, wraps

from allocgauge.backends.prometheus.promql.layout import laid_out
from allocgauge.build import build


def config_key(config):
    """A key that is set to its default can change the output, so the keys that are set count too."""
    return repr(config), repr(config.model_dump(exclude_unset=True))


def once_for_each_config(function):
    """Caches `function(config, ...)`. Each caller gets a copy of the result, which it may change."""
    results = {}

    @wraps(function)
    def cached(config, *arguments):
        if (key := (config_key(config), arguments)) not in results:
            results[key] = pickle.dumps(function(config, *arguments))
        return pickle.loads(results[key])

    return cached


def share_builds():
    """Makes the commands and the tests of this process build each config once, and lay out each query once."""
    _replace_everywhere(build, _shared_build)
    _replace_everywhere(laid_out, cache(laid_out))


_builds = {}


def _shared_build(config):
    if config.delivery.patch:  # the file may have changed
        return build(config)
    if (key := config_key(config)) not in _builds:
        _builds[key] = build(config)
    return [replace(document, body=pickle.loads(pickle.dumps(document.body))) for document in _builds[key]]


def _replace_everywhere(function, replacement):
    for name, module in list(sys.modules.items()):
        if name.startswith("allocgauge.") and vars(module).get(function.__name__) is function:
            setattr(module, function.__name__, replacement)
