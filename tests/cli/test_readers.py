"""The readers give the stored samples, whatever the height of the caller's bands."""

import io
import json
import os
import struct
from pathlib import Path

import numpy as np
import png
import pytest
import tifffile
from command import data_files, run
from images import noise, packed_rows, picture, pillow_bytes, pnm_bytes, raw_tiff, tifffile_bytes
from PIL import Image

READER = Path(os.environ.get("INSITU_TEST_READER", "build/tests/cli/read_image")).resolve()


def check(data, want, page=0, **facts):
    """Reads at once from a pipe, and from a file in padded bands that cut across tiles."""
    path = data if isinstance(data, Path) else Path("image")
    if path is not data:
        path.write_bytes(data)
    results = [run(path, page, 7, 12, program=READER)]
    if path.stat().st_size < 1 << 30:
        results.append(run("-", page, 1 << 30, 0, program=READER, input=path.read_bytes()))
    for result in results:
        line, _, samples = result.stdout.partition(b"\n")
        info = json.loads(line)
        got = np.frombuffer(samples, info["type"]).reshape(info["shape"])
        assert got.dtype == want.dtype.newbyteorder("=")
        assert np.array_equal(got, np.atleast_3d(want))
        assert {key: info[key] for key in facts} == facts


def pypng_bytes(pixels, **options):
    height, width, _ = pixels.shape
    file = io.BytesIO()
    png.Writer(width, height, **options).write(file, pixels.reshape(height, -1).tolist())
    return file.getvalue()


def pypng_samples(data):
    width, height, rows, info = png.Reader(bytes=data).read()
    kind = np.uint16 if info["bitdepth"] == 16 else np.uint8
    pixels = np.array([list(row) for row in rows], kind).reshape(height, width, -1)
    if "palette" in info and info["planes"] == 1:
        return np.array(info["palette"], kind)[pixels[..., 0]]
    if "transparent" in info:
        opaque = (pixels != info["transparent"]).any(axis=2, keepdims=True)
        return np.dstack([pixels, opaque.astype(kind) * kind(2 ** info["bitdepth"] - 1)])
    return pixels


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize(
    ("channels", "depth"),
    [(1, 1), (1, 2), (1, 4)] + [(c, d) for c in (1, 2, 3, 4) for d in (8, 16)],
)
def test_png_depths(channels, depth, interlace):
    pixels = noise(19, 13, channels, 2**depth - 1)
    alpha = channels % 2 == 0
    data = pypng_bytes(
        pixels, greyscale=channels < 3, alpha=alpha, bitdepth=depth, interlace=interlace
    )
    check(data, pixels, depth=depth, alpha="straight" if alpha else "none")


@pytest.mark.parametrize(("depth", "channels"), [(1, 3), (2, 4), (4, 3), (8, 4)])
def test_png_palettes(depth, channels):
    palette = noise(1, 2**depth, channels, seed=1)[0]
    indices = noise(19, 13, 1, 2**depth - 1)
    colors = [tuple(color) for color in palette.tolist()]
    data = pypng_bytes(indices, palette=colors, bitdepth=depth, interlace=depth > 2)
    check(data, palette[indices[..., 0]], depth=8, color="rgb")


@pytest.mark.parametrize(("channels", "depth"), [(1, 1), (1, 4), (1, 8), (1, 16), (3, 8), (3, 16)])
def test_png_transparent_color_becomes_alpha(channels, depth):
    pixels = noise(9, 11, channels, 2**depth - 1)
    key = tuple(pixels[3, 4].tolist())
    data = pypng_bytes(pixels, greyscale=channels == 1, bitdepth=depth, transparent=key)
    want = pypng_samples(data)
    assert want[3, 4, channels] == 0
    check(data, want, depth=depth, alpha="straight")


@pytest.mark.parametrize("kind", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4"])
@pytest.mark.parametrize(
    "layout",
    [
        {"rowsperstrip": 5},
        {"tile": (16, 32), "compression": "zlib", "byteorder": ">"},
        {"planarconfig": "separate", "rowsperstrip": 9, "byteorder": ">", "bigtiff": True},
        {"planarconfig": "separate", "tile": (32, 16), "bigtiff": True},
    ],
)
def test_tiff_types_and_layouts(kind, layout):
    values = np.random.default_rng(0).integers(-(2**31), 2**31, (37, 53, 3))
    pixels = (values / 2**30 if kind[0] == "f" else values).astype(kind)
    stored = pixels.transpose(2, 0, 1) if "planarconfig" in layout else pixels
    check(tifffile_bytes(stored, photometric="rgb", **layout), pixels, color="rgb")


@pytest.mark.parametrize("planar", [False, True])
def test_tiff_strips_too_large_to_hold_are_streamed(planar):
    y, x = np.indices((1500, 3000), np.uint16)
    pixels = np.dstack([x, y])
    data = tifffile_bytes(
        pixels.transpose(2, 0, 1) if planar else pixels,
        photometric="minisblack",
        planarconfig="separate" if planar else "contig",
        extrasamples=["unassalpha"],
        compression="zlib",
        predictor=True,
        rowsperstrip=1500,
    )
    check(data, pixels, color="grey", alpha="straight")


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits", "tiff_adobe_deflate", "jpeg"])
def test_tiff_compressions(compression):
    data = pillow_bytes(picture(), "TIFF", compression=compression)
    check(data, np.asarray(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("compression", ["group3", "group4"])
def test_tiff_fax(compression):
    bits = noise(30, 45, 1, 1)
    data = pillow_bytes(Image.fromarray(bits[..., 0] > 0), "TIFF", compression=compression)
    check(data, bits, depth=1, inverted=False)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("bits", [1, 2, 4, 7, 10, 12, 15])
def test_tiff_packed_depths(bits, signed):
    pixels = noise(9, 11, 1, 2**bits - 1)
    if signed:
        pixels = (pixels.astype(int) - 2 ** (bits - 1)).astype(f"i{pixels.itemsize}")
    tags = {258: bits, 262: 0, 339: 1 + signed}
    data = raw_tiff(11, 9, packed_rows(pixels, bits).tobytes(), tags)
    check(data, pixels, depth=bits, inverted=True)


@pytest.mark.parametrize(("maxval", "factor"), [(255, 257), (255, 256), (255, 1), (65535, 1)])
def test_tiff_palettes_keep_their_depth(maxval, factor):
    palette, indices = noise(1, 16, 3, maxval)[0], noise(9, 11, 1, 15)
    tags = {258: 4, 262: 3, 320: (palette.T.astype(int) * factor).ravel().tolist()}
    check(raw_tiff(11, 9, packed_rows(indices, 4).tobytes(), tags), palette[indices[..., 0]])


def test_tiff_channels_are_named():
    pixels = picture(channels=4)
    for options, color, alpha in [
        ({"photometric": "rgb", "extrasamples": ["assocalpha"]}, "rgb", "premultiplied"),
        ({"photometric": "rgb", "extrasamples": ["unspecified"]}, "rgb", "none"),
        ({"photometric": "separated"}, "cmyk", "none"),
        ({"photometric": "minisblack", "planarconfig": "contig"}, "bands", "none"),
    ]:
        check(tifffile_bytes(pixels, **options), pixels, color=color, alpha=alpha)


def test_tiff_overviews_are_not_pages():
    first, second = picture(), picture(20, 30, seed=1)
    with tifffile.TiffWriter("pyramid.tif") as writer:
        writer.write(first)
        writer.write(first[::2, ::2], subfiletype=1)
        writer.write(second)
    check(Path("pyramid.tif"), first, pages=2)
    check(Path("pyramid.tif"), second, page=1)


def test_tiff_offsets_over_4_gib():
    pixels, far = picture(channels=1), 5 << 30
    fields = {256: 53, 257: 37, 258: 8, 262: 1, 273: far + 4096, 279: pixels.size}
    with open("far.tif", "wb") as file:
        file.write(struct.pack("<2sHHHQ", b"II", 43, 8, 0, far))
        file.seek(far)
        file.write(struct.pack("<Q", len(fields)))
        file.writelines(struct.pack("<HHQQ", tag, 16, 1, value) for tag, value in fields.items())
        file.seek(far + 4096)
        file.write(pixels.tobytes())
    check(Path("far.tif"), pixels)
    os.remove("far.tif")


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg(mode, progressive):
    data = pillow_bytes(picture(channels=len(mode)), "JPEG", mode, progressive=progressive)
    want = np.asarray(Image.open(io.BytesIO(data)))
    check(data, 255 - want if mode == "CMYK" else want, inverted=mode == "CMYK")


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("maxval", [1, 100, 255, 256, 4095, 65535])
def test_pnm(maxval, channels):
    pixels = noise(9, 11, channels, maxval)
    check(pnm_bytes(pixels, maxval), pixels, maxval=maxval, depth=maxval.bit_length())
    header = f"P{2 + channels // 3} # made by a test\r\n11\t9#no space\n#\n {maxval}\n"
    check((header + "  ".join(map(str, pixels.ravel()))).encode(), pixels, maxval=maxval)


def test_pbm():
    bits = noise(9, 11, 1, 1)
    check(b"P4 11 9\n" + packed_rows(bits, 1).tobytes(), bits, depth=1, inverted=True)
    check(b"P1 11 9\n" + "".join(map(str, bits.ravel())).encode(), bits, inverted=True)


def test_pnm_images_in_a_row_are_pages():
    first, second = np.full((2, 3, 1), ord("\n"), np.uint8), picture()
    check(pnm_bytes(first) + pnm_bytes(second), first, pages=2)
    check(pnm_bytes(first) + b"\n" + pnm_bytes(second), second, page=1)


@pytest.mark.parametrize("path", data_files("**/*.png"))
def test_real_png(path):
    pillow = Image.open(path)
    large = pillow.width > 64 and pillow.mode in ("L", "RGB", "RGBA")
    check(path, np.asarray(pillow) if large else pypng_samples(path.read_bytes()))


@pytest.mark.parametrize("path", data_files("**/*.tif", "**/*.tiff"))
def test_real_tiff(path):
    with tifffile.TiffFile(path) as file:
        for index, page in enumerate(file.pages):
            if page.compression in (1, 8, 32773) and page.photometric != 3:
                want = page.asarray()
                want = np.moveaxis(want, 0, 2) if page.axes == "SYX" else want
                want = want.astype(np.uint8) if want.dtype == bool else want
            elif page.bitspersample > 8 or page.photometric == 3:
                check_roughly(path, page)
                continue
            else:
                want = np.asarray(Image.open(path))
            check(path, want, page=index, pages=len(file.pages))


def check_roughly(path, page):
    """For files that neither peer reads exactly: Pillow cuts a palette to 8 bits, and the deep
    files show the same drawing as an 8-bit one."""
    twin = path if page.photometric == 3 else path.with_name("shapes_lzw.tif")
    line, _, samples = run(path, 0, 7, 12, program=READER).stdout.partition(b"\n")
    info = json.loads(line)
    got = np.frombuffer(samples, info["type"]).reshape(info["shape"]) / (info["maxval"] or 1)
    assert np.abs(got * 255 - np.asarray(Image.open(twin).convert("RGB"))).max() <= 1
