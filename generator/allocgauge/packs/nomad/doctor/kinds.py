"""How `init` finds each key of the config's `kind`, and what shows one to be untrue."""

from allocgauge.model.diagnosis import Declaration
from allocgauge.packs.nomad import metrics as m
from allocgauge.packs.nomad.signals.drivers import DRIVERS

# With no task at all, nothing shows which drivers the fleet uses.
_ANY_TASK = m.MEMORY_ALLOCATED.reduce("count", ())
_ANY_OF_DRIVER = {key: of_driver.reduce("count", ()) for key, (_, of_driver) in DRIVERS.items()}

DECLARATIONS = tuple(
    Declaration(
        key,
        f"whether any task reports memory as the {key} driver does",
        shown_by={"false": _ANY_TASK.unless(seen), "true": seen},
        refuted_by={"false": seen},
    )
    for key, seen in _ANY_OF_DRIVER.items()
)
