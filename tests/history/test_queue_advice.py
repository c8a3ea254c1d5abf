"""YARN's advice at the edges of its rule. Each case is a partition of 100 vcores and 100 GiB, watched for two days."""

from xml.etree import ElementTree

import numpy as np
import pytest

from tests.support.history import DAY, HOUR, MINUTE, daily

LENGTH, STEP = 2 * DAY, 5 * MINUTE
TIMES = np.arange(STEP, LENGTH + 1, STEP)  # a reading stands for the five minutes before it
CONFIG = "scrape_interval: 5m\nnomad: {enabled: false}\nyarn: {prometheus: {exporter: rest}, advice: {%s}}"


def queue(guaranteed=50, used=0, pending=0, seen=True, maximum=100, am_used=None, mode=None):
    """An amount is a number or a value for each of TIMES, or a tuple of two such: vcores and GiB."""
    amounts = {"guaranteed": guaranteed, "used": used, "pending": pending, "maximum": maximum, "am_used": am_used}
    gauges = {
        (f"{name}_resources", ("resource", resource)): np.multiply(values, unit)
        for name, amount in amounts.items()
        for resource, unit, values in zip(
            ("vcores", "memory"), (1, 2**30), amount if isinstance(amount, tuple) else (amount, amount), strict=True
        )
        if values is not None
    } | ({("capacity_mode", ("capacity_mode", mode)): 1} if mode else {})
    return {key: np.where(np.broadcast_to(seen, TIMES.shape), values, np.nan) for key, values in gauges.items()}


def partition(root=100, **queues):
    return {"root": queue(root)} | {f"root.{name.replace('_', '.')}": series for name, series in queues.items()}


def short(guaranteed=20, **more):
    """It wants the whole partition."""
    return queue(guaranteed, used=guaranteed, pending=np.subtract(100, guaranteed), **more)


@pytest.fixture
def store(prometheus):
    """Takes partitions by name, and gives the arguments of `advise`."""

    def stored(**partitions):
        origin, series = prometheus.reserve(LENGTH), {}
        for label, queues in partitions.items():
            for path, gauges in queues.items():
                for (name, own), values in gauges.items():
                    labels = {"__name__": f"yarn_queue_{name}", "instance": "exporter", "queue": path}
                    labels |= {"partition": label} if own[0] == "resource" else {}
                    series[*labels.items(), own] = np.column_stack([origin + TIMES, values])
        prometheus.write(series)
        return "advise", "--prometheus", prometheus.url, "--at", origin + LENGTH, "--since", "2d"

    return stored


@pytest.fixture
def advise(store, answer):
    """Takes partitions by name, and gives {partition: {queue's path below root: its row}}."""

    def run(settings="", **partitions):
        rows = {label: {} for label in partitions}
        for row in answer(*store(**partitions), config=CONFIG % settings)["yarn"]:
            rows[row["partition"]][row["queue"].removeprefix("root.")] = row
        return rows

    return run


def column(rows, key="share_percent"):
    return {path: row[key] for path, row in rows.items()}


def assert_unchanged(rows, **reasons):
    for label, words in reasons.items():
        assert {(row["share_percent"], row["worth_a_change"]) for row in rows[label].values()} == {(None, False)}
        assert words in rows[label]["a"]["reason"], label


def test_what_a_queue_keeps_beside_one_that_wants_everything(advise):
    once = TIMES == 3 * HOUR
    halved = np.where(TIMES <= HOUR, 0.5, 1)  # a partition was half or twice as large for the first hour
    rows = advise(
        "floors: [{queue: root.b, partition: pinned, percent: 65}]",
        idle=partition(a=short(), b=queue(80)),
        peak=partition(a=short(), b=queue(80, used=(30 * once, 5))),
        masters=partition(a=short(), b=queue(80, used=6, am_used=5 * once)),
        few_vcores=partition((50, 100), a=queue((10, 20), used=(50, 100)), b=queue((40, 80), used=3, am_used=3 * once)),
        limited=partition(a=short(), b=queue(40, used=2, pending=1 * once), c=queue(40, used=2, pending=0.5 * once)),
        container=partition(a=short(), b=queue(3), c=queue(77)),
        scaled=partition(100 * halved, a=short(20 * halved), b=queue(80 * halved, used=15 * (TIMES <= HOUR))),
        shrunk=partition(100 / halved, a=short(20 / halved), b=queue(80 / halved, used=30 * (TIMES <= HOUR))),
        pinned=partition(a=short(), b=queue(80)),
    )
    assert {label: queues["b"]["share_percent"] for label, queues in rows.items()} == {
        "idle": 20,  # a quarter
        "peak": 60,  # twice its peak, in vcores
        "masters": 50,  # of which a tenth holds its ApplicationMasters
        "few_vcores": 60,  # three of them take 6% of the vcores
        "limited": 40,  # all, since it waited with room left
        "container": 2,
        "scaled": 60,
        "shrunk": 60,
        "pinned": 65,
    }
    assert rows["limited"]["c"]["share_percent"] == 10


def test_what_a_queue_gains_beside_an_idle_one(advise):
    def beside_idle(wanting):
        return partition(a=wanting, b=queue(80))

    lately = TIMES > 40 * HOUR
    rows = advise(
        "min_history: 1h",
        added=partition(a=short(seen=lately), b=queue(80, seen=lately)),
        nightly=beside_idle(queue(20, used=daily(0, 45, 10 * HOUR, HOUR)(TIMES))),
        vcores=beside_idle(queue(20, used=(40, 10))),
        unknown=beside_idle(queue(20, used=30, pending=70, maximum=None)),
        tenth=beside_idle(queue(20, used=22.5)),
        less=beside_idle(queue(20, used=21.5)),
        full=beside_idle(short(maximum=20)),
        over=beside_idle(queue(20, maximum=10)),
        new=beside_idle(queue(20, used=40 * lately)),
        over_early=beside_idle(queue(20, used=40 * (TIMES < DAY))),
    )
    gains = {"nightly": 45, "vcores": 40, "unknown": 30, "tenth": 22.5}
    assert {label: rows[label]["a"]["share_percent"] for label in gains} == gains
    assert_unchanged(rows, less="a tenth more", full="a tenth more", over="above its maximum")
    assert_unchanged(rows, new="not better", over_early="No back-test", added="No back-test")


def test_each_family_is_safe_whether_or_not_the_others_are_changed(advise):
    rows = advise(
        # Its child `x` uses 4 of 10, so the parent keeps 80% of its share, though it holds only 4 of 80.
        cut=partition(a=short(), p=queue(80, used=4), p_x=queue(10, used=4), p_y=queue(70)),
        young=partition(a=short(), p=queue(80), p_x=queue(10, seen=TIMES > LENGTH - HOUR), p_y=queue(70)),
        # At today's shares, `y` reaches its maximum once the parent has 30.
        raised=partition(a=queue(80), p=short(), p_x=short(10, maximum=60), p_y=queue(10, maximum=15)),
        capped=partition(a=queue(80), p=short(), p_x=short(10, maximum=24), p_y=queue(10, used=1)),
        grown=partition(a=queue(60), p=short(40), p_x=short(10, maximum=20), p_y=queue(10, used=30), p_z=queue(20)),
    )
    assert column(rows["cut"]) == {"a": 36, "p": 64, "p.x": None, "p.y": None}
    assert_unchanged(rows, young="too little to spare")
    assert column(rows["raised"]) == {"a": 70, "p": 30, "p.x": 87.5, "p.y": 12.5}
    # The parent needs 24 + 1. The other child keeps a quarter of its half.
    assert column(rows["capped"]) == {"a": 75, "p": 25, "p.x": 87.5, "p.y": 12.5}
    assert list(rows["capped"]) == ["p.x", "p.y", "a", "p"]  # they move by 11.9, 6.9, 5 and 5 GiB
    assert column(rows["grown"]) == {"a": 50, "p": 50, "p.x": 40, "p.y": 47.5, "p.z": 12.5}  # 40% of 50 is x's maximum


def test_siblings_of_a_queue_that_is_not_known_well_enough_get_no_advice(advise):
    def beside_a_short_queue(seen):
        return partition(a=short(), b=queue(80, seen=seen), c=queue(None, used=1), barred=queue(0))

    def last_40_hours(gap):
        return (TIMES > 8 * HOUR) & ((TIMES <= DAY) | (TIMES > DAY + gap))

    rows = advise(
        day=beside_a_short_queue(TIMES > DAY),
        young=beside_a_short_queue(TIMES > DAY + STEP),
        covered=beside_a_short_queue(last_40_hours(gap=8 * HOUR)),
        patchy=beside_a_short_queue(last_40_hours(gap=8 * HOUR + STEP)),
        # A queue counts as removed once it has been silent for a twentieth of its parent's history and ten minutes.
        late=beside_a_short_queue(TIMES <= LENGTH - 150 * MINUTE),
        removed=beside_a_short_queue(TIMES <= LENGTH - 155 * MINUTE),
        withheld=partition(a=short(), b=queue(50), c=queue(None, used=30)),
        sizeless=partition(None, a=short(), b=queue(80)),
        absolute=partition(a=queue((50, 20), used=60), b=queue((50, 80))),
    )
    for label in "day", "covered", "late":
        assert column(rows[label]) == {"a": 80, "b": 20, "c": None}
    assert column(rows["covered"], "coverage_percent") == {"a": 100, "b": 80, "c": 100}
    assert_unchanged(rows, young="Too little history", patchy="only 79%", removed="add up to 20%")
    assert_unchanged(rows, withheld="add up to 70%", sizeless="not known", absolute="absolute resources")


def test_floors_that_cannot_hold_get_a_reason(store, answer):
    arguments = store(**dict.fromkeys("pq", partition(a=short(maximum=50), b=queue(80))))

    def reasons(*floors):
        rows = answer(*arguments, config=CONFIG % f"floors: [{', '.join(floors)}]")["yarn"]
        assert {row["share_percent"] for row in rows} == {None}
        return {row["partition"]: row["reason"] for row in rows}

    found = reasons("{queue: root.b, partition: p, percent: 90}", "{queue: root.a, partition: q, percent: 60}")
    assert "add up to 110%" in found["p"] and "must get 60% of the partition, above its maximum" in found["q"]
    assert "did you mean 'root.b'?" in reasons("{queue: root.bb, partition: p, percent: 5}")["p"]
    assert "matches no queue" in reasons("{queue: root.b, partition: p, cluster: west, percent: 5}")["p"]


def test_properties_take_the_form_that_the_telemetry_shows(store, answer, cli, tmp_path):
    modes = {"w": "weight", "abs": "absolute", "auto": "auto_created", "fair": "fair", "odd": "mixed", "x<&": None}
    queues = partition(rest=queue(40, mode="percentage"))
    for name, mode in modes.items():
        queues |= {
            f"root.{name}": queue(10, used=10, mode="percentage"),
            f"root.{name}.a": queue(2, used=4, mode=mode),
            f"root.{name}.b": queue(8, mode=mode),
        }
    arguments = store(gpu=queues)
    found = answer(*arguments, "--html", "page.html", config=CONFIG % "")
    name = "yarn.scheduler.capacity.root.{}.accessible-node-labels.gpu.capacity".format
    expected = {name("w.a"): "40w", name("w.b"): "60w", name("x<&.a"): "40", name("x<&.b"): "60"}
    assert {row["property"]: row["value"] for row in found["yarn"] if row["value"]} == expected
    printed = [line for line in cli(*arguments).out.splitlines() if "<property>" in line]
    for xml in printed, [family["properties"] for family in found["yarn_changes"]]:
        parsed = ElementTree.fromstring(f"<configuration>{''.join(xml)}</configuration>")
        assert {each.findtext("name"): each.findtext("value") for each in parsed} == expected
    assert "&lt;name&gt;yarn.scheduler.capacity.root.x&amp;lt;&amp;amp;.a" in (tmp_path / "page.html").read_text()
    reasons = {row["queue"]: row["reason"] for row in found["yarn"]}
    for parent, words in {"abs": "absolute", "auto": "template", "fair": "Fair", "odd": "several kinds"}.items():
        assert words in reasons[f"root.{parent}.a"]


def test_a_queue_waits_only_while_it_is_below_its_guarantee_in_every_resource(advise):
    pending = daily(0, 1, 2 * HOUR, 3 * HOUR)(TIMES)
    queues = partition(
        below=queue(used=49.9, pending=(pending, 0)),
        resized=queue(np.where(TIMES > DAY, 50, 10), used=(10, 5), pending=pending),
        rounded=queue(used=49.96, pending=pending),
        full=queue(used=(60, 10), pending=pending),
        unguaranteed=queue(0, pending=pending),
        content=queue(used=10),
    )
    waited = column(advise(default=queues)["default"], "waited_below_guarantee_seconds")
    assert waited == {"below": 6 * HOUR, "resized": 3 * HOUR, "rounded": 0, "full": 0, "unguaranteed": 0, "content": 0}
