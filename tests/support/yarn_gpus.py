"""Real clusters in which root.ml is guaranteed 4 of its partition's 8 GPUs, and made-up variations of them."""

import re

from tests.support.packs import ONE_CLUSTER, configured
from tests.support.scrapes import scrape
from tests.support.yarn_recordings import WITH_GPUS, load

GPU = "yarn.io/gpu"
# What root.ml holds at each moment, in containers of 1 GPU, 1 vcore and 1 GiB. At the last, one more is pending.
HELD = {"idle": 0, "light": 3, "used-up": 4, "overdrawn": 6, "waiting": 8}


def moments(cluster):
    return {moment.name: moment for moment in load(f"gpus-{cluster}", WITH_GPUS)}


def config_for(exporter, resources=(GPU,), kind=None, **settings):
    prometheus = {"exporter": exporter, "resources": resources, "kind": kind} | ONE_CLUSTER
    yarn = {"prometheus": prometheus, "datadog": {"source": "rest", "group_by_env": False}}
    return configured(scrape_interval="15s", nomad={"enabled": False}, yarn=yarn, **settings)


def page(moment, exporter):
    """The page of the ResourceManager, or of `allocgauge export`, in the cluster with relative capacities."""
    return moments("relative")[moment].pages(exporter)["exporter" if exporter == "rest" else "rm1"]


def scraped(text):
    return scrape(text, job="yarn", instance="rm1")


def with_gpus_at(text, value, word=""):
    """The page with another value in each sample of GPUs that has the word in its name."""
    return re.sub(rf"(?im)^(?=\w*{word})(.*yarn.io.gpu.*) \S+$", rf"\1 {value}", text)


def with_twin(text, name):
    """The page with one more resource, which is used just as the GPUs are."""
    twins = (re.sub("yarn.io.gpu", name, line) for line in text.splitlines(keepends=True) if "gpu" in line)
    return text + "".join(line for line in twins if not line.startswith("#"))
