"""Scaling policies for the Autoscaler, in HCL."""

from collections.abc import Iterator

from allocgauge.backends.base import ApmPlugin, Backend
from allocgauge.config.model import Config
from allocgauge.documents import Document, EmittedQuery
from allocgauge.expr.numbers import duration, number
from allocgauge.model.scaling import ScalingCheck, ScalingPolicy
from allocgauge.pack import Pack
from allocgauge.render.hcl import attributes, block

_FILL_IN = "Replace each your_... in the query with the literal name: no variable is expanded there."


def policy_files(backend: Backend, pack: Pack, config: Config) -> Iterator[Document]:
    """The Autoscaler's plugin for a backend has that backend's name."""
    if not (policies := pack.policies(config)):
        return
    plugin, folder = backend.scaling_plugin(pack, config), f"queries/autoscaler/{backend.name}"
    settings = block("config =", (), attributes(plugin.config))
    apm = block("apm", [backend.name], attributes({"driver": backend.name}), settings)
    yield Document(f"{folder}/apm.hcl", f"# For the Autoscaler's agent config. {plugin.config_note}\n{apm}\n")
    for policy in policies:
        yield from _files_of(policy, backend, plugin, folder)


def _files_of(policy: ScalingPolicy, backend: Backend, plugin: ApmPlugin, folder: str) -> Iterator[Document]:
    queries = tuple(EmittedQuery(backend.name, plugin.query(check.signals, policy.where)) for check in policy.checks)
    limits: dict[str, str | float] = {"enabled": True, "min": policy.minimum, "max": policy.maximum}
    timing = {
        "evaluation_interval": duration(plugin.interval),
        "cooldown": duration(policy.cooldown or plugin.settling),
    }
    body = [attributes(timing), *(_check(plugin, *pair) for pair in zip(policy.checks, queries, strict=True))]
    notes = "".join(f"# {note}\n" for note in (*([_FILL_IN] if policy.fill_in else []), *plugin.notes(policy)))
    if policy.in_job:
        scaling = block("scaling", (), attributes(limits), block("policy", (), *body))
        text = f"# For a group block.\n{notes}{scaling}\n"
        yield Document(f"{folder}/blocks/{policy.name}.hcl", text, queries=queries)
    if not policy.fill_in:
        target = block("target", [policy.plugin], attributes(policy.plugin_config))
        head = attributes({"type": "horizontal" if policy.in_job else "cluster", **limits})
        scaling = block("scaling", [policy.name], head, block("policy", (), *body, target))
        text = f"# For the policy folder.\n{notes}{scaling}\n"
        yield Document(f"{folder}/policies/{policy.name}.hcl", text, queries=queries)


def _check(plugin: ApmPlugin, check: ScalingCheck, query: EmittedQuery) -> str:
    source = attributes({"source": query.backend, "query": query.text, **plugin.window})
    strategy = block("strategy", ["target-value"], attributes({"target": number(check.target)}))
    return block("check", [check.name], source, strategy)
