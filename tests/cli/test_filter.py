"""insitu filter: its operands, formats and report. tests/pipeline checks what pipelines compute."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import png
import pytest
import tifffile
from command import COMMAND, DEVICE, reference, run, tree
from images import exif_with, icc_profile, noise, picture, pillow_bytes, pnm_bytes, tifffile_bytes
from PIL import Image, ImageOps

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
GPU = DEVICE != "cpu"


def pipeline(body="255 - in(x, y, c)", source="u8", result="u8", more=""):
    Path("p.pipe").write_text(
        f"pipe 1\ninput in(x, y, c): {source}\noutput out(x, y, c): {result}\n"
        f"param step: i32 = 0, range 0..9\n{more}\nout(x, y, c) = {body}\n"
    )
    return "p.pipe"


def save(pixels, name="in.png", **options):
    Path(name).write_bytes(pillow_bytes(pixels, **options))
    return name


def run_filter(*arguments, **options):
    return run("filter", "--device", DEVICE, *arguments, **options)


def report(*arguments, **options):
    return json.loads(run_filter(*arguments, "--report", **options).stdout)


def read(name):
    with Image.open(name) as image:
        return np.asarray(image)


def sharpen(pixels):
    p = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), "edge").astype(np.uint16)
    sharp = 2 * p[1:-1, 1:-1] - (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]) // 4
    return np.clip((sharp / 255) ** 1.2 * 255, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("schedule", ["file", "auto"])
def test_sharpen_to_jpeg_brings_back_only_the_jpeg(schedule):
    pixels = picture()
    arguments = [EXAMPLES / "sharpen.pipe", save(pixels), "--schedule", schedule]
    result = report(*arguments, "-o", "out.JPG", "--quality", 90, "--subsampling", 444)
    written = Path("out.JPG").read_bytes()
    assert written == reference(sharpen(pixels), 90, 444)
    assert result["residency"]["submissions"] == 1
    assert result["residency"]["downloaded_bytes"] == len(written) * GPU
    engine = {"cpu": "native", "cuda": "ptx", "vulkan": "spirv"}[DEVICE.split(":")[0]]
    assert result["pipeline"]["engines"] == [engine]


@pytest.mark.parametrize("ending", ["png", "tif", "ppm", "jp2", "j2k"])
def test_lossless_formats(ending):
    pixels = picture()
    options = ["--coder", "classic", "--levels", 2, "--verify"] * ending.startswith("j")
    run_filter(pipeline(), save(pixels), "-o", f"out.{ending}", *options)
    np.testing.assert_array_equal(read(f"out.{ending}"), 255 - pixels)


def test_sixteen_bits_stay():
    pixels = noise(9, 16, maxval=65535)
    Path("in.ppm").write_bytes(pnm_bytes(pixels, 65535))
    arguments = [pipeline("in(x, y, c)", "u16", "u16"), "in.ppm", "-o", "-", "--format"]
    assert run_filter(*arguments, "pnm").stdout == Path("in.ppm").read_bytes()
    rows = png.Reader(bytes=run_filter(*arguments, "png").stdout).read()[2]
    np.testing.assert_array_equal(np.array(list(rows)).reshape(pixels.shape), pixels)


@pytest.mark.parametrize(("kind", "channels"), [("i16", 1), ("f32", 4), ("u32", 5)])
def test_tiff_holds_any_samples(kind, channels):
    pixels = noise(700 if channels == 5 else 7, 80, channels)
    Path("in.tif").write_bytes(tifffile_bytes(pixels.squeeze(), planarconfig="contig"))
    arguments = [pipeline(f"{kind}(in(x, y, c)) * 3", result=kind), "in.tif", "-o"]
    written = tifffile.imread(io.BytesIO(run_filter(*arguments, "-", "--format", "tif").stdout))
    assert written.dtype == {"i16": np.int16, "f32": np.float32, "u32": np.uint32}[kind]
    np.testing.assert_array_equal(written, pixels.squeeze().astype(int) * 3)
    assert "write a TIFF" in run_filter(*arguments, "out.png", status=1).message
    assert not Path("out.png").exists()


@pytest.mark.parametrize("ending", ["png", "jpg", "tif"])
def test_the_output_is_upright_and_keeps_its_profile(ending):
    profile = icc_profile()
    save(picture(), "in.tif", kind="TIFF", exif=exif_with(6), icc_profile=profile)
    run_filter(pipeline("in(x, y, c)"), "in.tif", "-o", f"out.{ending}")
    with Image.open(f"out.{ending}") as image:
        assert image.info["icc_profile"] == profile
        shown = np.asarray(ImageOps.exif_transpose(image))
    assert shown.shape == (53, 37, 3)
    if ending != "jpg":
        np.testing.assert_array_equal(shown, np.rot90(picture(), -1))


def test_a_png_keeps_a_profile_that_libpng_dislikes():
    padded = icc_profile() + bytes(4)
    run_filter(pipeline(), save(picture(), icc_profile=padded), "-o", "out.png")
    with Image.open("out.png") as image:
        assert image.info["icc_profile"] == padded


def test_one_bit_images_reach_the_pipeline_as_bytes():
    bits = noise(8, 16, 1, maxval=1)[..., 0]
    Image.fromarray(bits.astype(bool)).save("in.pbm")
    run_filter(pipeline(), "in.pbm", "-o", "out.png")
    np.testing.assert_array_equal(read("out.png"), 255 - 255 * bits)


def test_a_folder_is_one_submission_and_a_bad_file_stops_no_other():
    Path("in").mkdir()
    images = [picture(5 + 7 * i, 16 * (i + 1), seed=i) for i in range(4)]
    for i, pixels in enumerate(images):
        save(pixels, f"in/{i}.png")
    arguments = [pipeline("in(x, y, c) + u8(step)"), "in", "--param", "step=1", "-p", "step=4"]
    result = report(*arguments, "-o", "out")
    assert result["residency"]["submissions"] == 1
    assert result["residency"]["downloaded_bytes"] == sum(each.size for each in images) * GPU
    for i, pixels in enumerate(images):
        np.testing.assert_array_equal(read(f"out/{i}.png"), pixels + 4)

    Path("in/deep.ppm").write_bytes(pnm_bytes(noise(4, 4, maxval=65535), 65535))
    message = run_filter(*arguments, "-o", "more", "--quality", 80, status=1).message
    assert "deep.ppm" in message
    assert "u16" in message
    assert tree("more") == [f"{i}.jpg" for i in range(4)]


def test_further_inputs_come_last_and_one_output_is_taken():
    more = "input mask(x, y): u8\noutput flat(x, y): u8\nflat(x, y) = mask(x, y) / 2"
    pixels, mask = picture(), picture(channels=1, seed=1)
    arguments = [pipeline("in(x, y, c) & mask(x, y)", more=more), save(pixels), save(mask, "m.png")]
    assert "out, flat" in run_filter(*arguments, "-o", "x.png", status=2).message
    assert "'mask'" in run_filter(*arguments[:2], "-o", "x.png", status=2).message
    run_filter(*arguments, "-o", "out.png", "--take", "out")
    run_filter(*arguments, "-o", "flat.png", "--take", "flat")
    np.testing.assert_array_equal(read("out.png"), pixels & mask)
    np.testing.assert_array_equal(read("flat.png"), mask[..., 0] // 2)
    for kept in "m.png", "p.pipe":
        clash = run_filter(*arguments, "-o", kept, "--take", "out", "--format", "png", status=2)
        assert "would overwrite" in clash.message


def test_size():
    arguments = [pipeline(), save(picture()), "-o", "out.png", "--size"]
    assert report(*arguments, "20x10")["files"][0]["output_width"] == 20
    np.testing.assert_array_equal(read("out.png"), 255 - picture()[:10, :20])
    assert "in" in run_filter(*arguments, "54x10", status=1).message
    assert "--max-pixels" in run_filter(*arguments, "200000x200000", status=1).message


def test_explain_needs_no_output():
    arguments = [EXAMPLES / "sharpen.pipe", save(picture()), "--explain"]
    text = run_filter(*arguments).stdout.decode()
    assert "padded" in text
    assert tree() == ["in.png"]
    both = run_filter(*arguments, "-o", "out.png", "--report")
    assert both.message == text
    assert json.loads(both.stdout)["written"] == 1


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["-o", "out.gif"], "ending .gif"),
        (["-o", "out.png", "--quality", 9], "--quality is for JPEG"),
        (["-o", "out.jpg", "--levels", 1], "--levels is for JPEG 2000"),
        (["-o", "out.png", "--param", "step"], "NAME=NUMBER"),
        (["-o", "out.png", "--param", "stop=1"], "no parameter 'stop'"),
        (["-o", "out.png", "--param", "step=10"], "expected 0 to 9"),
        (["-o", "out.png", "--schedule", "best"], "file or auto"),
        (["-o", "out.png", "--size", "10x"], "WxH"),
        ([], "no output"),
    ],
)
def test_wrong_usage(arguments, phrase):
    assert phrase in run_filter(pipeline(), save(picture()), *arguments, status=2).message
    assert tree() == ["in.png", "p.pipe"]


def test_a_mistake_in_the_file_has_its_place():
    arguments = [save(picture()), "-o", "out.png"]
    assert "p.pipe:6:16: " in run_filter(pipeline("nothing(x)"), *arguments, status=1).message
    assert "absent.pipe" in run_filter("absent.pipe", *arguments, status=1).message


def test_bench():
    arguments = ["bench", "filter", "--device", DEVICE, "--runs", 2, pipeline(), save(picture())]
    alone = json.loads(run(*arguments).stdout)
    assert alone["output_bytes"] == picture().size
    assert alone["min_ms"] <= alone["median_ms"]
    assert alone["residency"]["uploaded_bytes"] == alone["residency"]["downloaded_bytes"] == 0
    encoded = json.loads(run(*arguments, "--quality", 90).stdout)
    assert encoded["output_bytes"] == len(reference(255 - picture(), 90))


@pytest.mark.skipif(GPU, reason="about the C compiler")
def test_processes_share_a_cache_in_the_home_folder():
    environment = {**os.environ, "HOME": os.getcwd(), "XDG_CACHE_HOME": ""}
    environment.pop("INSITU_CACHE_DIR", None)
    arguments = [pipeline(), save(picture()), "-o"]
    command = [COMMAND, "filter", "--device", "cpu", *arguments]
    racers = [subprocess.Popen([*command, f"{i}.png"], env=environment) for i in range(4)]
    assert [each.wait() for each in racers] == [0] * 4
    assert len(tree(".cache/insitu")) == 1
    assert Path(".cache/insitu").stat().st_mode & 0o077 == 0
    assert report(*arguments, "4.png", env=environment)["pipeline"]["compiled"] == 0
    alone = report(*arguments, "5.png", env={**environment, "PATH": ""})
    assert alone["pipeline"]["engines"] == ["interpreter"]
    for i in range(6):
        np.testing.assert_array_equal(read(f"{i}.png"), 255 - picture())
