"""What the benchmark scripts share: a large scan, and the time and memory of a run."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

SEED_ROWS = 8


class Timing(NamedTuple):
    seconds: float
    peak_mib: int  # of the largest process
    log: str

    def line(self, label: str) -> str:
        """One line of raysum's own account, without its label."""
        lines = self.log.splitlines()
        return next(line for line in lines if line.startswith(label)).removeprefix(label).strip()


def make_scan(program: str, path: Path, columns: int, rows: int, views: int) -> None:
    """Repeats a few simulated noisy rows, which is much quicker than simulating them all."""
    seed = path.with_name("seed.h5")
    sizes = [f"--detector={columns},{SEED_ROWS}", f"--angles=0:180:{views}"]
    subprocess.run([program, "simulate", "-o", seed, *sizes], check=True, capture_output=True)
    with h5py.File(seed) as source, h5py.File(path, "w") as scan:
        source.copy("exchange/theta", scan.create_group("exchange"))
        for name in ("exchange/data", "exchange/data_white", "exchange/data_dark"):
            frames = source[name][()]
            stack = scan.create_dataset(name, (len(frames), rows, columns), frames.dtype)
            for index, frame in enumerate(frames):
                stack[index] = frame[np.arange(rows) % SEED_ROWS]
    seed.unlink()


def time_run(command: list[str]) -> Timing:
    Path("/proc/self/clear_refs").write_text("5")  # a child's peak starts from our own
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert process.stdout is not None
        log = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(log)
    return Timing(time.perf_counter() - start, usage.ru_maxrss // 1024, log)


def time_output(command: list[str], folder: Path, name: str, repeats: int) -> tuple[Timing, str]:
    """Returns the median run, and a summary of all. Nothing is left of the folder."""
    runs = []
    for _ in range(repeats):
        folder.mkdir()
        runs.append(time_run([*command, "-o", f"{folder}/{name}"]))
        shutil.rmtree(folder)
    median = statistics.median_high(runs)
    every = " ".join(f"{run.seconds:.2f}" for run in runs)
    return median, f"{median.seconds:.2f} s (of {every}), peak {median.peak_mib} MiB"
