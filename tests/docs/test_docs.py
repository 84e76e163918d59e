"""Runs the examples in the README and the docs: the blocks marked sh, pipe, c and python.

The CPU stands in for the device that an example names.
"""

import asyncio
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import ray
import soundfile
import torch
from PIL import Image

import insitu

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("INSITU_TEST_COMMAND", ROOT / "build" / "insitu")).parent
PAGES = [ROOT / "README.md", ROOT / "DEVELOPERS.md", *sorted(ROOT.glob("docs/*.md"))]
PIXELS = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
# It needs an application's own Vulkan objects. tests/vulkan makes the same calls.
NOT_RUN = "insitu_vulkan_device_wrap"


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [
        re.sub(r'(--device |device="|_open\(")(cuda|vulkan|auto)', r"\1cpu", block)
        for block in found
    ]


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.fixture(autouse=True)
def _a_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BUILD), prepend=os.pathsep)
    Path("examples").symlink_to(ROOT / "examples")
    shutil.copy("examples/sharpen.pipe", ".")
    Path("box.pipe").write_text(blocks(ROOT / "docs" / "pipelines.md", "pipe")[0])
    for folder in ("scans", "photos", "ct", "recordings"):
        Path(folder).mkdir()
    for name in ("photo.png", "in.png", "slide.tif", "scans/a.png", "photos/a.png"):
        Image.fromarray(PIXELS).save(name)
    for name in ("slice.tif", "ct/a.tif"):
        Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 16).save(name)
    for name in ("talk.mp3", "recordings/a.wav"):
        soundfile.write(name, np.sin(np.arange(16000) / 9) / 2, 16000)


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands(page):
    script = "".join(blocks(page, "sh"))
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=True)


@pytest.mark.parametrize("page", pages_with("pipe"))
def test_pipelines(page):
    text = "".join(blocks(page, "pipe"))
    whole = text if text.startswith("pipe ") else Path("box.pipe").read_text() + text
    pipeline = insitu.Pipeline.parse(whole, page.name)
    np.testing.assert_array_equal(pipeline(PIXELS), pipeline(PIXELS, schedule="auto"))


@pytest.mark.parametrize("page", pages_with("c"))
def test_c(page):
    for block in blocks(page, "c"):
        if NOT_RUN in block:
            continue
        program = f"static void example(void) {{\n{block}}}\nint main() {{ return run(example); }}"
        Path("example.c").write_text(f'#include "context.h"\n{program}\n')
        flags = [f"-I{ROOT / 'include'}", f"-I{Path(__file__).parent}", f"-Wl,-rpath,{BUILD}"]
        subprocess.run(["cc", "-Werror", *flags, "example.c", BUILD / "libinsitu.so"], check=True)
        done = subprocess.run(["./a.out"], capture_output=True, text=True)
        assert done.returncode == 0, block + done.stderr


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page):
    tensor = torch.from_numpy(PIXELS.copy())
    names = {"tensor": tensor, "stack": np.stack([PIXELS] * 2), "clips": torch.zeros(2, 4000)}
    if page.name == "ray.md":
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        ray.init("local", num_cpus=4, include_dashboard=False)
    try:
        for block in blocks(page, "python"):
            exec(block, names)
    finally:
        ray.shutdown()
    if "thumbnail" in names:
        assert asyncio.run(names["thumbnail"](tensor)) == insitu.encode_jpeg(tensor, 80)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
