"""Timing, and the table and JSON of table.c, for the benchmarks written in Python."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path


def time_ms(work: Callable[[], object], seconds: float = 0.2, fewest: int = 5) -> float:
    """The median time of `work` when warm."""
    work()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < fewest or time.perf_counter() < end:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


class Table:
    """`title` names the hardware and the peers' versions."""

    def __init__(self, title: str, peer: str) -> None:
        self.heading = {"suite": Path(sys.argv[0]).stem, "title": title, "peer": peer}
        print(f"{title}\n{'work':34} {'insitu ms':>10} {peer:>10} {'ratio':>7}  target", flush=True)

    def row(
        self,
        work: str,
        ms: float,
        peer_ms: float = 0,
        target: float = 0,
        *,
        peak_bytes: int = 0,
        limit_ms: float = 0,
        note: str = "",
    ) -> None:
        """Zero stands for what a row lacks. `target` is for peer_ms / ms."""
        ratio = peer_ms / ms
        peer = f"{peer_ms:10.4f} {ratio:6.2f}x" if peer_ms else f"{'-':>10} {'-':>7}"
        verdict = f"{target:4.1f} {'met' if ratio >= target else 'MISSED'}" if target else "-"
        print(f"{work:34} {ms:10.4f} {peer}  {verdict:11} {note}", flush=True)
        if path := os.environ.get("INSITU_BENCH_JSON"):
            figures = {"ms": ms, "peer_ms": peer_ms, "target": target}
            limits = {"peak_bytes": peak_bytes, "limit_ms": limit_ms}
            with open(path, "a") as file:
                row = {**self.heading, "work": work, "note": note, **figures, **limits}
                print(json.dumps(row), file=file)
