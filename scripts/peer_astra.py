"""Takes one of bench-peers' scans to TIFF slices with ASTRA, which has no command of its own."""

import argparse
import importlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import astra
import h5py
import numpy as np
import tifffile
from peer_cases import MAGNIFICATION, SOURCE_WIDTHS

GPU_ARRAY_ALGORITHMS = ("BP3D_CUDA", "FDK_CUDA")
SLICE_PROJECTORS = {"FBP_CUDA": "cuda", "FBP": "linear", "SIRT": "linear"}
WRITERS = 8

Array = Any  # NumPy's or CuPy's, as `xp` is either module


class Job(NamedTuple):
    algorithm: str
    iterations: int
    beam: str
    xp: Any


def sinograms_of(xp: Any, counts: Array, flats: Array, darks: Array) -> Array:
    dark = darks.mean(axis=0, dtype="f4")[:, None]
    beam = flats.mean(axis=0, dtype="f4")[:, None] - dark
    sinograms = counts.swapaxes(0, 1).astype("f4", order="C")
    sinograms -= dark
    xp.divide(beam, sinograms, out=sinograms)
    return xp.log(sinograms, out=sinograms)


def apply_ramp(xp: Any, sinograms: Array) -> None:
    """The filter of FBP_CUDA, with the views' weight. ASTRA has no parallel FBP in 3D."""
    _, views, columns = sinograms.shape
    length = 2 ** (2 * columns - 1).bit_length()
    distance = abs(np.fft.fftfreq(length, 1 / length))
    kernel = -(distance % 2) / (np.pi * np.maximum(distance, 1)) ** 2
    kernel[0] = 0.25
    ramp = xp.asarray((np.fft.rfft(kernel).real * np.pi / views).astype("f4"))
    for sinogram in sinograms:
        sinogram[:] = xp.fft.irfft(xp.fft.rfft(sinogram, length) * ramp)[:, :columns]


def run_algorithm(job: Job, data: Any, links: dict[str, int], **more: int) -> None:
    algorithm = astra.algorithm.create({"type": job.algorithm, **links, **more})
    astra.algorithm.run(algorithm, max(job.iterations, 1))
    astra.algorithm.delete(algorithm)
    data.delete(list(links.values()))


def link(data: Any, detector: Any, sinograms: Array, grid: Any, volume: Array) -> dict[str, int]:
    return {
        "ProjectionDataId": data.link("-sino", detector, sinograms),
        "ReconstructionDataId": data.link("-vol", grid, volume),
    }


def reconstruct_slices(job: Job, sinograms: Array, radians: Array, volume: Array) -> Array:
    columns = sinograms.shape[2]
    grid = astra.create_vol_geom(columns, columns)
    detector = astra.create_proj_geom("parallel", 1.0, columns, radians)
    projector = astra.create_projector(SLICE_PROJECTORS[job.algorithm], detector, grid)
    for sinogram, image in zip(sinograms, volume, strict=True):
        links = link(astra.data2d, detector, sinogram, grid, image)
        run_algorithm(job, astra.data2d, links, ProjectorId=projector)
    return volume


def reconstruct_volume(job: Job, sinograms: Array, radians: Array, volume: Array) -> Array:
    rows, _, columns = sinograms.shape
    grid = astra.create_vol_geom(columns, columns, rows)
    if job.beam == "cone":
        source, pixel = SOURCE_WIDTHS * columns, MAGNIFICATION
        distances = source, source * (MAGNIFICATION - 1)
        detector = astra.create_proj_geom("cone", pixel, pixel, rows, columns, radians, *distances)
    else:
        detector = astra.create_proj_geom("parallel3d", 1.0, 1.0, rows, columns, radians)
    if job.algorithm == "BP3D_CUDA":
        apply_ramp(job.xp, sinograms)
    wait(job.xp)
    run_algorithm(job, astra.data3d, link(astra.data3d, detector, sinograms, grid, volume))
    return volume[:, ::-1]  # in 3D, ASTRA's y grows with the row


def wait(xp: Any) -> None:
    if xp is not np:
        xp.cuda.Device().synchronize()


def reconstruct(job: Job, stacks: list[Array], radians: Array) -> Array:
    _, rows, columns = stacks[0].shape
    volume = job.xp.zeros((rows, columns, columns), "f4")
    method = reconstruct_slices if job.algorithm in SLICE_PROJECTORS else reconstruct_volume
    volume = method(job, sinograms_of(job.xp, *stacks), radians, volume)
    wait(job.xp)
    return volume


def write_slices(xp: Any, volume: Array, folder: Path) -> None:
    def write(index: int) -> None:
        image = volume[index] if xp is np else volume[index].get()
        tifffile.imwrite(folder / f"slice_{index:05}.tiff", image)

    folder.mkdir()
    with ThreadPoolExecutor(WRITERS) as writers:
        list(writers.map(write, range(len(volume))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--algorithm", required=True, help="as ASTRA names it")
    parser.add_argument("--iterations", type=int, required=True)
    parser.add_argument("--beam", choices=["parallel", "cone"], required=True)
    asked = parser.parse_args()
    xp = importlib.import_module("cupy") if asked.algorithm in GPU_ARRAY_ALGORITHMS else np
    job = Job(asked.algorithm, asked.iterations, asked.beam, xp)

    with h5py.File(asked.scan) as file:
        radians = np.radians(file["exchange/theta"][()])
        names = "data", "data_white", "data_dark"
        stacks = [xp.asarray(file["exchange"][name][()]) for name in names]
    # A corner of the scan loads the libraries and kernels, which is start-up and not computing.
    reconstruct(job._replace(iterations=1), [stack[:4, :2, :8] for stack in stacks], radians[:4])
    start = time.perf_counter()
    volume = reconstruct(job, stacks, radians)
    print(f"time: compute {time.perf_counter() - start}", file=sys.stderr)
    write_slices(xp, volume, asked.output)


if __name__ == "__main__":
    main()
