"""Each stage adds a column to a dataset, from a pool of actors that hold one device each."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import ray.data

import insitu

from ._devices import assigned_device, resources


class _Actor:
    def __init__(
        self,
        operation: str | bytes,
        columns: tuple[str, str],
        kind: str,
        threads: int,
        options: dict[str, Any],
    ) -> None:
        is_pipeline = isinstance(operation, bytes)
        self.apply = (
            insitu.Pipeline.parse(operation) if is_pipeline else getattr(insitu, str(operation))
        )
        self.source, self.result = columns
        self.options = {**options, "device": insitu.Device(assigned_device(kind), threads=threads)}

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        results = self.apply(list(batch.pop(self.source)), **self.options)
        column = np.empty(len(results), object)
        for row, result in enumerate(results):
            column[row] = result
        return {**batch, self.result: column}


def _stage(
    operation: str | bytes,
    dataset: Any,
    columns: tuple[str, str],
    device: str = "cpu",
    actors: int = 1,
    threads: int = 1,
    batch_size: int = 64,
    **options: Any,
) -> Any:
    return dataset.map_batches(
        _Actor,
        fn_constructor_args=(operation, columns, device, threads, options),
        compute=ray.data.ActorPoolStrategy(size=actors),
        batch_size=batch_size,
        batch_format="numpy",
        zero_copy_batch=True,
        **resources(device, threads),
    )


def encode_jpeg(dataset: Any, column: str = "image", output: str = "jpeg", **options: Any) -> Any:
    """Replaces `column` with `output`, the bytes of a JPEG file.

    Every stage takes `device` ("cpu", "cuda" or "vulkan"), the number of `actors`, `threads` for
    each, and `batch_size`. The other options go to the call, here `insitu.encode_jpeg`.
    """
    return _stage("encode_jpeg", dataset, (column, output), **options)


def encode_j2k(dataset: Any, column: str = "image", output: str = "j2k", **options: Any) -> Any:
    """Replaces `column` with `output`, the bytes from `insitu.encode_j2k`."""
    return _stage("encode_j2k", dataset, (column, output), **options)


def log_mel(dataset: Any, column: str = "audio", output: str = "mel", **options: Any) -> Any:
    """Replaces `column`, of mono clips, with `output`, the features from `insitu.log_mel`."""
    return _stage("log_mel", dataset, (column, output), **options)


def pipeline(
    dataset: Any,
    file: str | os.PathLike[str],
    column: str = "image",
    output: str = "image",
    **options: Any,
) -> Any:
    """Replaces `column` with `output`, from a .pipe file with one input and one output."""
    loaded = insitu.Pipeline.load(file)
    if len(loaded.inputs) != 1 or len(loaded.outputs) != 1:
        raise insitu.ArgumentError(f"a stage needs one input and one output, unlike {loaded}")
    return _stage(Path(file).read_bytes(), dataset, (column, output), **options)
