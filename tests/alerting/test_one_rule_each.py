"""Whatever the teams and overrides, exactly one rule or monitor judges each series, and it is the documented one."""

from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import example, given, reject, settings
from hypothesis import strategies as st

from allocgauge.errors import UsageError
from tests.support.alerts import rules_for
from tests.support.datadog import START, Account
from tests.support.datadog.pack import monitors
from tests.support.nomad import queued, task
from tests.support.packs import PACKS, configured
from tests.support.scrapes import yarn_scrape

PRECEDENCE = ["job", "queue", "pool", "namespace", "team"]
VALUES = {
    "cluster": ["east", "west"],
    "namespace": ["pay", "pay-eu", "dev"],
    "job": ["api", "api-eu", "cron"],
    "team": ["core", ""],
    "task": ["app", "envoy"],
}
NAMES = {
    "cluster": ["east", "west", "*st", "e*"],
    "namespace": ["pay", "pay-eu", "dev", "pay*", "*-eu", "*"],
    "job": ["api", "api-eu", "cron", "api*", "*-eu", "*r*"],
    "team": ["core", "c*", "other"],
    "task": ["app", "envoy", "e*"],
}
# Each has a group of its own, by which it is known in any result.
TASKS = {f"g{n}": dict(zip(VALUES, values, strict=True)) for n, values in enumerate(product(*VALUES.values()))}
QUEUE_NAMES = ["root", "root.eng", "root.eng.*", "root.eng.etl", "root.*", "*.etl", "root.default"]


def some(names, most):
    dims = st.lists(st.sampled_from(sorted(names)), min_size=1, max_size=most, unique=True)
    lists = {dim: st.lists(st.sampled_from(own), min_size=1, max_size=2, unique=True) for dim, own in names.items()}
    return dims.flatmap(lambda chosen: st.fixed_dictionaries({dim: lists[dim] for dim in chosen}))


def setups(names):
    owned = {dim: names[dim] for dim in PRECEDENCE if dim in names}
    overrides = st.lists(st.tuples(some(names, 3), st.sampled_from([True, True, False])), max_size=5)
    return st.tuples(overrides, st.lists(some(owned, 2), max_size=3))


def config_of(alert, setup, tuning, **keys):
    """Only this alert is on. Each override sets a threshold that tells its place in the file."""
    overrides, teams = setup
    listed = [
        {**names, "enabled": enabled, "thresholds": {"critical": index + 2}}
        for index, (names, enabled) in enumerate(overrides)
    ]
    alerts = {built_in.name: {"enabled": False} for pack in PACKS for built_in in pack.alerts}
    alerts[alert] = {"thresholds": {"critical": 1, "warning": "off"}, "overrides": listed, **tuning}
    try:
        return configured(alerts=alerts, teams={f"t{n}": {"match": owned} for n, owned in enumerate(teams)}, **keys)
    except UsageError as error:
        assert "already has an override" in str(error)
        reject()


def expected(members, setup):
    """[(member, threshold, team)], by the rules in the docs."""
    overrides, teams = setup

    def has(member, dim, names):
        return any(fnmatchcase(member[dim], name) for name in names)

    def rank(names):
        return min(PRECEDENCE.index(dim) if dim in PRECEDENCE else len(PRECEDENCE) for dim in names)

    def owns(member, dim, names):
        return has(member, dim, names + [f"{name}.*" for name in names if dim == "queue"])

    judged = []
    for key, member in members.items():
        applying = [
            (rank(names), index + 2, enabled)
            for index, (names, enabled) in enumerate(overrides)
            if all(has(member, dim, listed) for dim, listed in names.items())
        ]
        _, threshold, enabled = min(applying, default=(0, 1, True))
        owners = (
            f"t{n}"
            for dim in PRECEDENCE
            for n, owned in enumerate(teams)
            if dim in owned and owns(member, dim, owned[dim])
        )
        judged += [(key, threshold, next(owners, ""))] * enabled
    return sorted(judged)


def judged_in_prometheus(replay, alert, config, key):
    found = []
    for rule in (rule for rule in rules_for(alert, config) if "alert" in rule):
        figure, _, threshold = rule["expr"].rsplit(None, 2)
        team = rule["labels"].get("team", "")
        found += [(labels[key], float(threshold), team) for labels, _ in replay.query(figure)]
    return sorted(found)


def records_for(alert, tuning, **keys):
    config = config_of(alert, ([], []), tuning, recording_rules=True, **keys)
    return [rule for rule in rules_for(alert, config) if "record" in rule]


def run_of(job):
    """The labels of one run, for the job that is periodic."""
    return {"job": "cron/periodic-17", "parent_id": "cron"} if job == "cron" else {"job": job}


@pytest.mark.parametrize("alert", ["NomadCpuOverReservation", "NomadMemoryNearLimit"])
@pytest.mark.matrix_except("NomadCpuOverReservation")
def test_nomad_in_prometheus(prometheus, alert):
    keys = {"nomad": {"prometheus": {"cluster_label": "cluster"}}, "yarn": {"enabled": False}}
    scrape = []
    for group, member in TASKS.items():
        labels = member | run_of(member["job"]) | {"task_group": group}
        scrape += task(labels.pop("job"), alloc=group, labels=labels)
    replay = prometheus.replay([scrape] * 3, 30, records_for(alert, {}, **keys))

    @settings(max_examples=30)
    @given(setups(NAMES), st.booleans())
    def check(setup, recorded):
        config = config_of(alert, setup, {}, recording_rules=recorded, **keys)
        assert judged_in_prometheus(replay, alert, config, "task_group") == expected(TASKS, setup)

    check()


def test_a_team_that_is_looked_up_in_prometheus(prometheus):
    alert, keys = "NomadAllocationsQueued", {"nomad": {"prometheus": {"cluster_label": "cluster"}}}
    places = product(VALUES["cluster"], VALUES["namespace"], VALUES["job"])
    members, scrape = {}, []
    for number, (cluster, namespace, job) in enumerate(places):
        group, team = f"g{number}", VALUES["team"][number % 2]
        members[group] = {"cluster": cluster, "namespace": namespace, "job": job, "team": team}
        labels = {"cluster": cluster, "namespace": namespace, "task_group": group, **run_of(job)}
        name = labels.pop("job")
        scrape += task(name, alloc=group, labels=labels | {"team": team}) + queued(1, name, **labels)
    looking_up = config_of(alert, ([], [{"team": "core"}]), {}, **keys)
    replay = prometheus.replay([scrape] * 3, 30, [rule for rule in rules_for(alert, looking_up) if "record" in rule])

    @settings(max_examples=8)
    @given(setups({dim: names for dim, names in NAMES.items() if dim != "task"}))
    @example(([({"team": ["core"], "namespace": ["pay*"]}, True), ({"job": ["api"]}, True)], [{"team": ["c*"]}]))
    def check(setup):
        config = config_of(alert, setup, {}, **keys)
        assert judged_in_prometheus(replay, alert, config, "task_group") == expected(members, setup)

    check()


@pytest.mark.parametrize("exporter", ["builtin", "jmx"])
def test_queues_in_prometheus(prometheus, exporter):
    keys = {"yarn": {"prometheus": {"exporter": exporter}}, "nomad": {"enabled": False}}
    own = {"signal": "yarn.queue.memory.of_maximum", "by": ["queue"]}
    replay = prometheus.replay([yarn_scrape("nested", exporter)] * 3, 30, records_for("Own", own, **keys))
    every = judged_in_prometheus(replay, "Own", config_of("Own", ([], []), own, **keys), "queue")
    queues = {queue: {"queue": queue} for queue, _, _ in every}
    assert {"root.eng", "root.eng.etl"} < queues.keys()

    @settings(max_examples=10)
    @given(setups({"queue": QUEUE_NAMES}), st.booleans())
    def check(setup, recorded):
        config = config_of("Own", setup, own, recording_rules=recorded, **keys)
        assert judged_in_prometheus(replay, "Own", config, "queue") == expected(queues, setup)

    check()


@pytest.mark.matrix
def test_nomad_on_datadog():
    account = Account()
    for group, member in TASKS.items():
        tags = [f"{key}:{value}" for key, value in (member | run_of(member["job"])).items() if value]
        for metric in ("total_ticks", "allocated"):
            account.submit(f"nomad.client.allocs.cpu.{metric}", [*tags, f"task_group:{group}"], START, 500)

    @settings(max_examples=60)
    @given(setups(NAMES))
    def check(setup):
        config = config_of("NomadCpuOverReservation", setup, {}, nomad={"datadog": {"cluster_label": "cluster"}})
        found = []
        for monitor in monitors("nomad", config).values():
            team = dict(tag.split(":", 1) for tag in monitor["tags"] if ":" in tag).get("team", "")
            threshold = monitor["options"]["thresholds"]["critical"]
            found += [(tags["task_group"], threshold, team) for tags, _ in account.monitor(monitor["query"])]
        assert sorted(found) == expected(TASKS, setup)

    check()
