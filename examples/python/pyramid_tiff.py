"""Writes an RGB image as a tiled, pyramidal TIFF of lossless HTJ2K tiles.

Each level is made from the one before by a pipeline, and only finished tiles leave the device.
Usage: pyramid_tiff.py IN.tif OUT.tif [DEVICE]
"""

import sys
from typing import Any

import numpy as np
import tifffile

import insitu
from insitu.lang import Func, Input, Var, u8, u16

TILE = 256
JPEG_2000 = 34712
x, y, c = Var("x"), Var("y"), Var("c")


def halving() -> insitu.Pipeline:
    image = Input("image", "uint8", edge="repeat")
    half = Func("half", size=((image.width + 1) // 2, (image.height + 1) // 2, image.channels))
    four = [u16(image[2 * x + dx, 2 * y + dy, c]) for dx in (0, 1) for dy in (0, 1)]
    half[x, y, c] = u8((four[0] + four[1] + four[2] + four[3] + 2) // 4)
    return insitu.Pipeline(half)


def tiles_of(level: Any) -> list[Any]:
    """Views, not copies. The encoder pads those at the edges."""
    rows, columns = (range(0, size, TILE) for size in level.shape[:2])
    return [level[top : top + TILE, left : left + TILE] for top in rows for left in columns]


def write_pyramid(pixels: Any, path: str, device: str) -> None:
    halve = halving()
    levels = [insitu.Array.from_numpy(pixels, device)]
    while max(levels[-1].shape[:2]) > TILE:
        levels.append(halve(levels[-1], layout="HWC"))

    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for number, level in enumerate(levels):
            tiles = insitu.encode_j2k(tiles_of(level), layout="HWC", encoded_size=TILE)
            tiff.write(
                iter(tiles),
                shape=level.shape,
                dtype=np.uint8,
                tile=(TILE, TILE),
                compression=JPEG_2000,
                photometric="rgb",
                subifds=None if number else len(levels) - 1,
                subfiletype=1 if number else 0,
            )


if __name__ == "__main__":
    write_pyramid(tifffile.imread(sys.argv[1]), sys.argv[2], [*sys.argv, "auto"][3])
