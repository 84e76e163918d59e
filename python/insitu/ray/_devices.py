"""One device for each Ray worker."""

import ray

from insitu._errors import choose

KINDS = ("cpu", "cuda", "vulkan")


def resources(kind: str, threads: int) -> dict[str, int]:
    gpus = choose("device", kind, {name: int(name != "cpu") for name in KINDS})
    return {"num_cpus": threads, "num_gpus": gpus}


def assigned_device(kind: str) -> str:
    """Ray hides the other GPUs from CUDA, but not from Vulkan."""
    return f"vulkan:{int(ray.get_gpu_ids()[0])}" if kind == "vulkan" else kind
