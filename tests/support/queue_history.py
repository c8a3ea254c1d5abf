"""Two days of made-up YARN queues, as the exporter publishes them."""

import numpy as np

from allocgauge.packs.yarn.sources.rest.metrics import DEFAULT_PARTITION
from tests.support.datadog import Account
from tests.support.history import DAY, HOUR, daily

LENGTH, STEP, GIB = 2 * DAY, 300, 2**30
TIMES = np.arange(STEP, LENGTH + 1, STEP)
# Guaranteed, used and pending GiB, of 100. A container has a vcore for every 4 GiB.
ETL_WAITS = daily(0, 25, 0, 6 * HOUR)(TIMES)
QUEUES = {
    "root": (100, 80 - ETL_WAITS, ETL_WAITS),
    "root.prod": (50, 60 - ETL_WAITS, ETL_WAITS),
    "root.prod.etl": (25, 45 - ETL_WAITS, ETL_WAITS),
    "root.prod.ml": (25, 15, 0),
    "root.adhoc": (20, 20, 0),
    "root.idle": (30, 0, 0),
}
USERS = {("root.prod.etl", "alice"): 45 - ETL_WAITS, ("root.prod.ml", "alice"): 15, ("root.adhoc", "bob"): 20}


def gauges(gpus):
    """`gpus` has each queue's guaranteed, used and pending GPUs. A leaf's are all held by its user."""
    for queue, own in gpus.items():
        labels = {"queue": queue, "partition": DEFAULT_PARTITION, "resource": "yarn.io/gpu"}
        for name, amount in zip(("guaranteed", "used", "pending"), own, strict=True):
            yield f"yarn_queue_{name}_resources", labels, np.broadcast_to(amount, TIMES.shape) * 1.0
        for user in (user for leaf, user in USERS if leaf == queue):
            yield "yarn_user_used_resources", labels | {"user": user}, np.broadcast_to(own[1], TIMES.shape) * 1.0
    amounts = [
        (f"yarn_queue_{name}_resources", {"queue": queue}, amount)
        for queue, own in QUEUES.items()
        for name, amount in zip(("guaranteed", "used", "pending"), own, strict=True)
    ]
    amounts += [("yarn_user_used_resources", {"queue": key[0], "user": key[1]}, used) for key, used in USERS.items()]
    for name, labels, amount in amounts:
        for resource, unit in ("memory", GIB), ("vcores", 1 / 4):
            yield (
                name,
                labels | {"partition": DEFAULT_PARTITION, "resource": resource},
                np.broadcast_to(amount, TIMES.shape) * unit,
            )


def always(labels):
    return TIMES > 0


def queues_into_prometheus(server, kept=always, partition=DEFAULT_PARTITION, gpus=None):
    """Gives the options that read them. `kept` says, for a series' labels, at which of TIMES it has a sample."""
    origin, own = server.reserve(LENGTH), {"instance": "exporter", "partition": partition}
    server.write(
        {
            tuple(sorted((labels | own | {"__name__": name}).items())): np.column_stack(
                [origin + TIMES, np.where(kept(labels), values, np.nan)]
            )
            for name, labels, values in gauges(gpus or {})
        }
    )
    return "--prometheus", server.url, "--at", origin + LENGTH, "--since", "2d"


def queues_into_datadog(kept=always, origin=1_600_041_600, gpus=None):
    account = Account()
    for name, labels, values in gauges(gpus or {}):
        points = zip((origin + TIMES - STEP)[kept(labels)].tolist(), values[kept(labels)].tolist(), strict=True)
        account.store(f"allocgauge.{name}", [f"{key}:{value}" for key, value in labels.items()], STEP, points)
    account.end = origin + LENGTH
    return account
