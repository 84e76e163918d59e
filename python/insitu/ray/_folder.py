"""Converts a folder across a cluster: each task runs the insitu command on a share of the files."""

import argparse
import collections
import ctypes
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import ray

from ._devices import KINDS, assigned_device, resources

_SET_PARENT_DEATH_SIGNAL = 1
_STATES = ("written", "skipped", "ignored", "failed")
_MOST_QUEUED = 4096


class _Job(NamedTuple):
    source: Path
    output: Path
    command: list[str]
    kind: str
    threads: int
    folder: str  # that relative paths in `command` start from


def _walk(folder: Path, job: _Job, seen: frozenset[Path]) -> Iterator[list[Path]]:
    """Gives together the files whose outputs could clash, so that one task sees the clash."""
    real = folder.resolve()
    if real in seen or real == job.output:
        return
    entries = sorted(folder.iterdir())
    files = [entry for entry in entries if entry.is_file() or not entry.exists()]
    stems = {file.stem.lower() for file in files}
    groups: dict[str, list[Path]] = {}
    for file in files:
        stem = file.stem.lower()
        without_page = re.sub(r"-\d+$", "", stem)
        groups.setdefault(without_page if without_page in stems else stem, []).append(file)
    yield from groups.values()
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry, job, seen | {real})


def _convert(job: _Job, files: list[Path]) -> tuple[dict[str, int], str]:
    """Gives the count of files in each state, and what the command said."""
    libc = ctypes.CDLL(None)
    with tempfile.TemporaryDirectory(prefix="insitu-") as share:
        # As a folder of links, the share keeps its structure and its stray files are ignored.
        for file in files:
            link = share / file.relative_to(job.source)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
        program = Path(__file__).parents[1] / "bin" / "insitu"
        options = ["--device", assigned_device(job.kind), "--threads", str(job.threads)]
        options += ["--skip-existing", "--report", "-o", f"{job.output}/"]
        done = subprocess.run(
            [program, *job.command, share, *options],
            capture_output=True,
            cwd=job.folder if os.path.isdir(job.folder) else None,
            # A lost worker's command must not race the retry.
            preexec_fn=lambda: libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL),
        )
    if done.returncode < 0:
        raise ChildProcessError(f"insitu was ended by signal {-done.returncode}")
    said = done.stderr.decode(errors="replace").replace(share, str(job.source))
    if done.stdout:
        report = json.loads(done.stdout)
        return {state: report[state] for state in _STATES}, said
    if done.returncode == 1 and re.match(r"insitu: found no ", said):
        return {"ignored": len(files)}, ""
    return {"failed": len(files)}, said


def _run(job: _Job, files_per_task: int, workers: int, retries: int) -> collections.Counter[str]:
    task = ray.remote(
        max_retries=retries,
        retry_exceptions=[ChildProcessError],
        **resources(job.kind, job.threads),
    )(_convert)
    groups = _walk(job.source, job, frozenset())
    totals = collections.Counter[str]()
    running: dict[object, list[Path]] = {}
    while True:
        while len(running) < workers and (share := list(itertools.islice(groups, files_per_task))):
            files = [file for group in share for file in group]
            running[task.remote(job, files)] = files
        if not running:
            return totals
        (finished,), _ = ray.wait(list(running))
        files = running.pop(finished)
        try:
            counts, said = ray.get(finished)
        except ray.exceptions.RayError as lost:
            counts, said = {"failed": len(files)}, f"insitu-ray: {files[0]} and on: {lost}\n"
        totals.update(counts)
        sys.stderr.write(said)


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("expected 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "insitu-ray",
        description="Converts a folder across a Ray cluster, whose nodes all see both folders. "
        "A lost worker's files are tried again, and finished files are skipped.",
        epilog="Example: insitu-ray --device cuda scans/ out/ j2k --coder classic",
    )
    parser.add_argument("--address", help="of the cluster (default: as ray.init() chooses)")
    parser.add_argument("--device", choices=KINDS, default="cpu", help="of each worker")
    parser.add_argument("--workers", type=_positive, default=_MOST_QUEUED, help="the most at once")
    parser.add_argument("--threads", type=_positive, default=1, help="CPUs for each worker")
    parser.add_argument("--files-per-task", type=_positive, default=256)
    parser.add_argument("--retries", type=_positive, default=3, help="for a lost worker's files")
    parser.add_argument("input", type=Path, help="a folder")
    parser.add_argument("output", type=Path, help="a folder")
    parser.add_argument("command", choices=("jpeg", "j2k", "mel", "filter"))
    parser.add_argument("options", nargs=argparse.REMAINDER, help="of that insitu command")
    return parser


def main() -> int:
    parser = _parser()
    given = parser.parse_args()
    source, output = given.input.resolve(), given.output.resolve()
    if not source.is_dir():
        parser.error(f"{given.input} is not a folder")
    if source.is_relative_to(output):
        parser.error("the output folder must not be, or hold, the input folder")
    command = [given.command, *given.options]
    job = _Job(source, output, command, given.device, given.threads, os.getcwd())

    ray.init(given.address, log_to_driver=False, logging_level="ERROR")
    needed = resources(job.kind, job.threads)
    if not any(
        node["Resources"].get("CPU", 0) >= needed["num_cpus"]
        and node["Resources"].get("GPU", 0) >= needed["num_gpus"]
        for node in ray.nodes()
    ):
        sys.exit(f"insitu-ray: no node has {job.threads} CPUs and a {job.kind} device")
    try:
        totals = _run(job, given.files_per_task, given.workers, given.retries)
    except OSError as unreadable:
        sys.exit(f"insitu-ray: {unreadable}")
    print(json.dumps({state: totals[state] for state in _STATES}))
    return 1 if totals["failed"] or not totals["written"] + totals["skipped"] else 0
