"""Runs work that may be abandoned in a daemon thread, which unlike an executor's cannot delay the exit."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar, TypeVarTuple

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


def in_background(work: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> Future[_Result]:
    result: Future[_Result] = Future()

    def run() -> None:
        try:
            result.set_result(work(*arguments))
        except Exception as error:
            result.set_exception(error)

    Thread(target=run, daemon=True).start()
    return result
