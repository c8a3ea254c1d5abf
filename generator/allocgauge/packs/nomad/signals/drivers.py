"""How each task driver reports memory, and the drivers that the config's `kind` may rule out."""

from allocgauge.expr import FOR_BOARDS, Expr, Switch, Trait, ruled_out_by
from allocgauge.packs.nomad import metrics as m

NO_PODMAN, NO_EXEC2 = Trait(), Trait()

# The podman driver sends its usage as rss too, and no cache. Usage includes the page cache.
_RSS_IS_USAGE = m.USAGE.unless(m.CACHE).equals(m.RSS)
# exec2 has no rss. On cgroup v2, older releases have none either, and send a cache of 0: those tasks have no reading.
_USAGE_LESS_CACHE = m.USAGE - (m.CACHE > 0)

# By the key under `kind`: the trait that `false` declares, and the tasks that disprove it.
DRIVERS = {
    "podman": (NO_PODMAN, _RSS_IS_USAGE > 0),
    "exec2": (NO_EXEC2, _USAGE_LESS_CACHE.unless(m.RSS > 0)),
}


def unless_ruled_out(trait: Trait, for_driver: Expr) -> Expr:
    """Only boards rely on the declaration. So a driver that comes into use later cannot page or scale wrongly."""
    return Switch(FOR_BOARDS, yes=ruled_out_by(trait, for_driver), no=for_driver)


_TRUE_RSS = (m.RSS > 0).unless(unless_ruled_out(NO_PODMAN, _RSS_IS_USAGE))
MEMORY_READING = _TRUE_RSS | unless_ruled_out(NO_EXEC2, _USAGE_LESS_CACHE)
