"""Halide's side of the pipeline benchmark: the algorithms of examples/, under many schedules.

halide_pipelines.py FOLDER compiles them all ahead of time, for bench_pipeline to link.
halide_pipelines.py --jit prints the milliseconds that Halide's JIT takes to give a first result.

Every schedule but the tutorial's gets its tables ready-made, since insitu makes its own only once.
"""

import math
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import halide as hl  # type: ignore[import-not-found, unused-ignore]
import numpy as np

FRAME = (3840, 2160)
SIGMA = 1.5
TARGETS = {
    "avx2": "x86-64-linux-sse41-avx-avx2-fma-f16c",
    "avx512": "x86-64-linux-sse41-avx-avx2-fma-f16c-avx512-avx512_skylake-avx512_cannonlake",
    "cuda": "x86-64-linux-cuda-cuda_capability_80",
}

x, y, c, i, t, xo, yo, xi, yi, lane = (hl.Var() for _ in range(10))


@dataclass
class Stages:
    out: Any
    middle: Any  # worth storing
    padded: Any = None
    table: Any = None
    sums: tuple[tuple[Any, Any], ...] = ()  # each reduction's function and variable


def define(variables: tuple[Any, ...], value: Any) -> Any:
    function = hl.Func()
    function[variables] = value
    return function


def repeat_edges(source: Any) -> Any:
    return hl.BoundaryConditions.repeat_edge(source, [(0, source.width()), (0, source.height())])


def sharpen(source: Any, ready_made: bool = True) -> Stages:
    curve = hl.pow(i / hl.f32(255), hl.f32(1.2)) * 255
    table = define((i,), hl.u8(hl.clamp(curve, 0, 255)))
    lut = table.realize([65536]) if ready_made else table
    padded = define((x, y, c), repeat_edges(source)[x, y, c])
    p = define((x, y, c), hl.u16(padded[x, y, c]))
    around = p[x - 1, y, c] + p[x, y - 1, c] + p[x + 1, y, c] + p[x, y + 1, c]
    sharp = define((x, y, c), 2 * p[x, y, c] - around // 4)
    return Stages(define((x, y, c), lut[hl.i32(sharp[x, y, c])]), sharp, padded, table)


def blur(source: Any, unsharp: bool = False) -> Stages:
    bell = [math.exp(-k * k / (2 * SIGMA * SIGMA)) for k in range(4)]
    weight = [hl.f32(each / (2 * sum(bell) - bell[0])) for each in bell]
    p = define((x, y, c), hl.f32(repeat_edges(source)[x, y, c]))
    taps = [weight[k] * (p[x, y - k, c] + p[x, y + k, c]) for k in (1, 2, 3)]
    down = define((x, y, c), sum(taps, weight[0] * p[x, y, c]))
    taps = [weight[k] * (down[x - k, y, c] + down[x + k, y, c]) for k in (1, 2, 3)]
    value = sum(taps, weight[0] * down[x, y, c])
    if unsharp:
        value = hl.clamp(2 * hl.f32(source[x, y, c]) - value, 0, 255)
    return Stages(define((x, y, c), hl.u8(value + hl.f32(0.5))), down)


def resize(source: Any) -> Stages:
    """To half the size, with the step a run-time value as it is in resize.pipe."""
    firsts, weights = [], []
    for size, extent in zip(FRAME, (source.width(), source.height())):
        step = hl.f32(extent) / (size // 2)
        firsts.append(
            define((i,), hl.i32(hl.floor((i + hl.f32(0.5)) * step - hl.f32(0.5) - step)) + 1)
        )
        triangle = np.array([1, 3, 3, 1], np.float32) / 8
        weights.append(hl.Buffer(np.repeat(triangle[:, None], size // 2, 1)).copy())
    p = repeat_edges(source)
    j, k = hl.RDom([(0, 4)]), hl.RDom([(0, 4)])
    down, across = hl.Func(), hl.Func()
    down[x, y, c] = hl.f32(0)
    down[x, y, c] += weights[1][y, j] * p[x, firsts[1][y] + j, c]
    across[x, y, c] = hl.f32(0)
    across[x, y, c] += weights[0][x, k] * down[firsts[0][x] + k, y, c]
    stored = down.in_()
    out = define((x, y, c), hl.u8(across[x, y, c] + hl.f32(0.5)))
    return Stages(out, stored, sums=((down, j), (across, k)))


def interleave(stages: Stages) -> Any:
    for function, variable in stages.sums:
        function.update().unroll(variable.x)
    return stages.out.reorder(c, x, y).bound(c, 0, 3)


def tutorial_cpu(stages: Stages) -> None:
    stages.table.compute_root()
    interleave(stages).unroll(c).split(y, yo, yi, 16).parallel(yo)
    stages.middle.compute_at(stages.out, yi).vectorize(x, 8)
    stages.padded.store_at(stages.out, yo).compute_at(stages.out, yi).vectorize(x, 16)


def tutorial_gpu(stages: Stages) -> None:
    stages.table.compute_root().gpu_tile(i, xo, xi, 16)
    interleave(stages).unroll(c).gpu_tile(x, y, xo, yo, xi, yi, 8, 8)
    stages.padded.compute_at(stages.out, xo).gpu_threads(x, y)


def rows(stages: Stages, lanes: int, stored: str = "", fused: bool = False) -> None:
    """Strips of rows in parallel. `stored` is how the middle stage keeps a row."""
    out = interleave(stages).split(y, yo, yi, 16).parallel(yo)
    if fused:
        out.fuse(c, x, t).vectorize(t, lanes)
    else:
        out.unroll(c).vectorize(x, lanes)
    if stored:
        middle = stages.middle.store_at(out, yo).compute_at(out, yi)
        middle.reorder(c, x, y).unroll(c).vectorize(x, lanes)
        if stored == "interleaved":
            middle.reorder_storage(c, x, y)


def tiles(stages: Stages, threads: tuple[int, int], each: tuple[int, int], stored: str) -> None:
    """Each thread does a patch of `each` pixels. `stored` is where the middle stage goes."""
    out = interleave(stages).unroll(c)
    out.tile(x, y, lane, t, *each).vectorize(lane).unroll(t)
    out.gpu_tile(x, y, xo, yo, xi, yi, *threads)
    if stored == "inline":
        return
    middle = stages.middle.reorder(c, x, y).unroll(c)
    middle.split(y, y, t, each[1]).reorder(c, t, x, y).unroll(t)
    if stored == "shared":
        middle.compute_at(out, xo).gpu_threads(x, y)
    else:
        middle.compute_root().gpu_tile(x, y, xo, yo, xi, yi, *threads)


# Inlining a blur over more than a pixel is ten times slower. A resize's footprint has no constant
# bound, so it cannot be shared.
BLUR_TILES = [
    ((128, 2), (1, 1), "inline"),
    ((58, 2), (1, 4), "shared"),
    ((122, 1), (1, 8), "shared"),
]
TILES = {
    "sharpen": [
        ((128, 2), (1, 1), "inline"),
        ((64, 2), (1, 4), "inline"),
        ((32, 4), (4, 2), "inline"),
        ((64, 2), (4, 1), "inline"),
    ],
    "blur": BLUR_TILES,
    "unsharp": BLUR_TILES,
    "resize": [
        ((128, 2), (1, 1), "inline"),
        ((32, 4), (1, 2), "inline"),
        ((128, 2), (1, 1), "root"),
    ],
}

Schedule = Callable[[Stages], None]
Algorithm = Callable[[Any], Stages]


def candidates(gpu: bool) -> Iterator[tuple[str, str, Algorithm, Schedule]]:
    yield (
        "sharpen",
        "tutorial",
        partial(sharpen, ready_made=False),
        tutorial_gpu if gpu else tutorial_cpu,
    )
    algorithms: dict[str, Algorithm] = {
        "sharpen": sharpen,
        "blur": blur,
        "unsharp": partial(blur, unsharp=True),
        "resize": resize,
    }
    for name, algorithm in algorithms.items():
        stored = name != "sharpen"
        if gpu:
            for threads, each, place in TILES[name]:
                label = "{}x{} threads of {}x{}, {}".format(*threads, *each, place)
                schedule = partial(tiles, threads=threads, each=each, stored=place)
                yield name, label, algorithm, schedule
            continue
        layouts = (
            [(32, "planar"), (16, "interleaved"), (16, "planar")]
            if stored
            else [(32, ""), (16, "planar")]
        )
        for lanes, layout in layouts:
            yield (
                name,
                f"{lanes} lanes, {layout or 'inline'}",
                algorithm,
                partial(rows, lanes=lanes, stored=layout),
            )
        fused = partial(rows, lanes=48, stored="interleaved" * stored, fused=True)
        yield name, "x and c fused", algorithm, fused


def build(algorithm: Algorithm, schedule: Schedule) -> tuple[Any, Any]:
    source = hl.ImageParam(hl.UInt(8), 3, "source")
    stages = algorithm(source)
    schedule(stages)
    for image in source, stages.out.output_buffer():
        image.dim(0).set_min(0).set_stride(3)
        image.dim(1).set_min(0).set_stride(image.dim(1).stride() // 64 * 64)
        image.dim(2).set_bounds(0, 3).set_stride(1)
        image.set_host_alignment(64)
    return source, stages.out


def compile_all(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(hl.install_dir()) / "include/HalideRuntime.h", folder)
    hl.compile_standalone_runtime(str(folder / "runtime.o"), hl.Target(TARGETS["cuda"]))
    table: list[str] = []
    for kind, features in TARGETS.items():
        target = hl.Target(features + "-no_runtime")
        for name, label, algorithm, schedule in candidates(kind == "cuda"):
            symbol = f"halide_candidate_{len(table)}"
            source, out = build(algorithm, schedule)
            out.compile_to_object(str(folder / f"{symbol}.o"), [source], symbol, target)
            table.append(f'CANDIDATE({symbol}, "{name}", "{kind}", "{label}")\n')
    (folder / "candidates.inc").write_text("".join(table))


def time_jit() -> float:
    pixels = hl.Buffer.make_interleaved(hl.UInt(8), 64, 64, 3)
    result = hl.Buffer.make_interleaved(hl.UInt(8), 64, 64, 3)
    pixels.fill(0)
    start = time.perf_counter()
    source, out = build(partial(sharpen, ready_made=False), tutorial_cpu)
    source.set(pixels)
    out.realize(result)
    return (time.perf_counter() - start) * 1e3


if __name__ == "__main__":
    if sys.argv[1] == "--jit":
        print(f"{time_jit():.1f}")
    else:
        compile_all(Path(sys.argv[1]))
