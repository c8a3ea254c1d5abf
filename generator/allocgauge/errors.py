"""Failures that reach the user as a message and an exit code, never as a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from enum import StrEnum

Location = tuple[str | int, ...]  # the keys and indexes that lead to a value in a file


class AllocgaugeError(Exception):
    exit_code: int


class UsageError(AllocgaugeError):
    """The command line, the config or an input file is at fault."""

    exit_code = 2


class RemoteError(AllocgaugeError):
    """A server could not be reached, refused, or answered with nonsense."""

    exit_code = 3


class Reason(StrEnum):
    """Why an exporter got no usable reply from its scheduler."""

    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    STANDBY = "standby"
    CERTIFICATE = "certificate"
    CREDENTIALS = "credentials"
    TOO_LARGE = "too_large"
    TOO_OLD = "too_old"
    FEDERATION = "federation"
    NONSENSE = "nonsense"


class NoReply(RemoteError):
    def __init__(self, message: str, reason: Reason) -> None:
        super().__init__(message)
        self.reason = reason


class NoServerRead(RemoteError):
    def __init__(self, failures: Sequence[NoReply]) -> None:
        super().__init__("\n".join(map(str, failures)))
        self.failures = failures


def nearest(word: str, valid: Iterable[str]) -> str:
    """The hint that follows an unknown name: the closest valid name, or else all of them."""
    by_lowercase = {name.lower(): name for name in valid}
    close = get_close_matches(word.lower(), by_lowercase, n=1, cutoff=0.5)
    return f"did you mean '{by_lowercase[close[0]]}'?" if close else f"valid: {', '.join(by_lowercase.values())}"


def dotted(location: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).removeprefix(".")
