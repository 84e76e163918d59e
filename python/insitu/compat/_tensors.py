"""The checks that torchvision and torchcodec make of an image."""

from typing import Any

import torch

import insitu


def encode(images: list[torch.Tensor], quality: int, **delivery: Any) -> Any:
    if not 1 <= quality <= 100:
        raise ValueError(f"quality is {quality}, expected a number between 1 and 100")
    for image in images:
        if image.dtype != torch.uint8:
            raise RuntimeError(f"the image's dtype is {image.dtype}, expected torch.uint8")
        if image.dim() != 3 or image.shape[0] not in (1, 3):
            raise RuntimeError(
                f"the image's shape is {tuple(image.shape)}, expected (1 or 3, H, W)"
            )
    return insitu.encode_jpeg(images, quality, layout="CHW", **delivery)
