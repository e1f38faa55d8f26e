"""The time to merely read an input, which no contestant that reads it can beat."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.engines import CORES

BLOCK_BYTES = 256 * 1024
RANGE_BYTES = 32 * BLOCK_BYTES


def _read(ranges: Sequence[tuple[Path, int]]) -> None:
    buffer = bytearray(BLOCK_BYTES)
    for path, start in ranges:
        descriptor = os.open(path, os.O_RDONLY)
        for offset in range(start, start + RANGE_BYTES, BLOCK_BYTES):
            if os.preadv(descriptor, [buffer], offset) < BLOCK_BYTES:
                break
        os.close(descriptor)


def seconds_to_read(paths: Sequence[Path]) -> float:
    """Copies the files from the page cache into a small buffer on each core."""
    ranges = [(path, at) for path in paths for at in range(0, path.stat().st_size, RANGE_BYTES)]
    with ThreadPoolExecutor(CORES) as pool:
        start = time.perf_counter()
        list(pool.map(_read, [ranges[core::CORES] for core in range(CORES)]))
        return time.perf_counter() - start
