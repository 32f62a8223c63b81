"""Stores a Data Exchange scan in other forms. Each function returns recon's arguments for it."""

import ctypes
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import tifffile
from numpy.typing import NDArray

Frame = NDArray[np.uint16]

DISTINCT_CHUNKS = 64  # compressing every frame would take longer than all the runs
GZIP_FILTER, ZSTD_FILTER = 1, 32015


def as_images(scan: Path, ending: str, write: Callable[[Path, Frame], object]) -> list[str]:
    folder = scan.with_name(ending)
    folder.mkdir()
    with h5py.File(scan) as file, ThreadPoolExecutor() as writers:
        for name, dataset in (("scan", "data"), ("flat", "data_white"), ("dark", "data_dark")):
            stack = file["exchange"][dataset]
            frames = np.memmap(scan, stack.dtype, "r", stack.id.get_offset(), stack.shape)
            paths = [folder / f"{name}_{index}.{ending}" for index in range(len(frames))]
            list(writers.map(write, paths, frames))
    return [str(folder), "--angles=0:180"]


def write_edf(path: Path, frame: Frame) -> None:
    rows, columns = frame.shape
    header = f"{{\nDim_1 = {columns} ;\nDim_2 = {rows} ;\nSize = {frame.nbytes} ;\n"
    header += "DataType = UnsignedShort ;\nByteOrder = LowByteFirst ;\n"
    path.write_bytes(f"{header:510}}}\n".encode() + frame.tobytes())


def as_nxtomo(scan: Path) -> list[str]:
    """Darks, flats and projections in one virtual dataset, as beamlines link them."""
    linked = scan.with_name("linked.nx")
    with h5py.File(scan) as source, h5py.File(linked, "w") as file:
        stacks = [source["exchange"][name] for name in ("data_dark", "data_white", "data")]
        keys = np.repeat([2, 1, 0], [len(stack) for stack in stacks])
        layout = h5py.VirtualLayout((len(keys), *stacks[0].shape[1:]), stacks[0].dtype)
        first = 0
        for stack in stacks:
            layout[first : first + len(stack)] = h5py.VirtualSource(stack)
            first += len(stack)
        entry = file.create_group("entry")
        entry.attrs["NX_class"] = "NXentry"
        entry["definition"] = "NXtomo"
        detector = entry.create_group("instrument/detector")
        detector.create_virtual_dataset("data", layout)
        detector["image_key"] = keys
        degrees = np.pad(source["exchange/theta"][()], (len(keys) - len(stacks[-1]), 0))
        entry.create_dataset("sample/rotation_angle", data=degrees).attrs["units"] = "degree"
    return [str(linked)]


def zstd_compress(frame: bytes) -> bytes:
    room = ctypes.create_string_buffer(2 * len(frame))
    sizes = ctypes.c_size_t(len(room)), ctypes.c_size_t(len(frame))
    length = ctypes.CDLL("libzstd.so.1").ZSTD_compress(room, sizes[0], frame, sizes[1], 3)
    return room.raw[:length]


def as_chunks(scan: Path, hdf5_filter: int, compress: Callable[[bytes], bytes]) -> list[str]:
    """A chunk a frame."""
    packed = scan.with_name(f"filter-{hdf5_filter}.h5")
    with h5py.File(scan) as source, h5py.File(packed, "w") as file, ThreadPoolExecutor() as cores:
        for name in ("theta", "data_white", "data_dark"):
            source.copy(f"exchange/{name}", file.require_group("exchange"))
        stack = source["exchange/data"]
        distinct = list(cores.map(compress, map(np.ndarray.tobytes, stack[:DISTINCT_CHUNKS])))
        storage = {"chunks": (1, *stack.shape[1:]), "compression": hdf5_filter}
        data = file.create_dataset(
            "exchange/data", stack.shape, stack.dtype, allow_unknown_filter=True, **storage
        )
        for view in range(len(stack)):
            data.id.write_direct_chunk((view, 0, 0), distinct[view % len(distinct)])
    return [str(packed)]


FORMS: dict[str, Callable[[Path], list[str]]] = {
    "hdf5": lambda scan: [str(scan)],
    "nxtomo": as_nxtomo,
    "tiff": lambda scan: as_images(scan, "tif", tifffile.imwrite),
    "edf": lambda scan: as_images(scan, "edf", write_edf),
    "gzip": lambda scan: as_chunks(scan, GZIP_FILTER, lambda frame: zlib.compress(frame, 4)),
    "zstd": lambda scan: as_chunks(scan, ZSTD_FILTER, zstd_compress),
}
