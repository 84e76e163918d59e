"""Where a call's arrays live, and where its work runs."""

from typing import Any

from ._core import Tensor
from ._device import Device, shared_device
from ._errors import ArgumentError
from ._frameworks import OWN, Framework, framework_of


class Site:
    """The first array on a GPU decides, or else the first array.

    `home` holds the results and `device` does the work. They differ when host arrays are sent to a
    GPU. The stream is that of the first CUDA array that has one.
    """

    __slots__ = ("device", "framework", "home", "mixed", "stream")

    def __init__(self, arrays: list[Any], device: object) -> None:
        self.stream: int | None = None
        self.mixed = False
        for position, array in enumerate(arrays):
            framework = framework_of(array)
            home = framework.home(array)
            if position == 0 or (home.kind != "cpu" and self.home.kind == "cpu"):
                self.framework: Framework = framework
                self.home: Device = home
            if home.kind != "cpu" and framework is not OWN:
                self.stream = framework.stream(home)
                break
        self.device: Device = self.home if device is None else shared_device(device)
        if self.device is not self.home:
            self.check(self.home)

    def check(self, home: Device) -> None:
        if home.kind != "cpu" and home.name != self.device.name:
            raise ArgumentError(
                f"an array is on {home.name}, but the work is for {self.device.name}; "
                "move it there, or to the host"
            )

    @property
    def returns_early(self) -> bool:
        """Whether the stream orders every array taken, so that the work may stay queued."""
        return self.framework.ordered and self.stream is not None and not self.mixed

    def take(self, array: Any) -> Tensor:
        framework = framework_of(array)
        home = framework.home(array)
        if home is not self.device:
            self.check(home)
        if home.kind == "cpu" or type(framework) is not type(self.framework):
            self.mixed = True
        return framework.take(array, home, self.stream)

    def take_output(self, array: Any) -> Tensor:
        tensor = self.take(array)
        if not tensor.writable:
            raise ArgumentError("the output array cannot be written in place")
        return tensor

    def empty(self, shape: tuple[int, ...], code: int) -> Any:
        return self.framework.empty(shape, code, self.home)


def is_batch(arrays: object) -> bool:
    return isinstance(arrays, (list, tuple))
