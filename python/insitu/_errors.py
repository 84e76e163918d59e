"""The library's failures as exceptions."""

from collections.abc import Mapping
from typing import TypeVar

_T = TypeVar("_T")


class Error(Exception):
    """A failure in the library. Each kind is also the built-in exception that it resembles."""


class ArgumentError(Error, ValueError):
    """An argument is wrong."""


class StateError(Error, RuntimeError):
    """The call cannot be made now: the sequence is running, for instance."""


class NoDeviceError(Error, RuntimeError):
    """The device is absent, has no driver, or was not built."""


class UnsupportedError(Error, RuntimeError):
    """This device or release cannot serve the request."""


class OutOfMemoryError(Error, MemoryError):
    """Host or device memory ran out."""


class LimitError(Error, ValueError):
    """The input is past a documented limit."""


class CapacityError(Error, RuntimeError):
    """The output does not fit the capacity that was asked for."""


class DeviceError(Error, RuntimeError):
    """The driver or the device failed."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class DataError(Error, ValueError):
    """The contents of an input are wrong."""


_BY_STATUS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: StateError,
    3: NoDeviceError,
    4: UnsupportedError,
    5: OutOfMemoryError,
    6: LimitError,
    7: CapacityError,
    9: DeviceError,
    10: FileError,
    11: DataError,
}


def error_class(status: int) -> type[Error]:
    return _BY_STATUS.get(status, Error)


def choose(argument: str, value: object, choices: Mapping[object, _T]) -> _T:
    """Looks a value up, or says what was expected."""
    try:
        return choices[value]
    except (KeyError, TypeError):
        expected = ", ".join(repr(key) for key in choices if key is not None)
        raise ArgumentError(f"{argument} is {value!r}, expected one of {expected}") from None
