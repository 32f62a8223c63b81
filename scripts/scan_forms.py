"""Stores a Data Exchange scan in other forms. Each function returns recon's arguments for it,
or raises ImportError if its encoder is missing."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import tifffile
from chunk_codecs import BITSHUFFLE, BLOSC, LZ4, ZSTD, bitshuffle, blosc, lz4, lz4_filter, zstd
from numpy.typing import NDArray

Frame = NDArray[np.uint16]

DISTINCT_CHUNKS = 64  # compressing every frame would take longer than all the runs
BITSHUFFLE_BLOCK = 4096  # samples


def mapped(scan: Path, name: str) -> Frame:
    with h5py.File(scan) as file:
        stack = file["exchange"][name]
        return np.memmap(scan, stack.dtype, "r", stack.id.get_offset(), stack.shape)


def as_images(scan: Path, ending: str, write: Callable[[Path, Frame], object]) -> list[str]:
    folder = scan.with_name(ending)
    folder.mkdir()
    with ThreadPoolExecutor() as writers:
        for name, dataset in (("scan", "data"), ("flat", "data_white"), ("dark", "data_dark")):
            frames = mapped(scan, dataset)
            paths = [folder / f"{name}_{index + 1:04}.{ending}" for index in range(len(frames))]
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


def as_pages(scan: Path, *options: str) -> list[str]:
    """One BigTIFF of projections or, with --sinograms, of those."""
    path = scan.with_name("pages.tif")
    frames = mapped(scan, "data")
    pages = frames.swapaxes(0, 1) if "--sinograms" in options else frames
    tifffile.imwrite(path, pages, bigtiff=True, photometric="minisblack")
    return [str(path), "--angles=0:180", f"--flats={scan}", f"--darks={scan}", *options]


def as_pyhst(scan: Path) -> list[str]:
    folder = Path(as_images(scan, "edf", write_edf)[0])
    views, rows, columns = mapped(scan, "data").shape
    (folder / "scan.par").write_text(
        f"FILE_PREFIX = scan_\nFILE_POSTFIX = .edf\nLENGTH_OF_NUMERICAL_PART = 4\n"
        f"NUM_FIRST_IMAGE = 1\nNUM_LAST_IMAGE = {views}\n"
        f"ANGLE_BETWEEN_PROJECTIONS = {180 / views}\n"
        f"NUM_IMAGE_1 = {columns}\nNUM_IMAGE_2 = {rows}\n"
        f"CORRECT_FLATFIELD = YES\nFLATFIELD_FILE = flat_0001.edf\n"
        f"SUBTRACT_BACKGROUND = YES\nBACKGROUND_FILE = dark_0001.edf\n"
    )
    return [str(folder / "scan.par")]


def as_nikon(scan: Path) -> list[str]:
    """Of a full turn in a cone beam."""
    folder = Path(as_images(scan, "tif", tifffile.imwrite)[0])
    views, rows, columns = mapped(scan, "data").shape
    with h5py.File(scan) as file:
        cone = {name: value[()] for name, value in file["process/raysum/geometry"].items()}
    (folder / "scan.xtekct").write_text(
        f"[XTekCT]\nName=scan\nProjections={views}\nInitialAngle=0\nAngularStep={360 / views}\n"
        f"SrcToObject={cone['source_axis']}\nSrcToDetector={cone['source_detector']}\n"
        f"DetectorPixelsX={columns}\nDetectorPixelsY={rows}\n"
        f"DetectorPixelSizeX={cone['detector_pixel']}\n"
        f"WhiteLevel={mapped(scan, 'data_white').mean()}\n"
    )
    return [str(folder / "scan.xtekct")]


def shuffled_lz4(frame: Frame) -> bytes:
    return lz4_filter(frame.view("u1").reshape(-1, frame.itemsize).T.tobytes(), frame.nbytes)


def as_chunks(
    scan: Path, compress: Callable[[Frame], bytes] | None, **storage: object
) -> list[str]:
    """A chunk a frame, which h5py encodes if there is no function for it."""
    packed, frames = scan.with_name("packed.h5"), mapped(scan, "data")
    with h5py.File(scan) as source, h5py.File(packed, "w") as file, ThreadPoolExecutor() as cores:
        for name in ("theta", "data_white", "data_dark"):
            source.copy(f"exchange/{name}", file.require_group("exchange"))
        storage |= {"chunks": (1, *frames.shape[1:]), "allow_unknown_filter": True}
        data = file.create_dataset("exchange/data", frames.shape, frames.dtype, **storage)
        if compress:
            distinct = list(cores.map(compress, frames[:DISTINCT_CHUNKS]))
        else:
            data[:DISTINCT_CHUNKS] = frames[:DISTINCT_CHUNKS]
            distinct = [data.id.read_direct_chunk((i, 0, 0))[1] for i in range(DISTINCT_CHUNKS)]
        for view in range(len(frames)):
            data.id.write_direct_chunk((view, 0, 0), distinct[view % len(distinct)])
    return [str(packed)]


FORMS: dict[str, Callable[[Path], list[str]]] = {
    "hdf5": lambda scan: [str(scan)],
    "nxtomo": as_nxtomo,
    "tiff": lambda scan: as_images(scan, "tif", tifffile.imwrite),
    "tiff-deflate": lambda scan: as_images(
        scan, "tif", partial(tifffile.imwrite, compression="zlib")
    ),
    "tiff-pages": as_pages,
    "tiff-sinograms": lambda scan: as_pages(scan, "--sinograms"),
    "edf": lambda scan: as_images(scan, "edf", write_edf),
    "pyhst": as_pyhst,
    "nikon": as_nikon,
    "gzip": lambda scan: as_chunks(
        scan, lambda frame: zlib.compress(frame.data, 4), compression="gzip"
    ),
    "zstd": lambda scan: as_chunks(scan, lambda frame: zstd(frame.tobytes()), compression=ZSTD),
    "lz4": lambda scan: as_chunks(scan, shuffled_lz4, compression=LZ4, shuffle=True),
    "bitshuffle": lambda scan: as_chunks(
        scan,
        lambda frame: bitshuffle(frame.tobytes(), BITSHUFFLE_BLOCK * frame.itemsize, lz4),
        compression=BITSHUFFLE,
        compression_opts=(0, 4, 2, BITSHUFFLE_BLOCK, 2),
    ),
    "blosc": lambda scan: as_chunks(scan, lambda frame: blosc(frame.tobytes()), compression=BLOSC),
    "lzf": lambda scan: as_chunks(scan, None, compression="lzf", shuffle=True),
    "checksums": lambda scan: as_chunks(scan, None, fletcher32=True),
}
