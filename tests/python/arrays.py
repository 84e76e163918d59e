"""Test inputs in each framework, on the device that INSITU_TEST_DEVICE names."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import insitu

DEVICE = os.environ.get("INSITU_TEST_DEVICE", "cpu")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

only_cpu = pytest.mark.skipif(DEVICE != "cpu", reason="the same on every device")
only_cuda = pytest.mark.skipif(DEVICE != "cuda", reason="needs CUDA")


def picture(height=37, width=53, channels=3, seed=0):
    y, x, c = np.indices((height, width, channels))
    smooth = 120 + 100 * np.sin(x / (9 + 4 * c) + seed) * np.cos(y / (13 + 2 * c) + 1)
    return smooth.astype(np.uint8) + noise(height, width, channels, seed) // 24


def noise(height, width, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def sound(samples, seed=0):
    tone = 0.3 * np.sin(np.arange(samples) * (0.05 + 0.01 * seed))
    return (tone + np.random.default_rng(seed).normal(0, 0.02, samples)).astype(np.float32)


def pillow_jpeg(pixels, quality=75, **options):
    file = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(file, "JPEG", quality=quality, **options)
    return file.getvalue()


class Holder:
    """Puts NumPy values in one framework: on the test's device if it can, else on the host."""

    def __init__(self, name):
        self.name = name
        self.module = pytest.importorskip(name)
        self.place = DEVICE if DEVICE == "cuda" else "cpu"
        if name == "cupy" and DEVICE != "cuda":
            pytest.skip("CuPy needs CUDA")

    def __call__(self, values):
        if self.name == "insitu":
            return insitu.Array.from_numpy(values, DEVICE)
        if self.name == "torch":
            return self.module.from_numpy(values.copy()).to(self.place)
        if self.name == "jax":
            return self.module.device_put(values, self.module.devices(self.place)[0])
        return self.module.asarray(values)

    def values(self, array):
        """Checks that a result is of this framework and where its input was."""
        assert type(array) is type(self(np.zeros(1, np.uint8)))
        if self.name == "torch":
            assert array.device.type == self.place
            return array.cpu().numpy()
        return array.get() if self.name == "cupy" else np.asarray(array)
