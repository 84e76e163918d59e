"""Makes test images, and writes them in forms that Pillow and tifffile will not."""

import io
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image


def noise(height, width, channels=3, maxval=255, seed=0):
    kind = np.uint8 if maxval < 256 else np.uint16
    return np.random.default_rng(seed).integers(0, maxval + 1, (height, width, channels), kind)


def picture(height=37, width=53, channels=3, seed=0):
    """Gradients with a little noise: no symmetry, and about a photograph's entropy."""
    y, x, c = np.indices((height, width, channels))
    smooth = 120 + 100 * np.sin(x / (9 + 4 * c) + seed) * np.cos(y / (13 - 2 * c) + 1)
    return smooth.astype(np.uint8) + noise(height, width, channels, 12, seed)


def pillow_bytes(pixels, kind="PNG", mode=None, **options):
    if isinstance(pixels, np.ndarray):
        height, width, channels = pixels.shape
        mode = mode or ("L", "LA", "RGB", "RGBA")[channels - 1]
        pixels = Image.frombytes(mode, (width, height), pixels.tobytes())
    file = io.BytesIO()
    pixels.save(file, kind, **options)
    return file.getvalue()


def tifffile_bytes(*pages, bigtiff=False, byteorder="<", **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, bigtiff=bigtiff, byteorder=byteorder) as writer:
        for page in pages:
            writer.write(page[..., 0] if page.shape[-1] == 1 else page, **options)
    return file.getvalue()


def pnm_bytes(pixels, maxval=255):
    height, width = pixels.shape[:2]
    magic = "P5" if pixels.size == height * width else "P6"
    samples = pixels.astype(">u2" if maxval > 255 else "u1").tobytes()
    return f"{magic}\n{width} {height}\n{maxval}\n".encode() + samples


def packed_rows(pixels, bits):
    """Each row's samples, high bits first, filled to a whole byte."""
    rows = pixels.reshape(len(pixels), -1, 1).astype(np.int64)
    digits = (rows >> np.arange(bits - 1, -1, -1)) & 1
    return np.packbits(digits.reshape(len(pixels), -1), axis=1)


def png_chunk(name, data=b""):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def raw_png(width, height, rows, depth=8, kind=0, before=b"", after=b""):
    """`rows` are filtered already. `before` and `after` are chunks on each side of the pixels."""
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0))
    pixels = png_chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + png_chunk(b"IEND")


def raw_tiff(width, height, strip, tags=(), next_directory=0):
    """One strip of 8-bit grey, unless `tags` ({number: value or list}) says otherwise. The
    directory comes first, so that the strip is what a truncated copy loses."""
    start = 4096
    fields = {256: width, 257: height, 258: 8, 259: 1, 262: 1, 273: start, 277: 1, 278: height}
    fields = {**fields, 279: len(strip), **dict(tags)}
    entries, values = b"", b""
    values_start = 8 + 2 + 12 * len(fields) + 4
    for tag, value in sorted(fields.items()):
        if isinstance(value, int):
            entries += struct.pack("<HHII", tag, 4, 1, value)
        else:
            entries += struct.pack("<HHII", tag, 3, len(value), values_start + len(values))
            values += struct.pack(f"<{len(value)}H", *value)
    head = struct.pack("<2sHIH", b"II", 42, 8, len(fields)) + entries
    return (head + struct.pack("<I", next_directory) + values).ljust(start, b"\0") + strip


def exif_with(orientation, description="a test"):
    exif = Image.Exif()
    exif[0x112] = orientation
    exif[0x10E] = description
    return exif.tobytes()


def icc_profile(space=b"RGB ", size=600):
    """A header and an empty tag table, which is all that the readers check."""
    profile = bytearray(noise(1, size, 1).tobytes())
    profile[:132] = bytes(132)
    profile[:24] = struct.pack(">I4xI4s4s4s", size, 0x02100000, b"mntr", space, b"XYZ ")
    profile[36:40] = b"acsp"
    profile[68:80] = struct.pack(">III", 0xF6D6, 0x10000, 0xD32D)
    return bytes(profile)
