"""A damaged, vast or unsupported file gives an error that names it, and no output."""

import resource
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import SANITIZED, encode, jpeg, reference, report, tree
from images import noise, picture, pillow_bytes, png_chunk, pnm_bytes, raw_png, raw_tiff
from images import tifffile_bytes as tiff_bytes
from PIL import Image

WHOLE = {
    "png": pillow_bytes(picture()),
    "palette_png": pillow_bytes(Image.fromarray(picture()).quantize(20)),
    "jpeg": pillow_bytes(picture(), "JPEG"),
    "progressive_jpeg": pillow_bytes(picture(), "JPEG", progressive=True),
    "ppm": pnm_bytes(picture()),
    "deep_pgm": pnm_bytes(noise(9, 11, 1, 1000), 1000),
    "tiff": raw_tiff(53, 37, picture(channels=1).tobytes()),
    "tiled_tiff": tiff_bytes(picture(), tile=(16, 16), compression="zlib"),
    "lzw_tiff": pillow_bytes(picture(), "TIFF", compression="tiff_lzw"),
    "jpeg_tiff": pillow_bytes(picture(), "TIFF", compression="jpeg"),
}


def refusal(data, *arguments, **options):
    Path("bad").write_bytes(data)
    message = jpeg("bad", "-o", "out.jpg", *arguments, status=1, **options).message
    assert message.startswith("insitu: bad: ")
    assert tree() == ["bad"]
    return message


def report_on(files, status=1):
    Path("in").mkdir()
    for i, data in enumerate(files):
        Path(f"in/{i}.png").write_bytes(data)
    return report("in", "-o", "out", "--max-pixels", 1 << 20, status=status)


@pytest.mark.parametrize("kind", WHOLE)
def test_every_truncation_is_an_error(kind):
    data = WHOLE[kind]
    sizes = {*range(40), *range(0, len(data), 61), *range(len(data) - 14, len(data))}
    facts = report_on(data[:size] for size in sizes)
    assert facts["failed"] == len(sizes)
    assert tree("out") == []


@pytest.mark.parametrize("kind", WHOLE)
def test_changed_bytes_never_crash(kind):
    random, files = np.random.default_rng(0), []
    for i in range(150):
        data = bytearray(WHOLE[kind])
        # Headers lie at one end or the other.
        place = random.integers(-200, 200) % len(data) if i % 3 else random.integers(len(data))
        data[place] = random.integers(256)
        files.append(data)
    facts = report_on(files, status=None)
    assert facts["written"] == len(tree("out"))
    assert facts["written"] + facts["failed"] >= len(files)


def test_a_lost_page_is_an_error():
    data = tiff_bytes(picture(), picture(seed=1))
    assert "truncated" in refusal(data[: len(data) // 2 + 50], "--page", 2)
    assert "TIFF" in refusal(raw_tiff(2, 2, bytes(4), next_directory=8))


@pytest.mark.parametrize("kind", ["jpeg", "progressive_jpeg"])
def test_a_jpeg_that_ends_early_is_not_a_grey_band(kind):
    assert "damaged JPEG" in refusal(WHOLE[kind][:-100] + b"\xff\xd9")


def test_a_tiff_strip_that_ends_early_is_an_error():
    strip = pillow_bytes(picture(channels=1), "JPEG")
    assert encode(raw_tiff(53, 37, strip, {259: 7}))
    assert "damaged TIFF" in refusal(raw_tiff(53, 37, strip[:-100], {259: 7}))
    assert "damaged TIFF" in refusal(raw_tiff(53, 37, b"\x81\x00", {259: 32773}))


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        (b"", "empty"),
        (b"P1 is a plan, not a picture", "not a PNG, JPEG, TIFF or PNM"),
        (pillow_bytes(picture(), "GIF"), "GIF images are not supported"),
        (pillow_bytes(picture(), "BMP"), "BMP images are not supported"),
        (b"P5 2 1 100 \x01\x65", "above 100"),
        (b"P2 2 1 100 1 101", "above 100"),
        (b"P2 2 1 100 1 x", "not a number"),
        (b"P2 2 2 100 1 2 3    ", "truncated"),
        (b"P5 2 1 0 \0\0", "maxval"),
        (b"P5 0 1 255 ", "no pixels"),
        (b"P5 99999999999999999999 1 255 ", "width"),
        (raw_png(2, 1, b"\0\0\1", kind=3, before=png_chunk(b"PLTE", b"abc")), "palette"),
        (raw_png(2, 2, b"\0\0\1"), "damaged PNG"),
        (raw_png(1, 1, b"\0\0", before=png_chunk(b"NEWs")), "NEWs"),
        (tiff_bytes(np.zeros((2, 2, 1))), "64-bit floating-point"),
        (tiff_bytes(noise(4, 4, 5), photometric="minisblack", planarconfig="contig"), "5 bands"),
        (raw_tiff(1, 1, b"abc", {262: 8, 277: 3}), "Lab"),
        (raw_tiff(1, 1, b"a", {259: 34712}), "compression 34712"),
        (tiff_bytes(picture(), compression="packbits", predictor=True), "predictor"),
        (
            tiff_bytes(picture(), bigtiff=True, byteorder=">", compression="packbits", predictor=2),
            "predictor",
        ),
        (raw_tiff(2, 1, b"ab", {259: 8, 317: 34892}), "kind of TIFF is not supported"),
        (raw_tiff(1, 1, b"a", {254: 1}), "previews"),
        (tiff_bytes(noise(4, 4, 1), description="ImageJ=1.53\nimages=9\n"), "stack"),
        (tiff_bytes(noise(5, 8, 8), truncate=True), "stack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_message_names_the_cause(data, phrase):
    assert phrase in refusal(data)


def test_packbits_may_say_that_it_has_no_predictor():
    assert encode(raw_tiff(2, 1, b"\1ab", {259: 32773, 317: 1})) == encode(b"P5 2 1 255 ab")


def test_a_tiff_volume_is_not_read_as_its_first_slice():
    tifffile.imwrite("volume", noise(2, 16, 16), volumetric=True, tile=(16, 16))
    assert "volume is not supported" in jpeg("volume", "-o", "out.jpg", status=1).message


def declaring(kind, side):
    if kind == "png":
        return raw_png(side, side, bytes(100))
    if kind == "pnm":
        return f"P6 {side} {side} 255 ".encode() + bytes(100)
    if kind == "tiff":
        return raw_tiff(side, side, bytes(100), {259: 8})
    data = WHOLE[kind]
    at = data.index(b"\xff\xc0" if kind == "jpeg" else b"\xff\xc2") + 5
    return data[:at] + struct.pack(">HH", side, side) + data[at + 4 :]


def cap_memory():
    # A sanitizer needs terabytes of address space.
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))


@pytest.mark.parametrize("kind", ["png", "pnm", "tiff", "jpeg", "progressive_jpeg"])
def test_a_small_file_that_declares_a_vast_image(kind):
    capped = {"preexec_fn": cap_memory}
    assert "--max-pixels" in refusal(declaring(kind, 60000), "--threads", 1, **capped)
    raised = ["--max-pixels", 1 << 40, "--threads", 1]
    assert "truncated" in refusal(declaring(kind, 60000), *raised, **capped)


def test_the_pixel_limit_is_exact():
    assert "53x37" in refusal(WHOLE["png"], "--max-pixels", 53 * 37 - 1)
    assert encode(WHOLE["png"], "--max-pixels", 53 * 37) == reference(picture())


def test_what_is_left_unread_gets_a_warning():
    frames = [Image.fromarray(picture(seed=seed)) for seed in range(2)]
    animation = pillow_bytes(frames[0], save_all=True, append_images=frames[1:])
    for data, phrase in [(animation, "animated"), (WHOLE["ppm"] + b"more", "after its last")]:
        result = jpeg("-", "-o", "-", input=data)
        assert phrase in result.message
        assert result.stdout == reference(picture())
