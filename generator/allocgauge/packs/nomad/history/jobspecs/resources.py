"""The sizes that a job file gives one task, and how to write others."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from allocgauge.kit.diff import Splice
from allocgauge.kit.hcl.blocks import Attribute, Block
from allocgauge.kit.hcl.edits import Contents, with_blocks, with_numbers

SIZES = "cpu", "memory", "memory_max"
NO_LIMIT = -1
_DEFAULTS = {"cpu": 100, "memory": 300, "memory_max": 0, "secrets": 0}
_PROXY_SIZES = {"cpu": 250, "memory": 128}
# Any `sidecar_task` block gives a proxy the defaults of an ordinary task. These keep what it had without the block.
_PROXY_SETTINGS: Contents = {"shutdown_delay": '"5s"', "logs": {"max_files": 2, "max_file_size": 2}}


@dataclass(eq=False)
class TaskSpec:
    block: Block  # `task` or `sidecar_task`, or the `connect` block of a proxy that has neither

    @property
    def is_implicit_proxy(self) -> bool:
        return self.block.kind == "connect"

    @cached_property
    def attributes(self) -> Mapping[str, Attribute]:
        return resources.attributes if (resources := self.block.first("resources")) else {}

    @property
    def obstacle(self) -> str:
        """Why the task's sizes cannot be read."""
        if self.block.generates("resources") or self.block.generates("sidecar_task"):
            return "Its resources come from a dynamic block."
        if "resources" in self.block.attributes or len(self.block.each("resources")) > 1:
            return "Its resources are not one block."
        return ""

    def size(self, key: str) -> int | None:
        """The number in the file, or else Nomad's default. None for an expression, and for `cpu` beside `cores`."""
        if self.obstacle or (key == "cpu" and "cores" in self.attributes):
            return None
        if key in self.attributes:
            return self.attributes[key].number
        return (_DEFAULTS | _PROXY_SIZES if self.is_implicit_proxy else _DEFAULTS)[key]

    def mismatch(self, running: Mapping[str, int]) -> str:
        """The first size that is not the one that runs, in a sentence."""
        secrets = self.size("secrets")
        for key in SIZES:
            if (size := self.size(key)) is None or key not in running or (key != "cpu" and secrets is None):
                continue
            # The scheduler adds `secrets` to both sizes of memory, and a client takes it off `memory` again.
            if running[key] not in (size, size + (secrets or 0) * (key != "cpu")):
                has = f"has {key} = {size}" if key in self.attributes else f"leaves {key} at {size or 'none'}"
                return f"The file {has}, but {running[key]} runs."
        return ""

    def edit(self, text: str, sizes: Mapping[str, int], step: str) -> Splice:
        if resources := self.block.first("resources"):
            return with_numbers(text, resources, sizes, ("cores", *SIZES), step)
        if self.is_implicit_proxy:
            sidecar: Contents = {**_PROXY_SETTINGS, "resources": {**_PROXY_SIZES, **sizes}}
            return with_blocks(text, self.block, {"sidecar_task": sidecar}, step)
        return with_blocks(text, self.block, {"resources": sizes}, step)
