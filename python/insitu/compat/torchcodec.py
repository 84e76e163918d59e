"""`JpegEncoder` of `torchcodec.encoders`."""

import os
from typing import IO

import torch

from ._tensors import encode


class JpegEncoder:
    """Encodes a uint8 (C, H, W) tensor on its own device."""

    def __init__(self, img: torch.Tensor) -> None:
        self._images = [img]

    def to_file(self, dest: str | os.PathLike[str], *, quality: int = 75) -> None:
        """Writes a file, which appears whole or not at all."""
        encode(self._images, quality, file=dest)

    def to_file_like(self, dest: IO[bytes], *, quality: int = 75) -> None:
        """Writes to an object that has `write`."""
        encode(self._images, quality, file=dest)

    def to_tensor(self, *, quality: int = 75) -> torch.Tensor:
        """Gives the bytes on the image's device."""
        return encode(self._images, quality, result="array")[0]
