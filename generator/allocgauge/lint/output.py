"""Formats lint's report as text, as JSON, or as annotations for GitHub Actions."""

import json
import re

from allocgauge.lint.engine import Finding, LintReport, Omission

_SHOWN = 400
_CORRECTION_SHOWN = 1200
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def as_text(report: LintReport, full: bool) -> str:
    blocks = [
        [
            f"{finding.path}:{finding.line}: {label}{finding.check.id}: {_cut(finding.place)}",
            *(f"  {line}" for line in _lines(finding, full)),
        ]
        for label, findings in (("", report.findings), ("notice: ", report.notices))
        for finding in findings
    ]
    if report.unchecked:
        blocks.append(["Not checked:", *(f"  {_cut(str(omission))}" for omission in report.unchecked)])
    return "\n\n".join("\n".join(map(one_line, lines)) for lines in (*blocks, [summary(report)]))


def _as_data(findings: list[Finding]) -> list[dict[str, object]]:
    return [
        {
            "id": finding.check.id,
            "path": finding.path.as_posix(),
            "line": finding.line,
            "place": finding.place,
            "summary": finding.check.summary,
            "detail": finding.detail or None,
            "consequence": finding.check.consequence,
            "remedy": finding.check.remedy,
            "query": finding.query or None,
            "corrected_query": finding.fix.query or None,
            "signal": finding.fix.signal or None,
            "notes": finding.fix.notes,
        }
        for finding in findings
    ]


def as_json(report: LintReport) -> str:
    found = {"findings": _as_data(report.findings), "notices": _as_data(report.notices)}
    counts = {"files": report.files, "queries": report.queries, "waived": report.waived}
    unchecked = [
        {"path": omission.path.as_posix(), "line": omission.line or None, "reason": omission.reason}
        for omission in report.unchecked
    ]
    errors = list(map(str, report.errors))
    return json.dumps({**found, "errors": errors, "unchecked": unchecked, **counts}, indent=2)


def as_github(report: LintReport, full: bool) -> str:
    annotations = [
        *(
            _annotation(level, finding, finding.check.id, finding.place, *_lines(finding, full))
            for level, findings in (("error", report.findings), ("notice", report.notices))
            for finding in findings
        ),
        *(_annotation("error", omission, "could not be read", omission.reason) for omission in report.errors),
        *(_annotation("notice", omission, "not checked", omission.reason) for omission in report.unchecked),
    ]
    return "\n".join([*annotations, summary(report)])


def _annotation(level: str, about: Finding | Omission, title: str, *lines: str) -> str:
    path = re.sub("[:,]", lambda match: f"%{ord(match[0]):X}", _escaped(about.path.as_posix()))
    return f"::{level} file={path},line={about.line or 1},title={title}::{'%0A'.join(map(_escaped, lines))}"


def summary(report: LintReport) -> str:
    findings = _count(len(report.findings), "finding", "findings") if report.findings else "No findings"
    notices = f", {_count(len(report.notices), 'notice', 'notices')}" if report.notices else ""
    waived = f", {report.waived} waived" if report.waived else ""
    broken = len({error.path for error in report.errors})
    unread = f" {_count(broken, 'file', 'files')} could not be read." if broken else ""
    unread += f" {len(report.unchecked)} not checked." if report.unchecked else ""
    checked = f"{_count(report.queries, 'query', 'queries')} in {_count(report.files, 'file', 'files')}"
    return f"{findings}{notices}{waived}. Checked {checked}.{unread}"


def _lines(finding: Finding, full: bool) -> list[str]:
    check, fix = finding.check, finding.fix
    query = " ".join(filter(None, map(str.strip, finding.query.split("\n"))))
    too_long = f"a query of {len(fix.query):,} characters, which --full prints"
    lines = {
        "Problem": f"{check.summary.removesuffix('.')}: {_cut(finding.detail)}" if finding.detail else check.summary,
        "Effect": check.consequence,
        "Found": query if full else _cut(query),
        "Remedy": " ".join([check.remedy, *fix.notes]),
        "Use": fix.query if full or len(fix.query) <= _CORRECTION_SHOWN else too_long,
    }
    return [f"{f'{label}:':9}{text}" for label, text in lines.items() if text]


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]} ..."


def one_line(text: str) -> str:
    """Blanks control characters. Other people's titles and queries must not steer a terminal or GitHub Actions."""
    return _CONTROL.sub(" ", text)


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25")


def _count(number: int, singular: str, plural: str) -> str:
    return f"{number} {singular if number == 1 else plural}"
