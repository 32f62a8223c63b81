"""Compressed HDF5 needs no plugin. The chunks here are framed as each filter's own notes say."""

import ctypes
import os
import struct

import numpy as np
import pytest
from scan_files import COLUMNS, COUNTS, ROWS, VIEWS, assert_refused, assert_volume, data_exchange

pytest_plugins = ["scan_files"]
NO_PLUGINS = os.environ | {"HDF5_PLUGIN_PRELOAD": "::"}
CHUNK = (3, 3, 15)  # not a whole number of bitshuffle's groups of 8
ROOM = 4096
size_t = ctypes.c_size_t


def compress(library, function, arguments):
    packed = ctypes.create_string_buffer(ROOM)
    count = getattr(ctypes.CDLL(f"lib{library}.so.1"), function)(*arguments(packed))
    assert count > 0
    return packed.raw[:count]


def lz4(data):
    return compress("lz4", "LZ4_compress_default", lambda to: (data, to, len(data), ROOM))


def zstd(data):
    return compress(
        "zstd", "ZSTD_compress", lambda to: (to, size_t(ROOM), data, size_t(len(data)), 3)
    )


def blosc(data):
    sizes = (size_t(2), size_t(len(data)))
    return compress(
        "blosc",
        "blosc_compress_ctx",
        lambda to: (5, 1, *sizes, data, to, size_t(ROOM), b"lz4", size_t(0), 1),
    )


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def framed(total, block_bytes, blocks):
    sized = (struct.pack(">I", len(block)) + block for block in blocks)
    return struct.pack(">QI", total, block_bytes) + b"".join(sized)


def lz4_filter(data):
    blocks = [min(block, lz4(block), key=len) for block in pieces(data, 100)]
    return framed(len(data), 100, blocks)


def shuffle_bits(block):
    bits = np.unpackbits(np.frombuffer(block, "u1"), bitorder="little")
    return np.packbits(bits.reshape(-1, 16).T.ravel(), bitorder="little").tobytes()


def bitshuffle(inner):
    def pack(data):
        grouped = len(data) // 16 * 16
        blocks = [shuffle_bits(block) for block in pieces(data[:grouped], 96)]
        packed = framed(len(data), 96, map(inner, blocks)) if inner else b"".join(blocks)
        return packed + data[grouped:]

    return pack


FILTERS = {
    "lz4": (32004, (100,), lz4_filter),
    "blosc": (32001, (2, 2, 2, 270, 5, 1, 1), blosc),
    "zstd": (32015, (3,), zstd),
    "bitshuffle": (32008, (0, 4, 2, 48, 0), bitshuffle(None)),
    "bitshuffle-lz4": (32008, (0, 4, 2, 48, 2), bitshuffle(lz4)),
    "bitshuffle-zstd": (32008, (0, 4, 2, 48, 3), bitshuffle(zstd)),
}


def write_chunks(scan, name, kind="u2", last_chunk=np.s_[:]):
    number, values, pack = FILTERS[name]
    padded = np.pad(COUNTS, ((0, 0), (0, 2), (0, 10))).astype(kind)
    with data_exchange(scan, data=None) as file:
        data = file.create_dataset(
            "exchange/data",
            (VIEWS, ROWS, COLUMNS),
            kind,
            chunks=CHUNK,
            compression=number,
            compression_opts=values,
            allow_unknown_filter=True,
        )
        for box in data.iter_chunks():
            corner = [axis.start for axis in box]
            view, row, column = corner
            chunk = pack(padded[view : view + 3, row : row + 3, column : column + 15].tobytes())
            data.id.write_direct_chunk(corner, chunk[last_chunk] if view == VIEWS - 3 else chunk)


@pytest.mark.parametrize("name", FILTERS)
def test_whole_and_cut_chunks(scan, plain, name):
    write_chunks(scan, name)
    assert_volume(scan, plain, env=NO_PLUGINS)
    write_chunks(scan, name, last_chunk=np.s_[:-1])
    # Of the last chunk's three frames, this is read first, for a look at the detector's edges.
    assert_refused(scan, ["frame 22", "damaged"], env=NO_PLUGINS)


@pytest.mark.parametrize("name", ["lz4", "blosc", "zstd", "bitshuffle-lz4"])
def test_half_floats_go_through_hdf5(scan, plain, name):
    write_chunks(scan, name, "f2")
    assert_volume(scan, plain, env=NO_PLUGINS)


@pytest.mark.parametrize("checksum", [False, True])
def test_lzf(scan, plain, checksum):
    with data_exchange(scan, data=None) as file:
        data = file.create_dataset(
            "exchange/data", data=COUNTS, compression="lzf", shuffle=True, fletcher32=checksum
        )
        assert data.id.get_storage_size() < COUNTS.nbytes
    assert_volume(scan, plain, env=NO_PLUGINS, ranks=2)
