"""Large pictures made of photographs, as in pictures.c."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

CELL_WIDTH, CELL_HEIGHT = 768, 512


def tiled_photos(folder: Path, width: int, height: int) -> Any:
    photos = [Image.open(path).convert("RGB") for path in sorted(folder.glob("*.png"))]
    cells = [np.asarray(photo.resize((CELL_WIDTH, CELL_HEIGHT))) for photo in photos]
    whole = np.empty((height, width, 3), np.uint8)
    corners = ((y, x) for y in range(0, height, CELL_HEIGHT) for x in range(0, width, CELL_WIDTH))
    for number, (y, x) in enumerate(corners):
        place = whole[y : y + CELL_HEIGHT, x : x + CELL_WIDTH]
        place[:] = cells[number % len(cells)][: place.shape[0], : place.shape[1]]
    return whole
