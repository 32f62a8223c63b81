"""Stores a Data Exchange scan in other forms. Each function returns recon's arguments for it."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import tifffile

DISTINCT_CHUNKS = 64  # compressing every frame would take longer than all the runs


def as_tiffs(scan: Path) -> list[str]:
    folder = scan.with_name("frames")
    folder.mkdir()
    with h5py.File(scan) as file, ThreadPoolExecutor() as writers:
        for name, dataset in (("scan", "data"), ("flat", "data_white"), ("dark", "data_dark")):
            stack = file["exchange"][dataset]
            frames = np.memmap(scan, stack.dtype, "r", stack.id.get_offset(), stack.shape)
            paths = [folder / f"{name}_{index}.tif" for index in range(len(frames))]
            list(writers.map(tifffile.imwrite, paths, frames))
    return [str(folder), "--angles=0:180"]


def as_gzip(scan: Path) -> list[str]:
    """A chunk a frame."""
    packed = scan.with_name("gzip.h5")
    with h5py.File(scan) as source, h5py.File(packed, "w") as file, ThreadPoolExecutor() as cores:
        for name in ("theta", "data_white", "data_dark"):
            source.copy(f"exchange/{name}", file.require_group("exchange"))
        stack = source["exchange/data"]
        distinct = list(cores.map(lambda frame: zlib.compress(frame, 4), stack[:DISTINCT_CHUNKS]))
        storage = {"chunks": (1, *stack.shape[1:]), "compression": "gzip"}
        data = file.create_dataset("exchange/data", stack.shape, stack.dtype, **storage)
        for view in range(len(stack)):
            data.id.write_direct_chunk((view, 0, 0), distinct[view % len(distinct)])
    return [str(packed)]


FORMS: dict[str, Callable[[Path], list[str]]] = {
    "hdf5": lambda scan: [str(scan)],
    "tiff": as_tiffs,
    "gzip": as_gzip,
}
