"""Whole jobs on CUDA, as a user would run them from Python. Usage: whole_jobs.py PHOTOS [JOB]..."""

import io
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import torch
import torchvision
import transformers
from photos import tiled_photos
from PIL import Image
from table import Table, time_ms

import insitu
from insitu.lang import Func, Input, Var, f32, i16, sat_u8


def scale_and_sharpen() -> insitu.Pipeline:
    x, y, c = Var("x"), Var("y"), Var("c")
    image, p, out = Input("image", "float16", edge="repeat"), Func("p"), Func("out")
    p[x, y, c] = i16(sat_u8(f32(image[x, y, c]) * 255 + 0.5))
    around = p[x - 1, y, c] + p[x + 1, y, c] + p[x, y - 1, c] + p[x, y + 1, c]
    out[x, y, c] = sat_u8(2 * p[x, y, c] - around / 4)
    return insitu.Pipeline(out)


def torch_scale_and_sharpen(images: Any) -> Any:
    p = (images.float() * 255 + 0.5).clamp_(0, 255).short()
    wide = torch.nn.functional.pad(p, (1, 1, 1, 1), "replicate")
    around = wide[..., 1:-1, :-2] + wide[..., 1:-1, 2:] + wide[..., :-2, 1:-1] + wide[..., 2:, 1:-1]
    return (2 * p - (around >> 2)).clamp_(0, 255).byte()


def tensors_to_jpeg(photos: Path, title: str) -> None:
    pixels = torch.from_numpy(tiled_photos(photos, 8192, 8192)).cuda()
    tiles = pixels.view(8, 1024, 8, 1024, 3).permute(0, 2, 4, 1, 3).reshape(64, 3, 1024, 1024)
    images, sharpen = (tiles / 255).half().contiguous(), scale_and_sharpen()

    def ours() -> Any:
        return insitu.encode_jpeg(sharpen(images), 90, subsampling="444")

    def theirs() -> Any:
        files = torchvision.io.encode_jpeg(list(torch_scale_and_sharpen(images)), 90)
        return [file.cpu().numpy().tobytes() for file in files]

    assert torch.equal(sharpen(images), torch_scale_and_sharpen(images))
    mine, peers = (np.asarray(Image.open(io.BytesIO(f()[-1])), np.float32) for f in (ours, theirs))
    assert np.abs(mine - peers).mean() < 2
    size = sum(map(len, ours()))
    table = Table(f"{title}, torchvision {torchvision.__version__}", "PyTorch")
    table.row(
        "64 f16 tensors to JPEG bytes", time_ms(ours), time_ms(theirs), 10, note=f"{size} bytes"
    )


def copy_through_memory(source: Path, target: Path, size: int) -> float:
    """Reads all of one file and writes `size` bytes of another, through one small buffer."""
    buffer = bytearray(4 << 20)
    start = time.perf_counter()
    with source.open("rb", 0) as reader, target.open("wb", 0) as writer:
        while reader.readinto(buffer):
            pass
        while size > 0:
            size -= writer.write(memoryview(buffer)[:size])
    elapsed = time.perf_counter() - start
    target.unlink()
    return elapsed * 1e3


def tiff_to_htj2k(photos: Path, title: str) -> None:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        source, target = Path(folder, "in.tif"), Path(folder, "out.j2c")
        pixels = tiled_photos(photos, 16384, 16384)
        tifffile.imwrite(source, pixels, photometric="rgb", rowsperstrip=64)
        command = [sys.executable, "-m", "insitu", "j2k", str(source), "-o", str(target)]
        command += ["--device", "cuda", "--tile", "1024x1024", "--report"]
        times = []
        for _ in range(3):
            target.unlink(missing_ok=True)
            times.append(json.loads(subprocess.check_output(command))["time_ms"])
        file = target.read_bytes()
        assert file == insitu.encode_j2k(pixels, tile=1024)
        alone = [copy_through_memory(source, Path(folder, "copy"), len(file)) for _ in range(3)]
    start_up = statistics.median(each["start_device"] for each in times)
    Table(title, "I/O alone").row(
        "16384x16384 TIFF to HTJ2K",
        statistics.median(each["total"] - each["start_device"] for each in times),
        statistics.median(alone),
        1 / 1.5,
        note=f"{len(file)} bytes, after {start_up:.0f} ms of start-up",
    )


def clips_to_features(photos: Path, title: str) -> None:
    random = np.random.default_rng(0)
    clips = [random.integers(-9000, 9000, 480000, np.int16) for _ in range(120)]
    extractor = transformers.WhisperFeatureExtractor()

    def ours() -> Any:
        features = insitu.log_mel(clips, style="hf", out=torch.empty(120, 80, 3000, device="cuda"))
        torch.cuda.synchronize()
        return features

    def theirs(device: str = "cuda") -> Any:
        floats = [clip / np.float32(32768) for clip in clips]
        made = extractor(floats, sampling_rate=16000, return_tensors="pt", device=device)
        return made.input_features.cuda()

    assert (ours() - theirs()).abs().max() < 2e-4
    best = min(time_ms(theirs, fewest=2), time_ms(lambda: theirs("cpu"), fewest=2))
    table = Table(f"{title}, transformers {transformers.__version__}", "extractor")
    table.row("120 host clips to GPU features", time_ms(ours), best, 20)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        print("SKIPPED: the whole jobs need CUDA")
        sys.exit()
    for job in (tensors_to_jpeg, clips_to_features, tiff_to_htj2k):
        if job.__name__ in (sys.argv[2:] or [job.__name__]):
            job(Path(sys.argv[1]), insitu.Device("cuda").info.description)
