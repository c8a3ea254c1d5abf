"""Datadog's real collectors, running the Agent configs that we generate. Both are installed into .tools/."""

import copy
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import yaml

from allocgauge.build import build
from tests.lab.yarn.hadoop import QUICK_START
from tests.support.datadog.yarn import OPENMETRICS, REST
from tests.support.processes import ROOT, running, tool

HERE = Path(__file__).parent
CHECKS_VERSION = "38.5.0"
JMXFETCH_VERSION = "0.32.0"
COPY_JAR = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
# As the files hold them.
CONFIGS = {
    Path(document.path).stem.removeprefix("yarn-"): yaml.safe_load(document.text())
    for document in (*build(OPENMETRICS), *build(REST))
    if document.path.startswith("collectors/datadog/")
}


def _lines(gauges):
    return "".join(
        sorted(f"{name}:{value:.15g}|g{'|#' * bool(tags)}{','.join(sorted(tags))}\n" for name, value, tags in gauges)
    )


def _checks_python():
    """The check pins its dependencies, so it has an environment of its own."""
    home = ROOT / f".tools/datadog-checks-{CHECKS_VERSION}"
    if not (home / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        packages = [f"datadog-checks-base[deps]=={CHECKS_VERSION}", "pytest"]
        subprocess.run([home / "bin/python", "-m", "pip", "install", "--quiet", *packages], check=True)
        (home / "installed").touch()
    return home / "bin/python"


@contextmanager
def openmetrics_check():
    """Gives a function from a daemon's name (rm1, nm2, exporter) and its page's URL to one run's output."""
    command = [_checks_python(), HERE / "run_openmetrics.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(daemon, url):
            [instance] = CONFIGS[{"rm": "resourcemanager", "nm": "nodemanager", "ex": "rest"}[daemon[:2]]]["instances"]
            request = instance | {"openmetrics_endpoint": url, "skip_proxy": True}
            print(json.dumps(request), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            assert not answer["error"], answer["error"]
            return _lines(answer["gauges"])

        yield run


def jmx_flags(folder, port):
    """The JVM flags that make a daemon serve JMX on this loopback port."""
    subprocess.run([tool("javac"), "-d", folder, HERE / "LoopbackJmx.java"], check=True)
    (folder / "manifest").write_text("Premain-Class: LoopbackJmx\n")
    subprocess.run([tool("jar"), "cfm", "agent.jar", "manifest", "LoopbackJmx.class"], check=True, cwd=folder)
    return [f"-javaagent:{folder}/agent.jar={port}"]


@contextmanager
def jmxfetch(folder, port):
    """Gives a function that returns the output of the latest complete run."""
    jar = ROOT / f".tools/jmxfetch/jmxfetch-{JMXFETCH_VERSION}-jar-with-dependencies.jar"
    if not jar.exists():
        artifact = f"-Dartifact=com.datadoghq:jmxfetch:{JMXFETCH_VERSION}:jar:jar-with-dependencies"
        subprocess.run([tool("mvn"), "-q", "-B", COPY_JAR, artifact, f"-DoutputDirectory={jar.parent}"], check=True)
    config = copy.deepcopy(CONFIGS["containers"])
    config["instances"][0] |= {"host": "127.0.0.1", "port": port}
    (folder / "jmx.yaml").write_text(yaml.safe_dump(config))
    log = folder / "jmxfetch.log"

    def latest():
        # Each run ends with its service check.
        runs = re.split(r".*jmx_server:.*\n", log.read_text())[:-1] or [""]
        found = re.findall(r"\| (allocgauge[\w.]+)\[(.*)\] - \d+ = (\S+)", runs[-1])
        return _lines((name, float(value), tags.split(",")) for name, tags, value in found)

    options = ["--conf_directory", folder, "--check", "jmx.yaml", "--reporter", "console", "--check_period", 2000]
    with running([tool("java"), *QUICK_START, "-jar", jar, *options, "collect"], log):
        yield latest
