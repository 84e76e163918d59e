"""Turns a generator's output, floats from -1 to 1, into JPEG files on the device that made it.

Usage: tensor_to_jpeg.py FOLDER
"""

import sys
from pathlib import Path

import torch

import insitu


def generate(count: int, device: str) -> torch.Tensor:
    """Stands where a diffusion model's decoder would: smooth float16 images, as (N, C, H, W)."""
    latents = torch.randn(count, 3, 8, 8, generator=torch.Generator().manual_seed(0)).to(device)
    return torch.nn.functional.interpolate(latents, (512, 512), mode="bicubic").tanh().half()


if __name__ == "__main__":
    images = generate(4, "cuda" if torch.cuda.is_available() else "cpu")
    paths = [Path(sys.argv[1], f"{i}.jpg") for i in range(len(images))]
    insitu.encode_jpeg(images, 90, value_range=(-1, 1), file=paths)
