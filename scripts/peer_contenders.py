"""How each program is started on a case of bench-peers."""

import math
import os
import sys
from pathlib import Path
from typing import NamedTuple

from peer_cases import Case

# By device, beam and algorithm.
ASTRA_ALGORITHMS = {
    ("cuda", "parallel", "fbp"): ["FBP_CUDA", "BP3D_CUDA"],
    ("cuda", "parallel", "sirt"): ["SIRT3D_CUDA"],
    ("cuda", "parallel", "cgls"): ["CGLS3D_CUDA"],
    ("cuda", "cone", "fbp"): ["FDK_CUDA"],
    ("cuda", "cone", "sirt"): ["SIRT3D_CUDA"],
    ("cpu", "parallel", "fbp"): ["FBP"],
    ("cpu", "parallel", "sirt"): ["SIRT"],
}
# BP3D_CUDA makes slices in sixes, and its filter must wait for CuPy to start.
ASTRA_FEWEST_ROWS_IN_3D = 12
TOMOCUPY_METHODS = ("lprec", "fourierrec", "linerec")  # the fastest first
TOMOCUPY_CHUNK = 8  # its default, both of slices in a chunk and of threads that write
TOMOCUPY_SHIFT = -0.5  # the axis is on the middle of a voxel, not between four
TOMOCUPY_SCALE = math.pi / 4  # it weighs a view with 4 / views


class Contender(NamedTuple):
    program: str
    method: str
    command: list[str]  # lacks the output's folder
    output_option: str = "--output"
    shift: float = 0  # x and y of a slice's middle, in voxels
    scale: float = 1  # from its values to attenuation


def python_script(name: str) -> list[str]:
    return [sys.executable, str(Path(__file__).with_name(name))]


def launcher(case: Case) -> list[str]:
    """On the CPU, reading and writing must share the one core too."""
    return ["taskset", "-c", str(max(os.sched_getaffinity(0)))] if case.device == "cpu" else []


def of_raysum(case: Case, scan: Path, program: str, has_fourier: bool) -> list[Contender]:
    command = [*launcher(case), program, "recon", str(scan), f"--device={case.device}"]
    command += [f"--center={case.center}", f"--grid={case.columns},{case.columns},{case.rows}"]
    command.append("--no-circle")
    if case.iterations:
        command.append(f"--iterations={case.iterations}")
    if case.device == "cpu":
        command.append("--threads=1")
    algorithms = [case.algorithm]
    if has_fourier and (case.beam, case.algorithm) == ("parallel", "fbp"):
        algorithms.append("fourier")
    return [Contender("raysum", name, [*command, f"--algorithm={name}"]) for name in algorithms]


def of_astra(case: Case, scan: Path, every_method: bool) -> list[Contender]:
    command = [*launcher(case), *python_script("peer_astra.py"), str(scan), f"--beam={case.beam}"]
    command.append(f"--iterations={case.iterations}")
    algorithms = ASTRA_ALGORITHMS[case.device, case.beam, case.algorithm]
    if case.rows < ASTRA_FEWEST_ROWS_IN_3D and not every_method:
        algorithms = algorithms[:1]
    return [Contender("ASTRA", name, [*command, f"--algorithm={name}"]) for name in algorithms]


def tomocupy_command(case: Case, scan: Path) -> list[str]:
    """It pins a chunk for each writer. Its defaults would pin 16 GiB for 8 slices of 8192²."""
    chunk = min(TOMOCUPY_CHUNK if case.columns <= 2048 else 2, case.rows)
    return [
        *python_script("peer_tomocupy.py"),
        "recon",
        f"--file-name={scan}",
        f"--logs-home={scan.parent}",
        f"--config={os.devnull}",
        "--reconstruction-type=full",
        "--fbp-filter=ramp",
        f"--rotation-axis={case.center}",
        f"--nsino-per-chunk={chunk}",
        f"--max-write-threads={min(TOMOCUPY_CHUNK, math.ceil(case.rows / chunk))}",
    ]


def of_tomocupy(case: Case, scan: Path, every_method: bool) -> list[Contender]:
    if (case.device, case.beam, case.algorithm) != ("cuda", "parallel", "fbp"):
        return []
    # float16 crops any other width to a power of two.
    types = ["float32", "float16"] if case.columns.bit_count() == 1 else ["float32"]
    methods = [(name, dtype) for name in TOMOCUPY_METHODS for dtype in types]
    if not every_method:
        methods = methods[:1]
    command = tomocupy_command(case, scan)
    return [
        Contender(
            "TomocuPy",
            f"{name}, {dtype}",
            [*command, f"--reconstruction-algorithm={name}", f"--dtype={dtype}"],
            "--out-path-name",
            TOMOCUPY_SHIFT,
            TOMOCUPY_SCALE,
        )
        for name, dtype in methods
    ]
