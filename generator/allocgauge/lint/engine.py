"""From paths to findings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from allocgauge.config.model import Config
from allocgauge.errors import UsageError
from allocgauge.inputs import InputFile
from allocgauge.kit.lint.checks import Check, Knowledge, Query
from allocgauge.kit.lint.shape import VARIABLE, Unknown, Unparsed, series_in, walk
from allocgauge.lint import files, structure, templates
from allocgauge.lint.catalogue import Waiver, hcl_suffixes, knowledge_of
from allocgauge.lint.fixes import Corrector, Fix, mistakes_in
from allocgauge.lint.items import Flaw, Identity, Item, Unread
from allocgauge.lint.languages import TOO_COMPLEX
from allocgauge.lint.renaming import Renaming


@dataclass(frozen=True)
class Finding:
    path: Path
    line: int
    place: str
    check: Check
    detail: str = ""
    query: str = ""
    fix: Fix = field(default_factory=Fix)


@dataclass(frozen=True)
class Omission:
    """A file, or a part of one, that was not checked."""

    path: Path
    line: int  # 0 for the whole file
    reason: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.reason}" if self.line else f"{self.path}: {self.reason}"


@dataclass
class LintReport:
    findings: list[Finding] = field(default_factory=list)
    notices: list[Finding] = field(default_factory=list)  # of the checks that do not fail the run
    errors: list[Omission] = field(default_factory=list)  # files that could not be read
    unchecked: list[Omission] = field(default_factory=list)  # what may be valid, but is beyond lint
    files: int = 0
    queries: int = 0
    waived: int = 0


def lint(paths: Sequence[Path], config: Config, waive: Sequence[str] = (), exclude: Sequence[str] = ()) -> LintReport:
    try:
        waivers = [Waiver.parse(each, config.packs) for each in (*config.lint.waive, *waive)]
    except ValueError as error:
        raise UsageError(f"--waive: {error}") from None
    run = _Run(config)
    errors = run.report.errors

    def folder_unread(error: OSError) -> None:
        errors.append(Omission(Path(error.filename), 0, str(error.strerror)))

    for file in files.find(paths, [*config.lint.exclude, *exclude], folder_unread):
        try:
            run.check(file, {waiver.check for waiver in waivers if files.matches(file.path, waiver.pattern)})
        except Exception as error:  # the files are anyone's, and a pack may be too
            errors.append(
                Omission(file.path, 0, f"a fault in allocgauge stopped the check of this file: {error!r:.200}")
            )
    return run.report


class _Run:
    def __init__(self, config: Config) -> None:
        self.report = LintReport()
        self._packs = [
            (knowledge, [Renaming(pack, of_source) for of_source in pack.for_each_source(config)])
            for pack, knowledge in knowledge_of(config.packs).items()
        ]
        own_names = sorted({name for _, sources in self._packs for source in sources for name in source.names})
        mentions = ["allocgauge", *(knowledge.mentions for knowledge, _ in self._packs), *own_names]
        metrics = [*(knowledge.metrics for knowledge, _ in self._packs), *own_names]
        names = [*(knowledge.names or knowledge.metrics for knowledge, _ in self._packs), *own_names]
        patterns = (re.compile("|".join(each), re.IGNORECASE) for each in (mentions, metrics, names))
        self._interest = files.Interest(*patterns)
        self._reader = files.Reader(self._interest, hcl_suffixes(config.packs))
        self._owners: dict[str, tuple[Path, Identity]] = {}

    def check(self, file: InputFile, waived: set[str]) -> None:
        path, report = file.path, self.report
        items = self._reader.read(file)
        queries = []
        for item in items:
            if isinstance(item, Unread):
                (report.errors if item.broken else report.unchecked).append(Omission(path, item.line, item.reason))
            elif isinstance(item, Query) and not (reason := _why_unknown(item)):
                queries.append(item)
                if len(list(templates.branches(item.text))) > 1 and self._may_matter(item):
                    report.unchecked.append(Omission(path, item.line, f"{item.place}: what follows its `else`"))
            elif isinstance(item, Query) and self._may_matter(item):
                report.unchecked.append(Omission(path, item.line, f"{item.place}: {reason}"))
        findings = list(self._structure(path, items))
        for knowledge, sources in self._packs:
            findings += _meaning(path, queries, knowledge, sources, waived)
        # A `for_each` gives the same finding for each of its elements.
        kept = list(dict.fromkeys(each for each in findings if each.check.id not in waived))
        for finding in sorted(kept, key=lambda finding: finding.line):
            (report.findings if finding.check.fails else report.notices).append(finding)
        report.waived += sum(each.check.id in waived for each in findings)
        report.files += any(not isinstance(item, Unread) for item in items)
        report.queries += len(queries)

    def _may_matter(self, query: Query) -> bool:
        text = query.text.strip()
        if query.scales or TOO_COMPLEX in walk(query.tree):
            return True
        return bool(self._interest.mentions.search(text) or VARIABLE.fullmatch(text))

    def _structure(self, path: Path, items: list[Item]) -> Iterator[Finding]:
        for item in items:
            match item:
                case Flaw():
                    yield Finding(path, item.line, item.place, item.check, item.detail)
                case Query():
                    for reason in dict.fromkeys(node.reason for node in walk(item.tree) if isinstance(node, Unparsed)):
                        yield Finding(path, item.line, item.place, structure.QUERY_SYNTAX, reason, item.text)
                case Identity():
                    # One dashboard may well be there twice, bare and wrapped.
                    first_path, first = self._owners.setdefault(item.uid, (path, item))
                    if first.title != item.title:
                        detail = f"uid '{item.uid}' is also that of \"{first.title}\" at {first_path}:{first.line}"
                        yield Finding(path, item.line, f'dashboard "{item.title}"', structure.DUPLICATE_ID, detail)


def _why_unknown(query: Query) -> str:
    if reason := next((node.reason for node in walk(query.tree) if isinstance(node, Unknown)), None):
        return reason
    named = [each for each in series_in(query.tree) if not VARIABLE.search(each.name)]
    if variable := None if named else VARIABLE.search(query.text):
        return f"it depends on {variable[0][:100]}, whose value is not in the files"
    return ""


def _meaning(
    path: Path, queries: list[Query], knowledge: Knowledge, sources: list[Renaming], waived: set[str]
) -> Iterator[Finding]:
    read = []
    for query in queries:
        renamed = ((usual, source) for source in sources if (usual := source.of(query)))
        if (found := next(renamed, None)) or query.scales or re.search(knowledge.mentions, query.text.lower()):
            read.append(found or (query, None))
    spelling = knowledge.spelling([query for query, _ in read])
    heeded = [mistake for mistake in knowledge.mistakes if mistake.id not in waived]
    for query, source in read:
        fixes: dict[bool, Fix] = {}
        for mistake, series in mistakes_in(query, knowledge.mistakes):
            # One correction covers all of a query's findings. A notice's covers the notices too.
            if mistake in heeded and mistake.fails not in fixes:
                mended = [each for each in heeded if each.fails or not mistake.fails]
                corrector = Corrector(knowledge, mended, source or sources[0], bool(source), spelling)
                fixes[mistake.fails] = corrector.fix(query, series)
            fix = fixes.get(mistake.fails, Fix())
            yield Finding(path, query.line, query.place, mistake, mistake.detail(query, series), query.text, fix)
