"""Small replies in YARN's format, for states that no recording holds. Amounts are (vcores, GiB)."""

import json

from tests.support.yarn_exporter import page_from, values

GIB = 2**30
NOTHING, NODE = (0, 0), (16, 64)
ACTIVATED = "Application is Activated, waiting for resources to be assigned for AM."


def resource(amount):
    return {"vCores": amount[0], "memory": amount[1] * 1024}


def node(name="n1", state="RUNNING", used=NOTHING, free=NODE, **fields):
    return {"id": name, "state": state, "usedResource": resource(used), "availableResource": resource(free), **fields}


def usage(partition="", **amounts):
    return {"partitionName": partition, **{key: resource(amount) for key, amount in amounts.items()}}


def capacity(partition="", guaranteed=(8, 32), maximum=NODE, am_percent=10):
    limits = {"effectiveMinResource": resource(guaranteed), "effectiveMaxResource": resource(maximum)}
    return {"partitionName": partition, "maxAMLimitPercentage": am_percent, **limits}


def user(name, used, limit, **fields):
    usages = {"resourceUsagesByPartition": [usage(used=used)]}
    return {"username": name, "userResourceLimit": resource(limit), "resources": usages, **fields}


def leaf(*usages, name="a", capacities=None, users=(), **fields):
    return {
        "queueName": name,
        "capacities": {"queueCapacitiesByPartition": capacities or [capacity()]},
        "resources": {"resourceUsagesByPartition": usages},
        "users": {"user": users},
        "numActiveApplications": 0,
        **fields,
    }


def capacity_root(*leaves):
    return {"capacities": {"queueCapacitiesByPartition": [capacity(guaranteed=NODE)]}, "queues": {"queue": leaves}}


def fair_root(used=NOTHING, demand=NOTHING, maximum=NODE, **fields):
    amounts = {"used": used, "demand": demand, "max": maximum, "steadyFair": (8, 32)}
    amounts |= dict.fromkeys(("reserved", "amUsed", "amMax"), NOTHING)
    queue = {f"{key}Resources": resource(amount) for key, amount in amounts.items()}
    child = {**queue, "queueName": "root.a", "numActiveApps": 0, **fields}
    return {
        "rootQueue": {**queue, "queueName": "root", "maxResources": resource(NODE), "childQueues": {"queue": [child]}}
    }


def request(size=(1, 4), containers=1, on="*", partition="", **fields):
    fields |= {"resourceName": on, "numContainers": containers, "nodeLabelExpression": partition}
    return {"capability": resource(size), **fields}


def app(*requests, state="RUNNING", **fields):
    usual = {"id": "application_1_0001", "user": "alice", "queue": "root.a", "startedTime": 1, "elapsedTime": 600_000}
    return usual | {"state": state, "resourceRequests": requests, **fields}


def files_for(root, nodes=None, apps=(), root_vcores=None, labels=None):
    """With `apps=None` the applications cannot be read. `root_vcores` is root's guarantee in JMX."""
    replies = {
        "scheduler": {"scheduler": {"schedulerInfo": root}},
        "nodes": {"nodes": {"node": [node()] if nodes is None else nodes}},
        "apps": None if apps is None else {"apps": {"app": apps}},
        "get-node-labels": labels and {"nodeLabelInfo": labels},
    }
    files = {f"rest/{name}.json": json.dumps(reply) for name, reply in replies.items() if reply}
    if root_vcores is not None:
        files["jmx/rm1.prom"] = f'Hadoop_GuaranteedVCores{{name="QueueMetrics",q0="root"}} {root_vcores}'
    return files


def page_for(*arguments, **keywords):
    page = page_from(files_for(*arguments, **keywords))
    assert values(page, "yarn_exporter_up") == {(): 1}
    return page


def amount(page, name, **labels):
    by_resource = values(page, f"yarn_{name}_resources", "resource", **labels)
    return (by_resource.get("vcores"), by_resource["memory"] / GIB) if by_resource else None


def of_leaf(page, name, **labels):
    """The one value of a gauge of root.a, or None."""
    return values(page, f"yarn_queue_{name}", queue="root.a", **labels).get(())


def waiting(page, what):
    return {limit: count for limit, count in values(page, f"yarn_queue_waiting_{what}", "limit").items() if count}
