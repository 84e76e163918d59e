"""Work that has been queued."""

import threading
import time
from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

from . import _core
from ._errors import Error

_T = TypeVar("_T")

# A long wait comes up this often, for Ctrl-C and for other threads that poll.
_SLICE_SECONDS = 0.02


class Submission(Generic[_T]):
    """Work on its way: call `result`, or `await` it. Leave its inputs alone until then."""

    def __init__(
        self,
        sequence: "_core.Handle | None",
        collect: Callable[[Error | None], _T],
        lock: "threading.RLock | None" = None,
    ) -> None:
        self._sequence = sequence
        self._collect: Callable[[Error | None], _T] | None = collect
        self._lock = lock or threading.RLock()
        self._failure: Error | None = None

    def _wait(self, seconds: float) -> bool:
        if not self._lock.acquire(timeout=seconds):
            return self._sequence is None
        try:
            if self._sequence is None or _core.sequence_wait(self._sequence, int(seconds * 1e9)):
                self._sequence = None
        except Error as failure:
            self._sequence, self._failure = None, failure
        finally:
            self._lock.release()
        return self._sequence is None

    def done(self) -> bool:
        """Whether the device has finished. Never blocks."""
        return self._wait(0)

    def result(self, timeout: float | None = None) -> _T:
        """Waits and gives the result. After `TimeoutError` the work goes on, so wait again."""
        end = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not self._wait(max(0, min(_SLICE_SECONDS, end - time.monotonic()))):
            if time.monotonic() >= end:
                raise TimeoutError(f"the work is still running after {timeout} s")
        with self._lock:
            if self._collect is not None:
                collect, self._collect = self._collect, None
                try:
                    self._value: _T = collect(self._failure)
                    self._raised: BaseException | None = None
                except BaseException as raised:
                    self._raised = raised
        if self._raised is not None:
            raise self._raised
        return self._value

    def __await__(self) -> Generator[Any, None, _T]:
        import asyncio

        return asyncio.to_thread(self.result).__await__()
