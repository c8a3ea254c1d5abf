"""What a patch gets from `import 'allocgauge.libsonnet'`."""

import json
from collections.abc import Callable

from allocgauge.backends.request import QueryRequest, answer
from allocgauge.config.model import Config
from allocgauge.documents import Json

NAME = "allocgauge.libsonnet"
# A native function takes only plain values, so the arguments travel as JSON.
SOURCE = """{
  query(signal, by=[], where={}, match={}, variables=[], backend='prometheus', recorded=false)::
    local answer = std.native('query')(std.toString({
      signal: signal, by: by, where: where, match: match, variables: variables, backend: backend, recorded: recorded,
    }));
    std.foldl(function(query, warning) std.trace(warning, query), answer.warnings, answer.query),
}"""


def native_functions(config: Config) -> dict[str, tuple[tuple[str, ...], Callable[[str], Json]]]:
    def query(arguments: str) -> Json:
        warnings: list[str] = []
        text = answer(QueryRequest.of(**json.loads(arguments)), config, warnings.append)
        return {"query": text, "warnings": warnings}

    return {"query": (("arguments",), query)}
