"""From python-hcl2's parse tree to values."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import hcl2
from lark import LarkError, Token, Tree

from allocgauge.lint.hcl.functions import FUNCTIONS, as_text
from allocgauge.lint.values import Computed, Object, SourceText, Unreadable
from allocgauge.yamlfile import MAX_VALUES

Syntax = Tree[Token]
Names = Mapping[str, object]
_INTERPOLATION = re.compile(r"\$\$\{|%%\{|\$\{~?((?:[^{}]|\{[^{}]*+\})*+)\}")
_CHARACTERS_PER_VALUE = 100
_NOT_A_VALUE = (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError)


def _parts(tree: Syntax) -> list[Syntax]:
    return [each for each in tree.children if isinstance(each, Tree) and each.data != "new_line_or_comment"]


def _word(tree: Syntax) -> str:
    """A name, or a block's label."""
    return "".join(tree.scan_values(lambda each: isinstance(each, Token))).strip('"')


class File:
    def __init__(self, source: SourceText) -> None:
        self.source = source
        try:
            [self.body] = _parts(hcl2.parses_to_tree(source))
        except LarkError as error:
            line = source.part("", max(getattr(error, "line", 1), 1) - 1).line
            raise Unreadable(line, f"broken HCL: {str(error).splitlines()[0][:100]}") from None

    def definitions(self) -> Iterator[tuple[tuple[str, str], Syntax]]:
        """Each variable's default and each local, under the two words that refer to it."""
        for block in (each for each in _parts(self.body) if each.data == "block"):
            *head, body = _parts(block)
            for name, value in (_parts(each) for each in _parts(body) if each.data == "attribute"):
                match *map(_word, head), _word(name):
                    case ("variable", variable, "default") | ("variables", variable):
                        yield ("var", variable), value
                    case "locals", local:
                        yield ("local", local), value


class Evaluation:
    def __init__(self, file: File, neighbours: Iterable[File] = ()) -> None:
        self._file = self._reading = file
        self._defined = {key: (one, value) for one in (*neighbours, file) for key, value in one.definitions()}
        self._line = 1  # the last one visited in this file; a value from a neighbour is reported there
        self._values = 0

    def document(self) -> Object:
        """Variables and locals count where they are used."""
        return self._body(self._file.body, {}, skipped=("variable", "variables", "locals"))

    def _body(self, body: Syntax, names: Names, skipped: tuple[str, ...] = ()) -> Object:
        found: Object = {}
        for item in _parts(body):
            *head, inner = _parts(item)
            kind, *labels = map(_word, head)
            if item.data == "attribute":
                found[kind] = self._value(inner, names)
            elif kind not in skipped:
                for key, block in self._blocks(kind, labels, inner, names):
                    before = found.get(key)
                    found[key] = before if isinstance(before, list) else []
                    found[key].append(block)
        return found

    def _blocks(self, kind: str, labels: list[str], body: Syntax, names: Names) -> Iterator[tuple[str, Object]]:
        """One for each element of its `for_each`. A label is a key around the block."""
        own = {_word(_parts(each)[0]): _parts(each)[-1] for each in _parts(body)}
        dynamic = kind == "dynamic" and bool(labels) and "content" in own
        iterator = "each" if not dynamic else _word(own["iterator"]) if "iterator" in own else labels[0]
        elements = self._elements(own["for_each"], names) if "for_each" in own else []
        scopes: list[Names] = [{**names, iterator: {"key": key, "value": value}} for key, value in elements]
        for scope in scopes or [names]:
            keys: Any = labels
            if dynamic:
                keys = self._value(own["labels"], scope) if "labels" in own else []
            block = self._body(own["content"] if dynamic else body, scope)
            for key in reversed(keys if isinstance(keys, list) else [keys]):
                block = {as_text(key): block}
            yield labels[0] if dynamic else kind, block

    def _elements(self, tree: Syntax, names: Names) -> list[tuple[object, object]]:
        """Empty if they are not known. What depends on them is then read once, with its values left open."""
        collection = self._value(tree, names)
        if isinstance(collection, list):
            return [(each if isinstance(each, str) else at, each) for at, each in enumerate(collection)]
        return list(collection.items()) if isinstance(collection, dict) else []

    def _value(self, tree: Syntax, names: Names) -> Any:
        if self._reading is self._file and not tree.meta.empty:
            self._line = tree.meta.line
        line = self._line
        try:
            value = self._worked_out(tree, names)
        except _NOT_A_VALUE:
            expression = re.sub(r"[{}]|\s+", " ", self._written(tree)[:100])
            value = Computed.at(f"${{{expression}}}", self._file.source.part("", line - 1).line)
        self._values += 1 + (len(value) // _CHARACTERS_PER_VALUE if isinstance(value, str | list | dict) else 0)
        if self._values > MAX_VALUES:
            raise Unreadable(self._file.source.line, f"more than the limit of {MAX_VALUES:,} values, once expanded")
        return self._file.source.part(value, line - 1) if type(value) is str else value

    def _worked_out(self, tree: Syntax, names: Names) -> object:
        parts = _parts(tree)
        match tree.data:
            case "expr_term" | "interpolation" | "object_elem_key":
                return self._value(parts[0], names)
            case "int_lit" | "float_lit" | "literal_value":
                return json.loads(_word(tree))
            case "identifier":
                return names[_word(tree)]
            case "string":
                pieces = [self._piece(each, names) for each in parts]
                return pieces[0] if len(pieces) == 1 else "".join(map(as_text, pieces))
            case "heredoc_template" | "heredoc_template_trim":
                return self._heredoc(str(tree.children[0]), names)
            case "tuple":
                return [self._value(each, names) for each in parts]
            case "object":
                return {self._key(key, names): self._value(value, names) for key, value in map(_parts, parts)}
            case "get_attr_expr_term" | "index_expr_term":
                return self._member(parts[0], parts[1], names)
            case "function_call":
                arguments = _parts(parts[-1]) if parts[-1].data == "arguments" else []
                return FUNCTIONS[_word(parts[0])](*(self._value(each, names) for each in arguments))
            case "conditional":
                return self._either(parts[0], parts[1], parts[2], names)
            case "for_tuple_expr":
                return [self._value(parts[1], scope) for scope in self._loop(parts[0], names)]
            case "for_object_expr":
                scopes = self._loop(parts[0], names)
                return {as_text(self._value(parts[1], each)): self._value(parts[2], each) for each in scopes}
        raise ValueError(tree.data)

    def _either(self, condition: Syntax, yes: Syntax, no: Syntax, names: Names) -> object:
        """Where the condition is not known, the branch that says more."""
        holds = self._value(condition, names)
        if isinstance(holds, bool):
            return self._value(yes if holds else no, names)
        return max(self._value(yes, names), self._value(no, names), key=lambda value: len(as_text(value)))

    def _loop(self, intro: Syntax, names: Names) -> list[Names]:
        *variables, collection = _parts(intro)
        words = list(map(_word, variables))
        elements = self._elements(collection, names)
        return [{**names, **dict(zip(words, each[-len(words) :], strict=True))} for each in elements] or [names]

    def _key(self, tree: Syntax, names: Names) -> str:
        return _word(tree) if re.fullmatch(r"[\w-]+", _word(tree)) else as_text(self._value(tree, names))

    def _member(self, holder: Syntax, selector: Syntax, names: Names) -> object:
        if selector.data == "braces_index":
            key = self._value(_parts(selector)[0], names)
        else:
            key = int(name) if (name := _word(selector).lstrip(".")).isdigit() else name
        if _parts(holder)[0].data == "identifier" and (defined := self._defined.get((_word(holder), key))):
            return self._in(*defined, names={})
        whole = self._value(holder, names)
        if isinstance(whole, str):
            raise ValueError("not known yet")
        return whole[key]

    def _piece(self, part: Syntax, names: Names) -> object:
        [piece] = part.children
        if isinstance(piece, Tree):
            # A directive stays as it is, and is read as any other template's.
            return self._value(piece, names) if piece.data == "interpolation" else self._written(piece)
        return _unescaped(piece if piece.type == "STRING_CHARS" else piece[1:])

    def _written(self, tree: Syntax) -> str:
        return self._reading.source[tree.meta.start_pos : tree.meta.end_pos]

    def _heredoc(self, token: str, names: Names) -> SourceText:
        text = "".join(token.splitlines(keepends=True)[1:-1])
        line = self._line
        text = _INTERPOLATION.sub(lambda found: self._interpolated(found, names), text)
        text = textwrap.dedent(text) if token.startswith("<<-") else text
        return self._file.source.part(text, line if self._reading is self._file else line - 1, verbatim=True)

    def _interpolated(self, found: re.Match[str], names: Names) -> str:
        """python-hcl2 leaves a heredoc's expressions as text."""
        if found[1] is None:
            return found[0][1:]
        try:
            file = File(SourceText.at(f"value = {found[1].rstrip('~')}", 1))
        except Unreadable:
            return found[0]
        return as_text(self._in(file, _parts(_parts(file.body)[0])[1], names)).rstrip("\n")

    def _in(self, file: File, tree: Syntax, names: Names) -> object:
        before, self._reading = self._reading, file
        try:
            return self._value(tree, names)
        finally:
            self._reading = before


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)

    return re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", character, text)
