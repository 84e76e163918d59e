"""Arrays that insitu owns, for devices that no framework serves."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Tensor
from ._device import Device, shared_device
from ._errors import ArgumentError
from ._tensor import (
    DEVICE_MEMORY,
    TYPE_NAMES,
    TYPE_SIZES,
    byte_count,
    host_bits,
    packed,
    type_code,
    whole_range,
)

DLPACK_CPU, DLPACK_CUDA, _DLPACK_VULKAN = 1, 2, 7
_DLPACK_KINDS = {"cpu": DLPACK_CPU, "cuda": DLPACK_CUDA, "vulkan": _DLPACK_VULKAN}


class Array:
    """An array of up to four dimensions on any device, with undefined contents at first.

    Indexing with numbers and slices gives a view. On the CPU and on CUDA, `from_dlpack` of any
    framework shares its memory.
    """

    __slots__ = ("_tensor", "device")

    def __init__(
        self, shape: Iterable[int], dtype: object = "uint8", device: Device | str = "cpu"
    ) -> None:
        sizes, code = tuple(map(int, shape)), type_code(dtype)
        if len(sizes) > 4 or min(sizes, default=0) < 0:
            raise ArgumentError(f"shape is {sizes}, expected up to 4 sizes, none negative")
        self.device = shared_device(device)
        size = math.prod(sizes) * TYPE_SIZES[code]
        buffer = _core.buffer_create(self.device._handle, DEVICE_MEMORY, size)
        self._tensor = packed(buffer, 0, code, sizes)

    @classmethod
    def from_numpy(cls, values: ArrayLike, device: Device | str = "cpu") -> "Array":
        """Copies host values to a new array on `device`."""
        source = np.asarray(values)
        array = cls(source.shape, source.dtype.name, device)
        array.upload(source)
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each dimension."""
        return self._tensor.shape

    @property
    def dtype(self) -> str:
        """The type's name, such as "uint8"."""
        return TYPE_NAMES[self._tensor.type]

    def __repr__(self) -> str:
        return f"insitu.Array({self.shape}, {self.dtype!r}, {self.device.name!r})"

    def upload(self, values: ArrayLike) -> None:
        """Fills a contiguous array with host values of the same shape and type."""
        source = np.asarray(values)
        if source.shape != self.shape or source.dtype.name != self.dtype:
            raise ArgumentError(f"{source.dtype} values of shape {source.shape} do not fit {self}")
        source = np.require(source, source.dtype.newbyteorder("="), ["C", "W"])
        _core.buffer_copy(whole_range(self._tensor), _host_range(source))

    def numpy(self) -> NDArray[Any]:
        """Copies the contents to the host. NumPy lacks bfloat16, which comes as float32."""
        bfloat16 = self.dtype == "bfloat16"
        bits = host_bits(self._copy(shared_device("cpu")))
        copy = bits.view("uint16" if bfloat16 else self.dtype)
        return (copy.astype(np.uint32) << 16).view(np.float32) if bfloat16 else copy

    def tolist(self) -> Any:
        """Copies the contents to nested lists."""
        return self.numpy().tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("use numpy.from_dlpack to share an insitu.Array's memory")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_KINDS[self.device.kind], self.device.index

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # Calls wait for the arrays that they fill, so there is nothing for `stream` to wait for.
        here = self.__dlpack_device__()
        if here[0] == _DLPACK_VULKAN:
            raise BufferError("Vulkan memory cannot be shared through DLPack; call .numpy()")
        if dl_device is not None and tuple(dl_device) != here:
            raise BufferError(f"the array is on {self.device.name}; call .numpy() to copy it")
        tensor = self._copy(self.device) if copy else self._tensor
        # The legacy stream is the only one that is sure to exist still when the consumer lets go.
        guard = self.device._handle if here[0] == DLPACK_CUDA and stream in (None, 1) else None
        versioned = bool(max_version and max_version[0] >= 1)
        return _core.export_tensor(tensor, here, versioned, bool(copy), guard)

    def _span(self) -> tuple[int, int]:
        """Where the lowest sample lies from the first, and the bytes from there to the end."""
        t = self._tensor
        if 0 in t.shape:
            return 0, 0
        reaches = [(n - 1) * stride for n, stride in zip(t.shape, t.strides)]
        return sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + TYPE_SIZES[t.type]

    def _copy(self, device: Device) -> Tensor:
        t, (first, size) = self._tensor, self._span()
        span = _core.buffer_create(device._handle, DEVICE_MEMORY, size)
        _core.buffer_copy((span, 0, size), (t.buffer, t.offset + first if size else 0, size))
        return Tensor((span, -first, t.type, t.shape, t.strides, True))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, at: int | slice | tuple[int | slice, ...]) -> "Array":
        t, indices = self._tensor, at if isinstance(at, tuple) else (at,)
        if len(indices) > len(t.shape):
            raise IndexError(f"{len(indices)} indices are too many for {self}")
        offset, shape, strides = t.offset, [], []
        for index, size, stride in zip([*indices, *[slice(None)] * 4], t.shape, t.strides):
            taken = range(size)[index]
            if isinstance(taken, int):
                offset += taken * stride
            else:
                offset += taken.start * stride if taken else 0
                shape.append(len(taken))
                strides.append(taken.step * stride)
        view = Array.__new__(Array)
        view.device = self.device
        view._tensor = Tensor((t.buffer, offset, t.type, tuple(shape), tuple(strides), True))
        return view


def _host_range(values: NDArray[Any]) -> tuple["_core.Handle", int, int]:
    capsule = values.reshape(-1).view(np.uint8).__dlpack__()
    tensor = _core.import_tensor(shared_device("cpu")._handle, True, capsule)
    return tensor.buffer, 0, byte_count(tensor)
