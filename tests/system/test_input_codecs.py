"""Compressed HDF5 needs no plugin. The chunks here are framed as each filter's own notes say."""

import os

import numpy as np
import pytest
from chunk_codecs import BITSHUFFLE, BLOSC, LZ4, ZSTD, bitshuffle, blosc, lz4, lz4_filter, zstd
from scan_files import COLUMNS, COUNTS, ROWS, VIEWS, assert_refused, assert_volume, data_exchange

pytest_plugins = ["scan_files"]
NO_PLUGINS = os.environ | {"HDF5_PLUGIN_PRELOAD": "::"}
CHUNK = (3, 3, 15)  # not a whole number of bitshuffle's groups of 8
FILTERS = {
    "lz4": (LZ4, (100,), lambda data: lz4_filter(data, 100)),
    "blosc": (BLOSC, (2, 2, 2, 270, 5, 1, 1), blosc),
    "zstd": (ZSTD, (3,), zstd),
    "bitshuffle": (BITSHUFFLE, (0, 4, 2, 48, 0), lambda data: bitshuffle(data, 96, None)),
    "bitshuffle-lz4": (BITSHUFFLE, (0, 4, 2, 48, 2), lambda data: bitshuffle(data, 96, lz4)),
    "bitshuffle-zstd": (BITSHUFFLE, (0, 4, 2, 48, 3), lambda data: bitshuffle(data, 96, zstd)),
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
    assert_refused(scan, ["frame 2", "damaged"], env=NO_PLUGINS)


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
