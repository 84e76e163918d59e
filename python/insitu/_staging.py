"""Host arrays on their way to and from a GPU, through pinned memory."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from . import _core
from ._device import Device, Lease
from ._tensor import DEVICE_MEMORY, PINNED_MEMORY, View, byte_count, host_bits, packed_like

_T = TypeVar("_T")

_CHUNK_BYTES = 8 << 20
_LANES = 4
_ALIGNMENT = 256


def _lay_out(device: Device, memory: int, views: list[View]) -> tuple[Lease, list[View], int]:
    offsets, size = [], 0
    for tensor, _, _ in views:
        offsets.append(size)
        size += -(-byte_count(tensor) // _ALIGNMENT) * _ALIGNMENT
    lease = device._lease(memory, size)
    placed = [
        (packed_like(lease.buffer, offset, tensor), axes, form)
        for offset, (tensor, axes, form) in zip(offsets, views, strict=True)
    ]
    return lease, placed, size


def on_host(views: list[View]) -> bool:
    return all(_core.buffer_address(t.buffer) or 0 in t.shape for t, _, _ in views)


def stage_inputs(device: Device, views: list[View]) -> tuple[Lease, list[View]]:
    """Copies them to pinned memory, which the run uploads."""
    lease, placed, _ = _lay_out(device, PINNED_MEMORY, views)
    for to, source in zip(placed, views, strict=True):
        np.copyto(host_bits(to[0]), host_bits(source[0]))
    return lease, placed


class StagedOutputs:
    """Device memory that stands in for host outputs until the run has ended."""

    def __init__(self, device: Device, views: list[View]) -> None:
        self.device, self.wanted = device, views
        self.lease, self.views, self.size = _lay_out(device, DEVICE_MEMORY, views)

    def deliver(self) -> None:
        pinned, placed, _ = _lay_out(self.device, PINNED_MEMORY, self.wanted)
        _core.buffer_copy((pinned.buffer, 0, self.size), (self.lease.buffer, 0, self.size))
        for to, source in zip(self.wanted, placed, strict=True):
            np.copyto(host_bits(to[0]), host_bits(source[0]))
        self.device._give_back(pinned)
        self.device._give_back(self.lease)


def in_chunks(sizes: list[int], work: Callable[[slice], _T]) -> list[_T]:
    """Does runs of items on a few threads, so that one run's copies overlap another's work."""
    chunks, first, held = [], 0, 0
    for i, size in enumerate(sizes, 1):
        held += size
        if held >= _CHUNK_BYTES or i == len(sizes):
            chunks.append(slice(first, i))
            first, held = i, 0
    if len(chunks) < 2:
        return [work(chunk) for chunk in chunks]

    from concurrent.futures import ThreadPoolExecutor

    # A pool that outlived the call would not survive a fork.
    with ThreadPoolExecutor(_LANES, "insitu") as lanes:
        return list(lanes.map(work, chunks))
