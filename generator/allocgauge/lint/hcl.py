"""Turns python-hcl2's parse tree into plain data, evaluated as far as the file and the rest of its module allow."""

import json
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from lark import Token, Tree

from allocgauge.kit.hcl.syntax import BrokenHcl, Syntax, parsed_body, parts_of, unescaped
from allocgauge.lint.values import Object, SourceText, Unreadable, Unresolved
from allocgauge.yamlfile import MAX_VALUES

Names = Mapping[str, object]
_INTERPOLATION = re.compile(r"\$\$\{|%%\{|\$\{~?((?:[^{}]|\{[^{}]*+\})*+)\}")
_CHARACTERS_PER_VALUE = 100
_NOT_A_VALUE = (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError)


def _word(tree: Syntax) -> str:
    """The text of a name or of a block's label, without quotes."""
    return "".join(tree.scan_values(lambda leaf: isinstance(leaf, Token))).strip('"')


class HclFile:
    def __init__(self, source: SourceText) -> None:
        self.source = source
        try:
            self.body = parsed_body(source)
        except BrokenHcl as error:
            raise Unreadable(source.part("", error.line - 1).line, str(error)) from None

    def definitions(self) -> Iterator[tuple[tuple[str, str], Syntax]]:
        """Each variable's default and each local, keyed as they are referred to: ("var", NAME) or ("local", NAME)."""
        for block in (part for part in parts_of(self.body) if part.data == "block"):
            *head, body = parts_of(block)
            for name, value in (parts_of(part) for part in parts_of(body) if part.data == "attribute"):
                match *map(_word, head), _word(name):
                    case ("variable", variable, "default") | ("variables", variable):
                        yield ("var", variable), value
                    case "locals", local:
                        yield ("local", local), value


class Evaluation:
    """Evaluates one file. Its `neighbours`, the other files of its module, supply variables and locals."""

    def __init__(self, file: HclFile, neighbours: Iterable[HclFile] = ()) -> None:
        self._file = self._reading = file
        self._defined = {key: (holder, value) for holder in (*neighbours, file) for key, value in holder.definitions()}
        self._line = 1  # the last line visited in this file, at which a value from a neighbour is reported
        self._values = 0
        self._used: set[tuple[str, str]] = set()

    def document(self) -> Object:
        """The file as data. A variable or a local is read where the file uses it, or else where it is defined."""
        body = self._body(self._file.body, {}, skipped=("variable", "variables", "locals"))
        spare = {key: self._value(value, {}) for key, value in self._file.definitions() if key not in self._used}
        return body | {"locals": [{key[1]: value} for key, value in spare.items() if key not in self._used]}

    def _body(self, body: Syntax, names: Names, skipped: tuple[str, ...] = ()) -> Object:
        entries: Object = {}
        for item in parts_of(body):
            *head, inner = parts_of(item)
            kind, *labels = map(_word, head)
            if item.data == "attribute":
                entries[kind] = self._value(inner, names)
            elif kind not in skipped:
                for key, block in self._blocks(kind, labels, inner, names):
                    before = entries.get(key)
                    entries[key] = before if isinstance(before, list) else []
                    entries[key].append(block)
        return entries

    def _blocks(self, kind: str, labels: list[str], body: Syntax, names: Names) -> Iterator[tuple[str, Object]]:
        """The block with its kind, once for each element of its `for_each`.

        Labels become keys around the block: `check "cpu" {...}` gives ("check", {"cpu": {...}}).
        """
        entries = {_word(parts_of(part)[0]): parts_of(part)[-1] for part in parts_of(body)}
        dynamic = kind == "dynamic" and bool(labels) and "content" in entries
        iterator = "each" if not dynamic else _word(entries["iterator"]) if "iterator" in entries else labels[0]
        elements = self._elements(entries["for_each"], names) if "for_each" in entries else []
        scopes: list[Names] = [{**names, iterator: {"key": key, "value": value}} for key, value in elements]
        for scope in scopes or [names]:
            keys: Any = labels
            if dynamic:
                keys = self._value(entries["labels"], scope) if "labels" in entries else []
            block = self._body(entries["content"] if dynamic else body, scope)
            for key in reversed(keys if isinstance(keys, list) else [keys]):
                block = {_as_text(key): block}
            yield labels[0] if dynamic else kind, block

    def _elements(self, tree: Syntax, names: Names) -> list[tuple[object, object]]:
        """A collection's (key, value) pairs. With none known, the caller reads its body once, values unresolved."""
        collection = self._value(tree, names)
        if isinstance(collection, list):
            return [
                (element if isinstance(element, str) else index, element) for index, element in enumerate(collection)
            ]
        return list(collection.items()) if isinstance(collection, dict) else []

    def _value(self, tree: Syntax, names: Names) -> Any:
        if self._reading is self._file and not tree.meta.empty:
            self._line = tree.meta.line
        line = self._line
        try:
            value = self._evaluated(tree, names)
        except _NOT_A_VALUE:
            expression = re.sub(r"[{}]|\s+", " ", self._written(tree)[:100])
            value = Unresolved.at(f"${{{expression}}}", self._file.source.part("", line - 1).line)
        self._values += 1 + (len(value) // _CHARACTERS_PER_VALUE if isinstance(value, str | list | dict) else 0)
        if self._values > MAX_VALUES:
            raise Unreadable(self._file.source.line, f"more than the limit of {MAX_VALUES:,} values, once expanded")
        return self._file.source.part(value, line - 1) if type(value) is str else value

    def _evaluated(self, tree: Syntax, names: Names) -> object:
        parts = parts_of(tree)
        match tree.data:
            case "expr_term" | "interpolation" | "object_elem_key":
                return self._value(parts[0], names)
            case "int_lit" | "float_lit" | "literal_value":
                return json.loads(_word(tree))
            case "identifier":
                return names[_word(tree)]
            case "string":
                pieces = [self._piece(part, names) for part in parts]
                return pieces[0] if len(pieces) == 1 else "".join(map(_as_text, pieces))
            case "heredoc_template" | "heredoc_template_trim":
                return self._heredoc(str(tree.children[0]), names)
            case "tuple":
                return [self._value(part, names) for part in parts]
            case "object":
                return {self._key(key, names): self._value(value, names) for key, value in map(parts_of, parts)}
            case "get_attr_expr_term" | "index_expr_term":
                return self._member(parts[0], parts[1], names)
            case "function_call":
                arguments = parts_of(parts[-1]) if parts[-1].data == "arguments" else []
                return _FUNCTIONS[_word(parts[0])](*(self._value(argument, names) for argument in arguments))
            case "conditional":
                return self._conditional(parts[0], parts[1], parts[2], names)
            case "for_tuple_expr":
                return [self._value(parts[1], scope) for scope in self._loop(parts[0], names)]
            case "for_object_expr":
                scopes = self._loop(parts[0], names)
                return {_as_text(self._value(parts[1], scope)): self._value(parts[2], scope) for scope in scopes}
        raise ValueError(tree.data)

    def _conditional(self, condition: Syntax, yes: Syntax, no: Syntax, names: Names) -> object:
        """The branch that the condition picks. If the condition is not known, the branch with the longer text."""
        holds = self._value(condition, names)
        if isinstance(holds, bool):
            return self._value(yes if holds else no, names)
        return max(self._value(yes, names), self._value(no, names), key=lambda value: len(_as_text(value)))

    def _loop(self, intro: Syntax, names: Names) -> list[Names]:
        *variables, collection = parts_of(intro)
        words = list(map(_word, variables))
        elements = self._elements(collection, names)
        return [{**names, **dict(zip(words, element[-len(words) :], strict=True))} for element in elements] or [names]

    def _key(self, tree: Syntax, names: Names) -> str:
        return _word(tree) if re.fullmatch(r"[\w-]+", _word(tree)) else _as_text(self._value(tree, names))

    def _member(self, holder: Syntax, selector: Syntax, names: Names) -> object:
        if selector.data == "braces_index":
            key = self._value(parts_of(selector)[0], names)
        else:
            key = int(name) if (name := _word(selector).lstrip(".")).isdigit() else name
        if parts_of(holder)[0].data == "identifier" and (defined := self._defined.get((_word(holder), key))):
            self._used.add((_word(holder), key))
            return self._value_in(*defined, names={})
        whole = self._value(holder, names)
        if isinstance(whole, str):
            raise ValueError("not known yet")
        return whole[key]

    def _piece(self, part: Syntax, names: Names) -> object:
        [piece] = part.children
        if isinstance(piece, Tree):
            # A directive, such as %{ if }, stays as text, and `templates` deals with it.
            return self._value(piece, names) if piece.data == "interpolation" else self._written(piece)
        return unescaped(piece if piece.type == "STRING_CHARS" else piece[1:])

    def _written(self, tree: Syntax) -> str:
        return self._reading.source[tree.meta.start_pos : tree.meta.end_pos]

    def _heredoc(self, token: str, names: Names) -> SourceText:
        text = "".join(token.splitlines(keepends=True)[1:-1])
        line = self._line
        text = _INTERPOLATION.sub(lambda match: self._interpolated(match, names), text)
        text = textwrap.dedent(text) if token.startswith("<<-") else text
        return self._file.source.part(text, line if self._reading is self._file else line - 1, verbatim=True)

    def _interpolated(self, match: re.Match[str], names: Names) -> str:
        """Parses and evaluates one `${...}` of a heredoc, since python-hcl2 leaves those as text."""
        if match[1] is None:
            return match[0][1:]
        try:
            file = HclFile(SourceText.at(f"value = {match[1].rstrip('~')}", 1))
        except Unreadable:
            return match[0]
        return _as_text(self._value_in(file, parts_of(parts_of(file.body)[0])[1], names)).rstrip("\n")

    def _value_in(self, file: HclFile, tree: Syntax, names: Names) -> object:
        before, self._reading = self._reading, file
        try:
            return self._value(tree, names)
        finally:
            self._reading = before


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _format(pattern: str, *values: object) -> str:
    left = iter(values)

    def filled(verb: re.Match[str]) -> str:
        if verb[2] == "%":
            return "%"
        value = values[int(verb[1]) - 1] if verb[1] else next(left)
        return json.dumps(value) if verb[2] == "q" else _as_text(value)

    return re.sub(r"%[-+# 0-9.]{0,9}(?:\[(\d+)\])?([a-zA-Z%])", filled, pattern)


def _known(*values: Any) -> tuple[Any, ...]:
    if any(isinstance(value, Unresolved) for value in values):
        raise ValueError("not known yet")
    return values


def _flatten(value: object) -> list[object]:
    return [leaf for inner in value for leaf in _flatten(inner)] if isinstance(value, list) else [value]


def _same(value: object) -> object:
    return value


# The functions with which people build queries. Each raises an exception if its result is not known.
_FUNCTIONS: dict[str, Callable[..., object]] = {
    # Readers take a document as data or as text, so there is no need to turn one into the other.
    **dict.fromkeys(("jsonencode", "yamlencode", "jsondecode", "yamldecode", "base64encode"), _same),
    **dict.fromkeys(("sensitive", "nonsensitive"), _same),
    **dict.fromkeys(("toset", "tolist", "tomap", "tostring", "tonumber", "chomp", "trimspace", "distinct"), _same),
    "format": _format,
    "join": lambda separator, parts: separator.join(map(_as_text, *_known(parts))),
    "replace": lambda text, old, new: text if len(text) * len(new) > 10**7 else text.replace(old, new),
    "lower": lambda text: str.lower(*_known(text)),
    "upper": lambda text: str.upper(*_known(text)),
    "merge": lambda *maps: {
        key: value for mapping in maps if isinstance(mapping, dict) for key, value in mapping.items()
    },
    "concat": lambda *lists: [item for items in lists if isinstance(items, list) for item in items],
    "flatten": lambda value: _flatten(*_known(value)),
    "keys": lambda mapping: list(mapping.keys()),
    "values": lambda mapping: list(mapping.values()),
    "lookup": lambda mapping, key, *default: mapping.get(*_known(key), *default),
    "try": lambda *values: next(value for value in values if not isinstance(value, Unresolved)),
    "coalesce": lambda *values: next(value for value in values if value not in (None, "")),
}
