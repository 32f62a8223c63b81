"""The scans that bench-peers uses, and a volume's error against their phantom."""

import functools
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import tifffile

Array = npt.NDArray[np.float64]

# x, y, z, the semi-axes along them, and attenuation. The unit is half of the detector's width, but
# half of its height along z. Nothing is centred, so a mirror or a shift shows.
ELLIPSOIDS: Array = np.array(
    [
        [0.03, -0.02, 0.00, 0.84, 0.70, 0.76, 1.4],
        [0.04, -0.01, 0.01, 0.78, 0.63, 0.70, -0.8],
        [-0.25, 0.15, -0.10, 0.30, 0.17, 0.45, 0.5],
        [0.40, 0.10, 0.15, 0.13, 0.20, 0.35, -0.6],
        [0.10, -0.38, 0.00, 0.05, 0.05, 0.20, 1.0],
    ]
)
SOURCE_WIDTHS = 2  # from a cone's source to the axis
MAGNIFICATION = 2
CHECKED_RADIUS = 0.95  # programs differ in what they leave at the rim
CHECKED_VOXELS = 2**19  # of a slice at most, in evenly spread rows
LINES_IN_VOXEL = (-0.375, -0.125, 0.125, 0.375)


class Case(NamedTuple):
    columns: int
    rows: int
    views: int
    beam: str = "parallel"
    algorithm: str = "fbp"
    iterations: int = 0
    device: str = "cuda"

    @property
    def center(self) -> float:
        return (self.columns - 1) / 2

    def describe(self) -> str:
        passes = f", {self.iterations} iterations" if self.iterations else ""
        return f"{self.columns}² x {self.rows}, {self.views} views{passes}"

    def phantom(self) -> Array:
        """In voxels. A cone's are 1 mm, so that attenuation is per voxel there too."""
        x, z = self.columns / 2, self.rows / 2
        units: Array = np.array([x, x, z, x, x, z, 1 / x])
        return ELLIPSOIDS * units


CASES = {
    "tiny": Case(64, 8, 90),
    "362": Case(362, 200, 90),
    "2048": Case(2048, 96, 2048),
    "2560": Case(2560, 1, 6001),
    "4001": Case(4001, 7, 3001),
    "8192": Case(8192, 4, 6001),
    "sirt": Case(724, 64, 500, "parallel", "sirt", 20),
    "cgls": Case(724, 64, 500, "parallel", "cgls", 15),
    "cone-fdk": Case(724, 600, 720, "cone"),
    "cone-sirt": Case(362, 300, 360, "cone", "sirt", 20),
    "cpu-slice": Case(362, 1, 360, device="cpu"),
    "cpu-fbp": Case(250, 32, 180, device="cpu"),
    "cpu-sirt": Case(100, 16, 90, "parallel", "sirt", 10, "cpu"),
}


def simulate(program: str, case: Case, scan: Path) -> None:
    """Counts with flats and darks. Noise would hide the methods' errors, and reward blur."""
    phantom = scan.with_suffix(".txt")
    np.savetxt(phantom, np.insert(case.phantom(), 6, 0, axis=1))
    command = [program, "simulate", f"--output={scan}", f"--phantom={phantom}", "--no-noise"]
    command.append(f"--detector={case.columns},{case.rows}")
    command.append(f"--angles=0:{360 if case.beam == 'cone' else 180}:{case.views}")
    if case.beam == "cone":
        source = SOURCE_WIDTHS * case.columns
        command += [f"--source-axis={source}mm", f"--source-detector={MAGNIFICATION * source}mm"]
        command.append(f"--pixel={MAGNIFICATION}mm")
    subprocess.run(command, check=True, capture_output=True)


def mean_attenuation(phantom: Array, x: Array, y: Array, z: float) -> Array:
    """Over the voxels' squares at [y][x]: exact along x, and from a few lines along y."""
    total = np.zeros((len(y), len(x)))
    for x0, y0, z0, a, b, c, attenuation in phantom:
        for line in LINES_IN_VOXEL:
            room = 1 - ((y[:, None] + line - y0) / b) ** 2 - ((z - z0) / c) ** 2
            half_chord = a * np.sqrt(np.maximum(room, 0))
            covered = np.clip(half_chord + 0.5 - abs(x - x0), 0, np.minimum(2 * half_chord, 1))
            total += attenuation * covered
    return total / len(LINES_IN_VOXEL)


@functools.cache
def true_slice(case: Case, index: int, width: int, shift: float, row_step: int) -> Array:
    """NaN outside the circle that is checked."""
    offsets = np.arange(width, dtype=np.float64) - (width - 1) / 2
    x, y = shift + offsets, shift - offsets[::row_step]
    truth = mean_attenuation(case.phantom(), x, y, index - (case.rows - 1) / 2)
    truth[np.hypot(x, y[:, None]) > CHECKED_RADIUS * case.columns / 2] = np.nan
    return truth


def relative_error(case: Case, folder: Path, shift: float, scale: float) -> float:
    """L2, over three of the folder's slices, whose middles lie at x = y = shift voxels."""
    paths = sorted(folder.glob("*.tiff"))
    if len(paths) != case.rows:
        raise SystemExit(f"{len(paths)} slices were written, not {case.rows}")
    wrong = whole = 0.0
    for index in {case.rows * quarter // 4 for quarter in (1, 2, 3)}:
        image = tifffile.memmap(paths[index], mode="r")
        row_step = 1 + image.size // CHECKED_VOXELS
        truth = true_slice(case, index, len(image), shift, row_step)
        checked = ~np.isnan(truth)
        values = scale * image[::row_step][checked].astype(float)
        wrong += np.sum((values - truth[checked]) ** 2)
        whole += np.sum(truth[checked] ** 2)
    return float(np.sqrt(wrong / whole))
