"""Writing YAML, with no aliases, no folded lines, and keys in their order."""

import re

import yaml

# Text to PyYAML, but a boolean or a number to Go's reader, and so to Kubernetes.
_MISREAD = re.compile(r"[yn]|0o[0-7]+|[-+]?[0-9._]+(e[-+]?[0-9]+)?", re.IGNORECASE)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # As a block, embedded JSON shows a change as the lines that changed.
    style = "|" if "\n" in text else "'" if _MISREAD.fullmatch(text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def dump(*documents: object) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=-1)
