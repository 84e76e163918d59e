"""`encode_jpeg` and `write_jpeg` of `torchvision.io`."""

import os
from typing import TypeVar

import torch

from ._tensors import encode

_Images = TypeVar("_Images", torch.Tensor, list[torch.Tensor])


def encode_jpeg(input: _Images, quality: int = 75) -> _Images:
    """Encodes a uint8 (C, H, W) tensor, or a list of them, to bytes on the same device."""
    if isinstance(input, list) and not input:
        raise ValueError("the list of images is empty")
    files = encode(input if isinstance(input, list) else [input], quality, result="array")
    made: _Images = files if isinstance(input, list) else files[0]
    return made


def write_jpeg(
    input: torch.Tensor, filename: str | os.PathLike[str], quality: int = 75
) -> torch.Tensor:
    """Saves a uint8 (C, H, W) tensor as a JPEG file, and gives the file's bytes."""
    data = encode_jpeg(input, quality)
    with open(filename, "wb") as file:
        file.write(data.cpu().numpy())
    return data
