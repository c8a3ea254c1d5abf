"""YARN's queues, as `allocgauge export` publishes them: they come and go, and one leaf becomes a parent."""

from dataclasses import dataclass

from tests.support.simulation.steps import GIB, HOUR, MINUTE, Series, Steps, total

DEFAULT = "(default)"
_UNITS = {"vcores": 1, "memory": GIB}
_CAPACITY = {"vcores": 1000, "memory": 4000}


@dataclass
class Leaf:
    """A queue in one partition, for as long as it is a leaf. Amounts are by resource, in vcores and GiB."""

    queue: str
    partition: str
    users: dict  # what each has been granted
    reserved: dict  # what nodes keep free for containers that have not been granted
    waiting: dict  # what is asked for besides

    def granted(self, resource):
        return total(held[resource] for held in self.users.values())


class Queues:
    def __init__(self, rng, length):
        self._rng = rng
        comes, splits, goes = (rng.randint(length // 3, 2 * length // 3) for _ in range(3))
        whole = 0, length
        # Each queue's partition, its share of that, and its life.
        self._queues = {
            ("root", DEFAULT): (1, whole),
            ("root.prod", DEFAULT): (0.5, whole),
            ("root.prod.etl", DEFAULT): (0.3, whole),
            ("root.prod.old", DEFAULT): (0.2, (0, goes)),
            ("root.new", DEFAULT): (0.1, (comes, length)),
            ("root.lab", DEFAULT): (0.4, whole),
            ("root.lab.a", DEFAULT): (0.25, (splits, length)),
            ("root.lab.b", DEFAULT): (0.15, (splits, length)),
            ("root", "gpu"): (1, whole),
            ("root.new", "gpu"): (1, (comes, length)),
        }
        lives = {key: life for key, (_, life) in self._queues.items() if key[0] not in ("root", "root.prod")}
        # YARN makes a leaf into a parent only once it is empty.
        lives["root.lab", DEFAULT] = 0, splits - rng.randint(1, 10) * MINUTE
        self.leaves = [self._leaf(*key, *life) for key, life in lives.items()]

    def _leaf(self, queue, partition, start, end):
        rng = self._rng

        def containers(least, most, none):
            """It has none with the chance `none`. One step in ten lasts for only a few minutes."""
            count = Steps.drawn(
                lambda: 0 if rng.random() < none else rng.randint(least, most),
                lambda: rng.randint(2 * MINUTE, 5 * MINUTE) if rng.random() < 0.1 else rng.randint(10 * MINUTE, HOUR),
                start,
                end,
            )
            return {"vcores": count * rng.choice([1, 2]), "memory": count * rng.choice([2, 3, 8])}

        users = {user: containers(8, 30, none=0.12) for user in rng.sample(["alice", "bob", "carol", "dave"], 2)}
        return Leaf(queue, partition, users, containers(2, 8, none=0.6), containers(1, 40, none=0.7))

    def amounts(self, queue, partition, resource):
        """The gauges of a queue, which include all that is below it."""
        below = [one for one in self.leaves if one.partition == partition and f"{one.queue}.".startswith(f"{queue}.")]
        granted = total(leaf.granted(resource) for leaf in below)
        reserved = total(leaf.reserved[resource] for leaf in below)
        pending = total(leaf.waiting[resource] for leaf in below) + reserved
        return {"allocated": granted, "used": granted + reserved, "reserved": reserved, "pending": pending}

    def series(self, with_allocated):
        for resource, unit in _UNITS.items():
            for (queue, partition), (share, life) in self._queues.items():
                labels = {"queue": queue, "partition": partition, "resource": resource}
                amounts = self.amounts(queue, partition, resource)
                amounts["guaranteed"] = Steps.constant(round(share * _CAPACITY[resource]), *life)
                for name, amount in amounts.items():
                    if with_allocated or name != "allocated":
                        yield Series(f"yarn_queue_{name}_resources", labels, *life, amount * unit)
            for leaf in self.leaves:
                for user, held in leaf.users.items():
                    labels = {"queue": leaf.queue, "partition": leaf.partition, "resource": resource, "user": user}
                    published = held[resource] * unit
                    for stretch in published.stretches():
                        yield Series("yarn_user_used_resources", labels, *stretch, published)
