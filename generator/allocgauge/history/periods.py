"""`--since` and `--at`, as a period in UTC."""

import re
from datetime import UTC, datetime, timedelta

from allocgauge.errors import UsageError
from allocgauge.kit.history.archive import DAY, HOUR, Period, moment

_SECONDS = {"s": 1, "m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
_SHORTEST = 60


def period(since: str, at: float, most_days: int) -> Period:
    try:
        start, end = _bounds(since.strip().lower(), datetime.fromtimestamp(int(at), UTC))
    except (ValueError, OverflowError):
        forms = "a length such as 14d or 36h, a month such as 2026-03, last-month, this-month, or a time"
        raise UsageError(f"--since {since!r}: expected {forms}") from None
    found = Period(int(start.timestamp()), int(min(end.timestamp(), at)))
    if found.seconds < _SHORTEST:
        raise UsageError(f"--since {since!r}: the period must start at least a minute before its end, {moment(at)}")
    if found.seconds > most_days * DAY:
        raise UsageError(f"--since {since!r}: the period can be at most {most_days} days long")
    return found


def _bounds(since: str, end: datetime) -> tuple[datetime, datetime]:
    if re.fullmatch(r"(\d+ ?[smhdw] ?)+", since):
        seconds = sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+) ?(\w)", since))
        return end - timedelta(seconds=seconds), end
    if since == "this-month":
        return _month_of(end)
    if since == "last-month":
        return _month_of(end.replace(day=1) - timedelta(days=1))
    if re.fullmatch(r"\d{4}-\d\d?", since):
        return _month_of(datetime.strptime(since, "%Y-%m").replace(tzinfo=UTC))
    start = datetime.fromisoformat(since.upper())
    return start.replace(tzinfo=start.tzinfo or UTC), end


def _month_of(day: datetime) -> tuple[datetime, datetime]:
    first = day.replace(day=1, hour=0, minute=0, second=0)
    return first, (first + timedelta(days=31)).replace(day=1)
