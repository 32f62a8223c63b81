"""Stores a Data Exchange scan in other forms. Each function returns recon's arguments for it,
or raises ImportError if its encoder is missing."""

import ctypes
import struct
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_size_t as size_t
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import tifffile
from numpy.typing import NDArray

Frame = NDArray[np.uint16]

DISTINCT_CHUNKS = 64  # compressing every frame would take longer than all the runs
BLOSC, LZ4, BITSHUFFLE, ZSTD = 32001, 32004, 32008, 32015  # HDF5's filters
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


def encode(library: str, function: str, plain: bytes, order: str, *settings: object) -> bytes:
    """Calls a C compressor. `order` names its arguments; each * is the next of the settings."""
    try:
        compress = getattr(ctypes.CDLL(f"lib{library}.so.1"), function)
    except OSError as error:
        raise ImportError(error) from error
    out, rest = ctypes.create_string_buffer(2 * len(plain) + 64), iter(settings)
    named = {"in": plain, "size": size_t(len(plain)), "out": out, "room": size_t(len(out))}
    length = compress(*(next(rest) if name == "*" else named[name] for name in order.split()))
    return out.raw[:length]


def shuffled(frame: Frame) -> bytes:
    return frame.view("u1").reshape(-1, frame.itemsize).T.tobytes()


def lz4_blocks(total: int, blocks: list[bytes]) -> bytes:
    """As the LZ4 and bitshuffle filters frame them."""
    packed = (encode("lz4", "LZ4_compress_default", one, "in out size room") for one in blocks)
    sized = (struct.pack(">I", len(one)) + one for one in packed)
    return struct.pack(">QI", total, len(blocks[0])) + b"".join(sized)


def bitshuffle(frame: Frame) -> bytes:
    """The samples past the last group of 8 are stored as they are."""
    grouped, rest = np.split(frame.ravel(), [frame.size // 8 * 8])
    bits = np.unpackbits(grouped.view("u1"), bitorder="little").reshape(len(grouped), -1)
    blocks = np.split(bits, range(BITSHUFFLE_BLOCK, len(bits), BITSHUFFLE_BLOCK))
    planes = [np.packbits(block.T.ravel(), bitorder="little").tobytes() for block in blocks]
    return lz4_blocks(frame.nbytes, planes) + rest.tobytes()


def blosc(frame: Frame) -> bytes:
    settings = 5, 1, size_t(frame.itemsize), b"lz4", size_t(0), 1  # shuffled, on one thread
    order = "* * * size in out room * * *"
    return encode("blosc", "blosc_compress_ctx", frame.tobytes(), order, *settings)


def zstd(frame: Frame) -> bytes:
    return encode("zstd", "ZSTD_compress", frame.tobytes(), "out room in size *", 3)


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
    "zstd": lambda scan: as_chunks(scan, zstd, compression=ZSTD),
    "lz4": lambda scan: as_chunks(
        scan,
        lambda frame: lz4_blocks(frame.nbytes, [shuffled(frame)]),
        compression=LZ4,
        shuffle=True,
    ),
    "bitshuffle": lambda scan: as_chunks(
        scan, bitshuffle, compression=BITSHUFFLE, compression_opts=(0, 4, 2, BITSHUFFLE_BLOCK, 2)
    ),
    "blosc": lambda scan: as_chunks(scan, blosc, compression=BLOSC),
    "lzf": lambda scan: as_chunks(scan, None, compression="lzf", shuffle=True),
    "checksums": lambda scan: as_chunks(scan, None, fletcher32=True),
}
