"""The job in a file, under the names that its telemetry has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from allocgauge.kit.hcl.blocks import Block, comments, outline, plain_string
from allocgauge.kit.hcl.edits import inner_indent
from allocgauge.kit.hcl.syntax import BrokenHcl
from allocgauge.packs.nomad.history.jobspecs.resources import TaskSpec

MARK = "allocgauge: ignore"
_MARK = re.compile(r"allocgauge:\s*ignore\b", re.IGNORECASE)
_JOB = re.compile(r'(?m)^\ufeff?[ \t]*+job\b[ \t]*+"?([^"\n{]*+)')
_JSON_NAME = re.compile(r'"(?:ID|Name|id|name)"\s*+:\s*+"([^"]*+)"')
_TEMPLATED = re.compile(r"\$\{|%\{|\[\[|\{\{|\{%|<%")
_GATEWAYS = "ingress", "terminating", "mesh"


@dataclass(eq=False)
class JobFile:
    path: str
    name: str | None = None  # None if the file does not say it plainly
    namespace: str | None = None  # None if it is left to the command line or to a variable
    tasks: list[tuple[str, str, TaskSpec]] = field(default_factory=list)  # each with its group's name and its own
    fault: str = ""  # why the whole file cannot be used
    hidden: str = ""  # why the file may have more tasks than those
    is_marked: bool = False
    step: str = ""  # one level of its indentation


def job_files(path: str, text: str) -> list[JobFile]:
    """Nothing for HCL of another kind, such as an agent's config. A file that cannot be used says why."""
    if re.match(r"\ufeff?\s*\{\s*\"", text):
        return [_unusable(path, _JSON_NAME.search(text), "It is JSON, and only HCL is edited.")]
    is_named_as_job = not path.lower().endswith(".hcl") or path.lower().endswith(".nomad.hcl")
    if "job" not in text and not is_named_as_job:
        return []
    try:
        jobs = outline(text).each("job")
    except (BrokenHcl, RecursionError) as error:
        cause = f"Line {error.line}: {error}" if isinstance(error, BrokenHcl) else "Its blocks are nested too deeply."
        return [_unusable(path, name, cause)] if (name := _JOB.search(text)) or is_named_as_job else []
    if not jobs:
        return [JobFile(path, fault="It holds no job.")] if is_named_as_job else []
    is_marked = bool(_MARK.search(text)) and any(map(_MARK.search, comments(text)))
    return [_job_file(JobFile(path, is_marked=is_marked, step=inner_indent(text, job, "  ")), job) for job in jobs]


def _unusable(path: str, name: re.Match[str] | None, cause: str) -> JobFile:
    return JobFile(path, name[1].strip() if name else None, fault=cause, hidden=cause)


def _name(block: Block, attribute: str = "") -> str | None:
    """The attribute if the block sets it, or else the label. None if that is not a plain string."""
    if attribute in block.attributes:
        name = plain_string(block.attributes[attribute].source)
    else:
        name = plain_string(block.label) if block.label.startswith('"') else block.label
    return None if not name or _TEMPLATED.search(name) else name


def _job_file(file: JobFile, job: Block) -> JobFile:
    # Telemetry has a job's name, but the ID of the parent of a periodic or dispatched run.
    key = "id" if job.first("periodic") or job.first("parameterized") else "name"
    file.name = _name(job, key)
    file.namespace = _name(job, "namespace") if "namespace" in job.attributes else None
    if file.name is None:
        source = job.attributes[key].source if key in job.attributes else job.label
        file.name, file.fault = _name(job), f"Its job's {key} is not a plain string: {source[:60]}"
        file.hidden = file.fault
        return file
    for group, task, spec in _tasks(job):
        if group and task:
            file.tasks.append((group, task, spec))
        else:
            file.hidden = "The file has no such task, unless under a name that is a template or an expression."
    groups = job.each("group")
    if any(block.generates(kind) for block in (job, *groups) for kind in ("group", "task", "service")):
        file.hidden = "The file has no such task, unless a dynamic block makes it."
    return file


def _tasks(job: Block) -> Iterator[tuple[str | None, str | None, TaskSpec]]:
    # A task outside any group gets a group of its own name.
    yield from ((_name(task), _name(task), TaskSpec(task)) for task in job.each("task"))
    for group in job.each("group"):
        yield from ((_name(group), _name(task), TaskSpec(task)) for task in group.each("task"))
        for service in group.each("service"):
            if (connect := service.first("connect")) and (kind := _proxy_kind(connect)):
                name = _service_name(service, _name(job, "name"), _name(group))
                name = name and f"connect-{kind}-{name}"
                if (sidecar := connect.first("sidecar_task")) and "name" in sidecar.attributes:
                    name = _name(sidecar, "name")
                yield _name(group), name, TaskSpec(sidecar or connect)


def _proxy_kind(connect: Block) -> str | None:
    if gateway := connect.first("gateway"):
        return next(filter(gateway.first, _GATEWAYS), None)
    return "proxy" if connect.first("sidecar_service") else None


def _service_name(service: Block, job: str | None, group: str | None) -> str | None:
    """Nomad's servers fill in the names of the job and the group."""
    source = service.attributes["name"].source if "name" in service.attributes else '"${JOB}-${TASKGROUP}"'
    for variables, value in ("JOB|NOMAD_JOB_NAME", job), ("TASKGROUP|NOMAD_GROUP_NAME", group):
        if value and re.fullmatch(r"[\w.-]+", value):
            source = re.sub(rf"\$?\$\{{(?:{variables})\}}", value, source)
    return plain_string(source)
