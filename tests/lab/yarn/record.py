"""Record scenarios as the fixtures that are replayed without Java: python -m tests.lab.yarn.record [NAME...]"""

import sys
import tempfile

from tests.lab.yarn.cluster import yarn_cluster
from tests.lab.yarn.random_clusters import RANDOM
from tests.lab.yarn.recorder import at_rest
from tests.lab.yarn.scenarios import BY_RELEASE, EVENTS, GPU_EVENTS
from tests.support.yarn_recordings import RECORDINGS, WITH_GPUS, save

SCENARIOS = EVENTS | RANDOM | BY_RELEASE | GPU_EVENTS


def run(scenario, folder):
    with yarn_cluster(folder, scenario.plan) as cluster:
        return [at_rest(cluster, name) for name in scenario.story(cluster)]


if __name__ == "__main__":
    for name in sys.argv[1:] or SCENARIOS:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            save(name, run(SCENARIOS[name], folder), WITH_GPUS if name in GPU_EVENTS else RECORDINGS)
