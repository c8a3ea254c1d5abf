"""`--since` and `--at`, as a period in UTC."""

import re
from datetime import UTC, datetime, timedelta

from allocgauge.errors import UsageError
from allocgauge.kit.history.archive import DAY, FINEST, HOUR, Period, moment

_SECONDS = {"s": 1, "m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
_SHORTEST = 60


def period(since: str, at: float, most_days: int) -> Period:
    if re.search(r"\d ?M", since):
        raise UsageError(
            f"--since {since!r}: M could mean minutes or months; write m for minutes, or 30d or last-month"
        )
    try:
        start, end = _bounds(since.strip().lower(), datetime.fromtimestamp(int(at), UTC))
    except (ValueError, OverflowError):
        forms = "a length such as 14d or 36h, a month such as 2026-03, last-month, this-month, or a time"
        raise UsageError(f"--since {since!r}: expected {forms}") from None
    found = Period(*(int(time) // FINEST * FINEST for time in (start.timestamp(), min(end.timestamp(), at))))
    if found.seconds < _SHORTEST:
        raise UsageError(f"--since {since!r}: the period must start at least a minute before its end, {moment(at)}")
    if found.seconds > most_days * DAY:
        raise UsageError(f"--since {since!r}: the period can be at most {most_days} days long")
    return found


def period_before(current: Period) -> Period:
    """A month is compared with the month before, and a part of one with as much of that. Others go by length."""
    start, end = (datetime.fromtimestamp(time, UTC) for time in (current.start, current.end))
    first, next_first = _month_of(start)
    if start != first or end > next_first:
        return Period(current.start - current.seconds, current.start)
    earlier = int(_month_of(first - timedelta(days=1))[0].timestamp())
    return Period(earlier, current.start if end == next_first else min(earlier + current.seconds, current.start))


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
