"""From paths to findings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from allocgauge.config.model import Config
from allocgauge.errors import UsageError
from allocgauge.lint import files, structure
from allocgauge.lint.catalogue import Waiver, knowledge_of
from allocgauge.lint.fixes import Fix, correct
from allocgauge.lint.items import Flaw, Identity, Item
from allocgauge.lint.renaming import Renaming, under_usual_names
from allocgauge.model.lint.checks import Check, Knowledge, Query
from allocgauge.model.lint.shape import Unparsed, walk
from allocgauge.model.pack import Pack


@dataclass(frozen=True)
class Finding:
    path: Path
    line: int
    place: str
    check: Check
    detail: str = ""
    query: str = ""
    fix: Fix = field(default_factory=Fix)


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # files that could not be read
    notices: list[str] = field(default_factory=list)
    files: int = 0
    queries: int = 0
    waived: int = 0


def lint(paths: Sequence[Path], config: Config, waive: Sequence[str] = (), exclude: Sequence[str] = ()) -> Report:
    try:
        waivers = [Waiver.parse(each, config.packs) for each in (*config.lint.waive, *waive)]
    except ValueError as error:
        raise UsageError(f"--waive: {error}") from None
    packs, report = knowledge_of(config.packs), Report()
    renamings = {pack: [Renaming(pack, one) for one in pack.for_each_source(config)] for pack in packs}
    own_names = {name for each in renamings.values() for renaming in each for name in renaming.names}
    of_interest = re.compile("|".join(["allocgauge", *(each.mentions for each in packs.values()), *own_names]), re.I)
    owners: dict[str, tuple[Path, Identity]] = {}
    for file in files.find(paths, [*config.lint.exclude, *exclude]):
        try:
            items = files.read(file, of_interest)
        except UsageError as error:
            report.errors.append(str(error))
            continue
        except files.Unrendered as notice:
            report.notices.append(str(notice))
            continue
        queries = [item for item in items if isinstance(item, Query)]
        findings = list(_structure(file.path, items, owners))
        for pack, knowledge in packs.items():
            findings += _meaning(file.path, queries, pack, knowledge, renamings[pack])
        waived = {waiver.check for waiver in waivers if files.matches(file.path, waiver.pattern)}
        kept = [each for each in findings if each.check.id not in waived]
        report.findings += sorted(kept, key=lambda finding: finding.line)
        report.waived += len(findings) - len(kept)
        report.files += bool(items)
        report.queries += len(queries)
    return report


def _structure(path: Path, items: list[Item], owners: dict[str, tuple[Path, Identity]]) -> Iterator[Finding]:
    for item in items:
        match item:
            case Flaw():
                yield Finding(path, item.line, item.place, item.check, item.detail)
            case Query():
                for reason in dict.fromkeys(node.reason for node in walk(item.tree) if isinstance(node, Unparsed)):
                    yield Finding(path, item.line, item.place, structure.QUERY_SYNTAX, reason, item.text)
            case Identity():
                # One dashboard may well be there twice, bare and wrapped.
                first_path, first = owners.setdefault(item.uid, (path, item))
                if first.title != item.title:
                    detail = f"uid '{item.uid}' is also that of \"{first.title}\" at {first_path}:{first.line}"
                    yield Finding(path, item.line, f'dashboard "{item.title}"', structure.DUPLICATE_ID, detail)


def _meaning(
    path: Path, queries: list[Query], pack: Pack, knowledge: Knowledge, renamings: list[Renaming]
) -> Iterator[Finding]:
    read = []
    for query in queries:
        renamed = ((usual, one.config) for one in renamings if (usual := one.of(query)))
        if (found := next(renamed, None)) or query.scales or re.search(knowledge.mentions, query.text.lower()):
            read.append(found or (query, None))
    spelling = knowledge.spelling([query for query, _ in read])
    for query, of_source in read:
        mistakes = [(mistake, series) for mistake in knowledge.mistakes for series in islice(mistake.find(query), 1)]
        for mistake, series in mistakes:
            # An edit mends one mistake, and a signal all of them.
            if len(mistakes) == 1 and not of_source and (edited := mistake.edit(query, series)):
                fix = Fix(edited)
            else:
                also_by = [dim for each, _ in mistakes for dim in each.also_by]
                intent = knowledge.intent(query, series, spelling)
                if of_source:  # the config says how this query's series are spelt
                    intent = replace(intent, settings={}, note="")
                fix = correct(
                    pack, of_source or under_usual_names(pack, renamings[0].config), query, series, intent, also_by
                )
            yield Finding(path, query.line, query.place, mistake, query=query.text, fix=fix)
