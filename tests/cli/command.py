"""Runs the command that INSITU_TEST_COMMAND names, and the encoder that it must match."""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from images import pnm_bytes
from PIL import Image

COMMAND = Path(os.environ.get("INSITU_TEST_COMMAND", "build/insitu")).resolve()
DEVICE = os.environ.get("INSITU_TEST_DEVICE", "cpu")
DATA = Path(os.environ.get("INSITU_DATA", "no-data")).resolve()
SLOW = bool(os.environ.get("INSITU_TEST_SLOW"))
SANITIZED = bool(os.environ.get("INSITU_TEST_SANITIZE"))


def run(*arguments, status=0, program=COMMAND, **options):
    """Checks the exit status unless it is None. The result's `message` is standard error."""
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(
        [program, *map(str, arguments)], stderr=subprocess.PIPE, timeout=300, **options
    )
    result.message = result.stderr.decode(errors="replace")
    # A sanitizer exits with the same status as a failed input.
    assert "Sanitizer" not in result.message
    assert "runtime error" not in result.message
    assert status in (None, result.returncode), result.message
    return result


def jpeg(*arguments, **options):
    return run("jpeg", "--device", DEVICE, *arguments, **options)


def report(*arguments, **options):
    return json.loads(jpeg(*arguments, "--report", **options).stdout.decode())


def encode(data, *arguments):
    return jpeg("-", "-o", "-", *arguments, input=data).stdout


def encode_all(files, *arguments):
    """Encodes {name: bytes} in one run, since a GPU is slow to start. Gives {name: bytes}."""
    Path("in").mkdir()
    for name, data in files.items():
        Path(f"in/{name}.img").write_bytes(data)
    jpeg("in", "-o", "out", *arguments)
    return {name: Path(f"out/{name}.jpg").read_bytes() for name in files}


def reference(pixels, quality=75, subsampling=420, optimize=False, restart=0, maxval=255):
    """What libjpeg-turbo writes: through cjpeg, or through Pillow where there is no cjpeg."""
    grey = pixels.ndim == 2 or pixels.shape[2] == 1
    if shutil.which("cjpeg"):
        factors = "1x1" if grey else {420: "2x2", 422: "2x1", 444: "1x1"}[subsampling]
        flags = ["-baseline", "-quality", quality, "-sample", factors, "-restart", f"{restart}B"]
        flags += ["-optimize"] * optimize
        return run(*flags, program="cjpeg", input=pnm_bytes(pixels, maxval)).stdout
    if restart:
        pytest.skip("restart markers need cjpeg")
    levels = ((pixels.astype(np.int64) * 255 + maxval // 2) // maxval).astype(np.uint8)
    sampling = {} if grey else {"subsampling": {420: 2, 422: 1, 444: 0}[subsampling]}
    file = io.BytesIO()
    Image.fromarray(levels.reshape(levels.shape[:2]) if grey else levels).save(
        file, "JPEG", quality=quality, optimize=optimize, **sampling
    )
    return file.getvalue()


def data_files(*patterns):
    """Real inputs, as test parameters. There are none without INSITU_DATA."""
    paths = sorted(path for pattern in patterns for path in DATA.glob(pattern))
    return [pytest.param(path, id=path.name) for path in paths]


def tree(folder="."):
    """The files under a folder, hidden ones included."""
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if not p.is_dir())
