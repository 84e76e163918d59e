"""Sequences, arrays, lifetimes, threads and processes."""

import ctypes
import gc
import multiprocessing
import struct
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import DEVICE, only_cpu, only_cuda, picture, pillow_jpeg

import insitu

IMAGE = picture()
CPU_KERNEL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint32)
CONSTANTS_OFFSET = 176


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_sequence_replays_with_new_contents_and_arrays():
    first, second = (insitu.Array.from_numpy(picture(seed=seed), DEVICE) for seed in (1, 2))
    sequence = insitu.Sequence(DEVICE, timestamps=True)
    packed = sequence.encode_jpeg(first, 90)
    first.upload(IMAGE)
    sequence.run()
    assert packed.to_bytes() == [pillow_jpeg(IMAGE, 90)]
    sequence.rebind(first, second)
    sequence.submit().result()
    assert packed.to_bytes() == [pillow_jpeg(picture(seed=2), 90)]

    (report,) = sequence.report()
    assert (report.name, report.uploaded_bytes) == ("jpeg", 0)
    assert report.end_ns > report.start_ns
    assert len(report.steps) >= report.launches > 0
    with pytest.raises(ValueError, match="shape"):
        sequence.rebind(second, insitu.Array((53, 37, 3), device=DEVICE))
    sequence.clear()
    assert sequence.report() == []


def test_rebinding_keeps_track_of_shared_memory():
    rows, spare = (insitu.Array((2, 4), device=DEVICE) for _ in range(2))
    first_row = rows[0]
    sequence = insitu.Sequence(DEVICE)
    for array in (first_row, rows[1]):
        sequence.fill(array, 1)
    with pytest.raises(ValueError, match="other views"):
        sequence.rebind(first_row, spare[0])

    one, two, three = (np.zeros(4, np.uint8) for _ in range(3))
    sequence.copy(one, rows[0])
    sequence.copy(two, rows[1])
    sequence.rebind(one, two)
    sequence.rebind(two, three)
    sequence.run()
    assert (one.tolist(), two.tolist(), three.tolist()) == ([0] * 4, [0] * 4, [1] * 4)


@only_cpu
def test_a_sequence_refuses_what_it_could_only_copy():
    swapped = IMAGE.astype(">u2")
    with pytest.raises(ValueError, match="copy"):
        insitu.Sequence("cpu").encode_j2k(swapped)


@only_cpu
def test_a_run_keeps_its_kernels_alive():
    go = threading.Event()

    def wait(_args, _group, _worker):
        go.wait()

    watch = weakref.ref(wait)
    sequence = insitu.Sequence("cpu")
    sequence.launch(insitu.Kernel(CPU_KERNEL(wait)), 1)
    submission = sequence.submit()
    del sequence, wait
    gc.collect()
    alive = watch() is not None
    go.set()
    submission.result()
    assert alive


def test_one_sequence_follows_another():
    middle, end = insitu.Array((999,), device=DEVICE), np.zeros(999, np.uint8)
    filling, copying = insitu.Sequence(DEVICE), insitu.Sequence(DEVICE)
    filling.fill(middle, 7)
    copying.copy(end, middle)
    filled = filling.submit()
    copying.after(filling)
    copying.run()
    filled.result()
    assert (end == 7).all()


@only_cpu
def test_a_kernel_of_ones_own_and_a_wait_that_times_out():
    go = threading.Event()

    @CPU_KERNEL
    def count(args, group, _worker):
        go.wait()
        start = ctypes.c_uint32.from_address(args + CONSTANTS_OFFSET).value
        numbers = ctypes.c_void_p.from_address(args).value
        ctypes.c_uint32.from_address(numbers + 4 * group).value = start + group

    numbers = np.zeros(6, np.uint32)
    sequence = insitu.Sequence("cpu")
    launch = sequence.launch(insitu.Kernel(count), (3, 2), [(numbers, "w")], struct.pack("I", 0))
    sequence.set_constants(launch, struct.pack("I", 10))
    submission = sequence.submit()
    try:
        assert not submission.done()
        with pytest.raises(TimeoutError):
            submission.result(0.01)
        with pytest.raises(insitu.StateError, match="running"):
            sequence.submit()
    finally:
        go.set()
    submission.result()
    assert numbers.tolist() == [10, 11, 12, 13, 14, 15]


@only_cpu
def test_inputs_are_not_copied_and_are_let_go():
    pixels = IMAGE.copy()
    watch = weakref.ref(pixels)
    insitu.encode_jpeg(pixels)
    sequence = insitu.Sequence("cpu")
    packed = sequence.encode_jpeg(pixels)
    pixels //= 2
    del pixels
    sequence.run()
    assert packed.to_bytes() == [pillow_jpeg(IMAGE // 2)]
    del sequence
    gc.collect()
    assert watch() is None


def test_an_array_is_indexed_as_in_numpy():
    array = insitu.Array.from_numpy(IMAGE, DEVICE)
    for at in (np.s_[3], np.s_[::-2, -1], np.s_[5:2], np.s_[1, 2, 0], np.s_[:, 50:99, ::-1]):
        np.testing.assert_array_equal(array[at].numpy(), IMAGE[at], strict=True)
    with pytest.raises(IndexError):
        array[37]


@only_cpu
def test_an_array_is_shared_through_dlpack():
    array = insitu.Array.from_numpy(IMAGE)
    shared = np.from_dlpack(array)
    array.upload(IMAGE // 3)
    array.__dlpack__()
    del array
    np.testing.assert_array_equal(shared, IMAGE // 3)


@only_cpu
def test_a_copy_through_dlpack_says_so():
    class Copying:
        def __init__(self, array):
            self.array = array

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

        def __dlpack__(self, **request):
            return self.array.__dlpack__(**{**request, "copy": True})

    array = insitu.Array.from_numpy(IMAGE)
    copy = np.from_dlpack(Copying(array[::-2, 3:]))
    array.upload(IMAGE // 3)
    np.testing.assert_array_equal(copy, IMAGE[::-2, 3:])
    with pytest.raises(ValueError, match="in place"):
        insitu.Sequence("cpu").fill(Copying(array))


@only_cpu
def test_strides_that_overflow_are_refused():
    vast = np.lib.stride_tricks.as_strided(IMAGE, (5, 5), (2**62, 1))
    with pytest.raises(ValueError, match="past any memory"):
        insitu.encode_jpeg(vast)


@only_cuda
def test_cuda_memory_goes_out_and_comes_back():
    class Producer:
        array = insitu.Array.from_numpy(IMAGE, DEVICE)
        __dlpack_device__ = array.__dlpack_device__
        __dlpack__ = array.__dlpack__

    images = [Producer.array, Producer()]
    assert insitu.encode_jpeg(images) == [pillow_jpeg(IMAGE)] * 2


@only_cpu
def test_other_producers_and_devices():
    class Old:
        place = (1, 0)

        def __dlpack_device__(self):
            return self.place

        def __dlpack__(self, stream=None):
            return IMAGE.__dlpack__()

    assert insitu.encode_jpeg(Old(), result="array").numpy().tobytes() == pillow_jpeg(IMAGE)
    Old.place = (8, 0)
    with pytest.raises(BufferError, match=r"host.*device='vulkan'"):
        insitu.encode_jpeg(Old())


@pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")
def test_a_gpus_array_is_not_moved_silently():
    with pytest.raises(ValueError, match=f"on {DEVICE}:0, but the work is for cpu"):
        insitu.encode_jpeg(insitu.Array.from_numpy(IMAGE, DEVICE), device="cpu")


def test_many_threads_share_a_device():
    images = [picture(20 + i, 60 - i, seed=i) for i in range(24)]
    with ThreadPoolExecutor(8) as threads:
        files = list(threads.map(lambda image: insitu.encode_jpeg(image, device=DEVICE), images))
    assert files == list(map(pillow_jpeg, images))


def encode_in_child(device):
    try:
        return insitu.encode_jpeg(IMAGE, device=device)
    except insitu.Error as refusal:
        return str(refusal)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork():
    assert encode_in_child(DEVICE) == encode_in_child("cpu") == pillow_jpeg(IMAGE)
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply(encode_in_child, ["cpu"]) == pillow_jpeg(IMAGE)
        if DEVICE != "cpu":
            assert "fork" in child.apply(encode_in_child, [DEVICE])


@only_cpu
def test_importing_loads_no_driver_and_no_framework():
    loaded = python("import insitu, sys; print(open('/proc/self/maps').read(), *sys.modules)")
    assert "_core.abi3.so" in loaded
    for name in ("libcuda", "libvulkan", " torch", " asyncio"):
        assert name not in loaded


def test_exit_with_work_running():
    code = (
        "import insitu; held = insitu.submit_jpeg(insitu.Array((200, 200), device={!r})); print(1)"
    )
    assert python(code.format(DEVICE)) == "1\n"


def test_devices_are_listed():
    names = [device.name for device in insitu.devices()]
    assert insitu.Device(DEVICE).name in names
    assert insitu.Device("cpu", threads=3).info.processors == 3
