"""What `insitu jpeg` writes, on the device that INSITU_TEST_DEVICE names."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from command import DATA, DEVICE, SLOW, encode, encode_all, jpeg, reference, report, run
from images import (
    exif_with,
    icc_profile,
    noise,
    picture,
    pillow_bytes,
    png_chunk,
    pnm_bytes,
    raw_png,
    raw_tiff,
    tifffile_bytes,
)
from PIL import Image, ImageOps


def opened(data):
    return Image.open(io.BytesIO(data))


def check_all(cases, *arguments):
    """`cases` is {name: (file, the pixels that it should encode as)}."""
    got = encode_all({name: data for name, (data, _) in cases.items()}, *arguments)
    assert [name for name, (_, want) in cases.items() if got[name] != reference(want)] == []


def to_8_bits(values, low, high):
    scaled = (values.astype("f4") - np.float32(low)) * (np.float32(255) / np.float32(high - low))
    return np.rint(np.clip(scaled, 0, 255)).astype(np.uint8)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"quality": 1},
        {"quality": 90, "subsampling": 444},
        {"subsampling": 422, "optimize": True},
        {"quality": 100, "restart": 3},
    ],
    ids=str,
)
def test_options_give_the_bytes_of_cjpeg(options):
    images = {"pixel": picture(1, 1), "rgb": picture(), "grey": picture(18, 10, 1)}
    flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in options.items()]
    got = encode_all({name: pillow_bytes(pixels) for name, pixels in images.items()}, *flags)
    assert got == {name: reference(pixels, **options) for name, pixels in images.items()}


def test_every_kind_of_image_looks_right():
    rgb, grey, rgba, bits = picture(), picture(channels=1), picture(channels=4), noise(9, 20, 1, 1)
    palette = Image.fromarray(rgb).quantize(20)
    cmyk_jpeg, rgb_jpeg = pillow_bytes(rgba, "JPEG", "CMYK"), pillow_bytes(rgb, "JPEG")
    cmyk_tiff = pillow_bytes(rgba, "TIFF", "CMYK")
    signed = (noise(20, 30, 1, 65535).astype(int) - 32768).astype(np.int16)
    floats = (rgb / 200 - 0.1).astype("f4")
    halves = (np.arange(-4, 60).reshape(8, 8, 1) / 51).astype("f2")
    check_all(
        {
            "ppm": (pnm_bytes(rgb), rgb),
            "tiff": (tifffile_bytes(rgb, tile=(16, 16)), rgb),
            "jpeg": (rgb_jpeg, np.asarray(opened(rgb_jpeg))),
            "palette": (pillow_bytes(palette), np.asarray(palette.convert("RGB"))),
            "rgba": (pillow_bytes(rgba), rgba[..., :3]),
            "grey_alpha": (pillow_bytes(rgba[..., :2]), rgba[..., :1]),
            "one_bit": (pillow_bytes(Image.fromarray(bits[..., 0] > 0)), bits * 255),
            "pbm": (pillow_bytes(Image.fromarray(bits[..., 0] > 0), "PPM"), bits * 255),
            "min_is_white": (tifffile_bytes(grey, photometric="miniswhite"), 255 - grey),
            "cmyk_jpeg": (cmyk_jpeg, np.asarray(opened(cmyk_jpeg).convert("RGB"))),
            "cmyk_tiff": (cmyk_tiff, np.asarray(opened(cmyk_tiff).convert("RGB"))),
            "signed": (tifffile_bytes(signed), to_8_bits(signed, -32768, 32767)),
            "float": (tifffile_bytes(floats, photometric="rgb"), to_8_bits(floats, 0, 1)),
            "half_min_is_white": (
                tifffile_bytes(halves, photometric="miniswhite"),
                255 - to_8_bits(halves, 0, 1),
            ),
        }
    )


def test_any_maxval_is_scaled_as_cjpeg_scales_it():
    maxvals = [1, 2, 15, 100, 254, 256, 1000, 4095, 32767, 65534, 65535]
    side = 32 if SLOW else 256
    images = {m: (np.arange(side**2) * (65536 // side**2) % (m + 1)) for m in maxvals}
    images = {m: values.reshape(side, side, 1) for m, values in images.items()}
    got = encode_all({m: pnm_bytes(pixels, m) for m, pixels in images.items()}, "-q", 100)
    assert [m for m in maxvals if got[m] != reference(images[m], 100, maxval=m)] == []


def test_range_chooses_black_and_white():
    values = (noise(20, 30, 1, 3000).astype(int) - 1000).astype(np.int16)
    want = to_8_bits(values, -500, 1547)
    check_all(
        {
            "plain": (tifffile_bytes(values), want),
            "inverted": (tifffile_bytes(values, photometric="miniswhite"), 255 - want),
        },
        "--range=-500:1547",
    )


def test_background_is_blended_in():
    rgba = noise(20, 30, 4).astype(int)
    color, alpha, back = rgba[..., :3], rgba[..., 3:], np.array([255, 128, 0])
    premultiplied = color * alpha // 255
    tiff = tifffile_bytes(
        np.dstack([premultiplied, alpha]).astype("u1"),
        photometric="rgb",
        extrasamples=["assocalpha"],
    )
    grey_alpha = pillow_bytes(rgba[..., 2:].astype("u1"))
    straight = pillow_bytes(rgba.astype("u1"))
    check_all(
        {
            "straight": (straight, (color * alpha + back * (255 - alpha) + 127) // 255),
            "premultiplied": (tiff, premultiplied + (back * (255 - alpha) + 127) // 255),
            "grey": (grey_alpha, (color[..., 2:] * alpha + 151 * (255 - alpha) + 127) // 255),
            "opaque": (pnm_bytes(color), color),
        },
        "--background=ff8000",
    )


def test_output_larger_than_the_estimate_is_retried():
    images = {"a": noise(64, 64), "b": picture(), "c": noise(70, 90, seed=1)}
    for name, pixels in images.items():
        Path(f"{name}.ppm").write_bytes(pnm_bytes(pixels))
    facts = report("a.ppm", "b.ppm", "c.ppm", "-o", "out", "-q", 100, "--subsampling", 444)
    assert facts["residency"]["submissions"] == 2
    for name, pixels in images.items():
        assert Path(f"out/{name}.jpg").read_bytes() == reference(pixels, 100, 444)


def test_icc_and_exif_survive():
    icc, large_icc, exif = icc_profile(), icc_profile(size=150_000), exif_with(6)
    odd_icc = icc[:64] + b"\1" + icc[65:]
    rows = bytes(1 + 4) * 3
    got = encode_all(
        {
            "png": pillow_bytes(picture(), icc_profile=large_icc, exif=exif),
            "jpeg": pillow_bytes(picture(), "JPEG", icc_profile=large_icc, exif=exif),
            "tiff": pillow_bytes(picture(), "TIFF", icc_profile=icc, tiffinfo={0x112: 8}),
            "late_exif": raw_png(4, 3, rows, after=png_chunk(b"eXIf", exif[6:])),
            "odd_intent": pillow_bytes(picture(), icc_profile=odd_icc),
            "plain": pillow_bytes(picture()),
        }
    )
    for name in ("png", "jpeg"):
        assert opened(got[name]).info["icc_profile"] == large_icc
        assert opened(got[name]).info["exif"] == exif
    assert opened(got["tiff"]).info["icc_profile"] == icc
    assert opened(got["tiff"]).getexif()[0x112] == 8
    assert opened(got["late_exif"]).info["exif"] == exif
    assert opened(got["odd_intent"]).info["icc_profile"] == odd_icc
    assert got["plain"] == reference(picture())


def test_metadata_that_cannot_be_kept_is_named():
    huge_exif = png_chunk(b"eXIf", exif_with(3, "x" * 70_000)[6:])
    files = {
        "cmyk": pillow_bytes(picture(channels=4), "JPEG", "CMYK", icc_profile=icc_profile(b"CMYK")),
        "misfit": pillow_bytes(picture(channels=1), "TIFF", icc_profile=icc_profile()),
        "misfit_png": pillow_bytes(picture(channels=1), icc_profile=icc_profile()),
        "damaged": raw_png(4, 3, bytes(15), before=png_chunk(b"iCCP", b"name\0\0not deflate")),
        "huge_exif": raw_png(4, 3, bytes(15), before=huge_exif),
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    message = jpeg(*files, "-o", "out").message
    for name in files:
        assert f"{name}: warning:" in message
        assert "icc_profile" not in Image.open(f"out/{name}.jpg").info
    assert dict(Image.open("out/huge_exif.jpg").getexif()) == {0x112: 3}


def test_strip_turns_the_picture_upright():
    cases = {}
    for orientation in range(1, 9):
        data = pillow_bytes(picture(), icc_profile=icc_profile(), exif=exif_with(orientation))
        upright = np.asarray(ImageOps.exif_transpose(opened(data)))
        cases[f"png{orientation}"] = (data, upright)
        deep = (picture().astype("<u2") * 257).tobytes()
        tiff = raw_tiff(53, 37, deep, {258: 16, 262: 2, 274: orientation, 277: 3})
        cases[f"tiff{orientation}"] = (tiff, upright)
    check_all(cases, "--strip")


def test_small_images_share_one_submission():
    images = [picture(16 + i, 40 - i, 1 + 2 * (i % 2), seed=i) for i in range(20)]
    for i, pixels in enumerate(images):
        Path(f"{i}.png").write_bytes(pillow_bytes(pixels))
    facts = report(".", "-o", "out")
    assert facts["device"].startswith(DEVICE)
    assert facts["residency"]["submissions"] == 1
    assert (facts["residency"]["uploaded_bytes"] > 0) == (DEVICE != "cpu")
    for i, pixels in enumerate(images):
        assert Path(f"out/{i}.jpg").read_bytes() == reference(pixels)


def test_bench_replays_resident_input():
    images = [picture(), noise(64, 64)]
    for i, pixels in enumerate(images):
        Path(f"{i}.png").write_bytes(pillow_bytes(pixels))
    flags = ["-q", 100, "--subsampling", 444, "--runs", 3, "--device", DEVICE]
    facts = json.loads(run("bench", "jpeg", "0.png", "1.png", *flags).stdout)
    assert facts["output_bytes"] == sum(len(reference(pixels, 100, 444)) for pixels in images)
    assert 0 < facts["min_ms"] <= facts["median_ms"]
    assert (facts["items"], facts["runs"], facts["residency"]["uploaded_bytes"]) == (2, 3, 0)


def test_the_longest_side():
    assert encode(pnm_bytes(picture(1, 65500, 1))) == reference(picture(1, 65500, 1))
    too_long = pnm_bytes(picture(1, 65501, 1))
    assert "limit of 65500" in jpeg("-", "-o", "-", input=too_long, status=1).message


@pytest.mark.skipif(SLOW or not (DATA / "frame").is_dir(), reason="needs INSITU_DATA and speed")
def test_real_photographs():
    jpeg(DATA / "frame", "-o", "out", "--strip", "-q", 90)
    for path in (DATA / "frame").glob("*.png"):
        want = reference(np.asarray(Image.open(path)), 90)
        assert Path(f"out/{path.stem}.jpg").read_bytes() == want
