"""Encodes chunks of 16-bit samples as HDF5's filters do, for benchmarks and tests. A function
raises ImportError if its library is missing."""

import ctypes
import struct
from collections.abc import Callable, Iterable
from ctypes import c_size_t as size_t

import numpy as np

BLOSC, LZ4, BITSHUFFLE, ZSTD = 32001, 32004, 32008, 32015  # the filters' numbers
SAMPLE_BYTES = 2


def compress(
    library: str, function: str, data: bytes, arguments: Callable[[object, int], Iterable[object]]
) -> bytes:
    """Calls a C compressor, whose `arguments` are made from its output and the room in that."""
    try:
        call = getattr(ctypes.CDLL(f"lib{library}.so.1"), function)
    except OSError as error:
        raise ImportError(error) from error
    packed = ctypes.create_string_buffer(2 * len(data) + 64)
    count = call(*arguments(packed, len(packed)))
    assert count > 0
    return packed.raw[:count]


def lz4(data: bytes) -> bytes:
    return compress(
        "lz4", "LZ4_compress_default", data, lambda to, room: (data, to, len(data), room)
    )


def zstd(data: bytes) -> bytes:
    size = size_t(len(data))
    return compress(
        "zstd", "ZSTD_compress", data, lambda to, room: (to, size_t(room), data, size, 3)
    )


def blosc(data: bytes) -> bytes:
    """Shuffled, with LZ4, on one thread."""
    sizes = size_t(SAMPLE_BYTES), size_t(len(data))
    return compress(
        "blosc",
        "blosc_compress_ctx",
        data,
        lambda to, room: (5, 1, *sizes, data, to, size_t(room), b"lz4", size_t(0), 1),
    )


def pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def framed(total: int, block_bytes: int, blocks: Iterable[bytes]) -> bytes:
    sized = (struct.pack(">I", len(block)) + block for block in blocks)
    return struct.pack(">QI", total, block_bytes) + b"".join(sized)


def lz4_filter(data: bytes, block_bytes: int) -> bytes:
    """A block that would grow is stored as it is."""
    blocks = [min(block, lz4(block), key=len) for block in pieces(data, block_bytes)]
    return framed(len(data), block_bytes, blocks)


def shuffle_bits(block: bytes) -> bytes:
    bits = np.unpackbits(np.frombuffer(block, "u1"), bitorder="little")
    return np.packbits(bits.reshape(-1, 8 * SAMPLE_BYTES).T.ravel(), bitorder="little").tobytes()


def bitshuffle(data: bytes, block_bytes: int, inner: Callable[[bytes], bytes] | None) -> bytes:
    """The samples past the last group of 8 are stored as they are."""
    grouped = len(data) - len(data) % (8 * SAMPLE_BYTES)
    blocks = [shuffle_bits(block) for block in pieces(data[:grouped], block_bytes)]
    packed = framed(len(data), block_bytes, map(inner, blocks)) if inner else b"".join(blocks)
    return packed + data[grouped:]
