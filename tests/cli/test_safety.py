"""What every command promises about vast inputs, full disks and kills. test_job.py has more, for
the code that they share."""

import os
import resource
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import COMMAND, SANITIZED, run, tree
from images import noise, pillow_bytes, pnm_bytes, raw_png, raw_tiff, tifffile_bytes

BLUR = Path(__file__).resolve().parents[2] / "examples/blur.pipe"
IMAGE_COMMANDS = {
    "jpeg": ["jpeg"],
    "j2k": ["j2k"],
    "j2k_streamed": ["j2k", "--tile", "256"],
    "filter_png": ["filter", BLUR, "--format", "png"],
}
COMMANDS = {
    **IMAGE_COMMANDS,
    "filter_tiff": ["filter", BLUR, "--format", "tif"],
    "filter_pnm": ["filter", BLUR, "--format", "pnm"],
    "filter_jpeg": ["filter", BLUR, "--format", "jpg"],
    "mel": ["mel"],
    "mel_png": ["mel", "--format", "png"],
}
every_command = pytest.mark.parametrize("name", COMMANDS)


@pytest.fixture(autouse=True)
def _compile_nothing(monkeypatch):
    """A compiler would meet the same limits as the command."""
    monkeypatch.setenv("INSITU_CC", "none")


def arguments(name, *more):
    return [*COMMANDS[name], "--device", "cpu", "--threads", "2", *more]


def wav(data, declared=None):
    size = len(data) if declared is None else declared
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, 16000, 32000, 2, 16)
    head = struct.pack("<4sI4s", b"RIFF", size + 36, b"WAVE") + form
    return head + struct.pack("<4sI", b"data", size) + data


def write_input(name):
    if name.startswith("mel"):
        data = wav(noise(1, 400000, 1).tobytes())
    elif name == "j2k_streamed":
        pixels = np.zeros((1280, 8192, 1), np.uint16)
        pixels[:, :64] = noise(1280, 64, 1, 65535)
        data = tifffile_bytes(pixels, rowsperstrip=64, compression="zlib")
    else:
        data = pnm_bytes(noise(500, 500))
    Path("in").write_bytes(data)


@every_command
def test_a_full_disk_leaves_the_old_file(name):
    write_input(name)
    size = len(run(*arguments(name, "in", "-o", "-")).stdout)
    Path("old").write_bytes(b"old")
    for output, room in [("new", size // 2), ("old", size - 1)]:

        def limit_file_size(room=room):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        result = run(*arguments(name, "in", "-o", output), status=1, preexec_fn=limit_file_size)
        assert f"cannot write {output}: File too large" in result.message
    assert tree() == ["in", "old"]
    assert Path("old").read_bytes() == b"old"


@every_command
def test_a_closed_pipe_is_an_error(name):
    write_input(name)
    reader, writer = os.pipe()
    os.close(reader)
    result = run(*arguments(name, "in", "-o", "-"), status=1, stdout=writer)
    os.close(writer)
    assert "Broken pipe" in result.message


def is_writing(process):
    folder = str(Path("out").resolve())
    try:
        files = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(os.readlink(file).startswith(folder + "/") for file in files)
    except OSError:
        return False


@pytest.mark.parametrize("name", ["j2k", "j2k_streamed", "filter_png", "mel", "mel_png"])
def test_a_kill_while_writing_leaves_all_or_nothing(name):
    write_input(name)
    whole = run(*arguments(name, "in", "-o", "-")).stdout
    Path("out").mkdir()
    with subprocess.Popen([COMMAND, *arguments(name, "in", "-o", "out/file")]) as process:
        while process.poll() is None and not is_writing(process):
            pass
        process.kill()
    assert not Path("out/file").exists() or Path("out/file").read_bytes() == whole
    run(*arguments(name, "in", "-o", "out/file", "--skip-existing"))
    assert Path("out/file").read_bytes() == whole


@every_command
def test_an_input_is_never_overwritten(name):
    Path("in").write_bytes(wav(bytes(800)) if name.startswith("mel") else pnm_bytes(noise(2, 2)))
    assert "would overwrite" in run(*arguments(name, "in", "-o", "in"), status=2).message


def test_filter_overwrites_neither_its_pipeline_nor_a_further_input():
    Path("p").write_text(
        "pipe 1\ninput a(x, y, c): u8\ninput b(x, y, c): u8\noutput out(x, y, c): u8\n"
        "out(x, y, c) = a(x, y, c) + b(x, y, c)\n"
    )
    for name in "ab":
        Path(name).write_bytes(pnm_bytes(noise(2, 2)))
    for output in "pb":
        result = run("filter", "p", "a", "b", "-o", output, "--format", "png", status=2)
        assert "would overwrite" in result.message


def vast_images():
    jpeg = pillow_bytes(noise(8, 8), "JPEG", progressive=True)
    at = jpeg.index(b"\xff\xc2") + 5
    for side in (30000, 65000):
        yield jpeg[:at] + struct.pack(">HH", side, side) + jpeg[at + 4 :]
    for width, height in [(30000, 30000), (1 << 20, 1 << 19), (1, 1 << 30), (2**31 - 1, 1)]:
        yield raw_png(width, height, bytes(100))
        yield f"P6 {width} {height} 255 ".encode() + bytes(100)
        # No compression, Deflate, and two whose ratio has no bound: fax and JPEG.
        for tags in [{259: 1}, {259: 8}, {259: 4, 258: 1}, {259: 7}]:
            yield raw_tiff(width, height, bytes(100), tags)
            yield raw_tiff(width, height, bytes(100), {**tags, 278: 1})
            yield raw_tiff(width, height, bytes(100), {**tags, 322: 16, 323: 16, 324: 4096, 325: 9})


def vast_recordings():
    yield wav(bytes(100), 0xF0000000)
    sizes = struct.pack("<4sIQQQI", b"ds64", 28, 1 << 50, 1 << 50, 1 << 49, 0)
    yield b"RF64\xff\xff\xff\xffWAVE" + sizes + wav(bytes(100), 0xFFFFFF00)[12:]
    for samples in (10**9, 2**36 - 1):
        facts = 16000 << 44 | 15 << 36 | samples
        yield b"fLaC\x80\0\0\x22" + struct.pack(">HH6xQ16x", 4096, 4096, facts)


@pytest.mark.parametrize("name", [*IMAGE_COMMANDS, "mel"])
def test_small_files_that_declare_vast_contents_are_refused_cheaply(name):
    def cap():
        # A sanitizer needs terabytes of address space.
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
            resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    files = list(vast_recordings() if name == "mel" else vast_images())
    Path("in").mkdir()
    for number, data in enumerate(files):
        Path(f"in/{number}").write_bytes(data)
    message = run(*arguments(name, "in", "-o", "out"), status=1, preexec_fn=cap).message
    assert f"0 written, {len(files)} failed" in message
    assert tree("out") == []
