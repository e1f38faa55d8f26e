"""The peers that are libraries. Run as a module, it times one query in a process of its own.

Libraries are imported late, so that a process holds only the one that it times.
"""

import multiprocessing
import os
import pickle
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    import polars as pl

CORES = len(os.sched_getaffinity(0))


class Query(Protocol):
    def prepare(self, out: Path) -> Callable[[], object]:
        """Starts the engine, and returns the part to time, which writes the answer to `out`."""


@dataclass(frozen=True)
class DuckDB:
    sql: str

    def prepare(self, out: Path) -> Callable[[], object]:
        import duckdb

        connection = duckdb.connect(config={"threads": CORES, "preserve_insertion_order": False})
        connection.execute(f"SET temp_directory = '{out.parent}/spill'")
        connection.execute("SET enable_progress_bar = false")
        statement = f"COPY ({self.sql}) TO '{out}' (FORMAT csv, HEADER false, DELIM '\t', QUOTE '')"
        return lambda: connection.execute(statement)


@dataclass(frozen=True)
class ClickHouse:
    sql: str

    def prepare(self, out: Path) -> Callable[[], object]:
        from chdb import session

        connection = session.Session()
        connection.query(
            f"SET max_threads = {CORES}, max_parsing_threads = {CORES},"
            " max_bytes_ratio_before_external_group_by = 0,"
            " max_bytes_ratio_before_external_sort = 0"
        )
        return lambda: connection.query(f"{self.sql} INTO OUTFILE '{out}' FORMAT TSVRaw")


@dataclass(frozen=True)
class Polars:
    plan: Callable[[], "pl.LazyFrame"]
    engine: Literal["streaming", "in-memory"]
    row_end: str = "\n"

    def prepare(self, out: Path) -> Callable[[], object]:
        import polars as pl

        pl.LazyFrame({"warm": [1]}).sum().collect(engine=self.engine)
        return lambda: self.plan().sink_csv(
            out,
            include_header=False,
            separator="\t",
            line_terminator=self.row_end,
            quote_style="never",
            engine=self.engine,
        )


@dataclass(frozen=True)
class Jieba:
    """Counts Chinese words on all cores. Loading the dictionary is not timed."""

    path: str

    def prepare(self, out: Path) -> Callable[[], object]:
        import jieba

        jieba.setLogLevel("ERROR")
        jieba.dt.tmp_dir = str(out.parent)
        jieba.initialize()
        return lambda: self._count(out)

    def _count(self, out: Path) -> None:
        lines = Path(self.path).read_text("utf-8").splitlines()
        with multiprocessing.get_context("fork").Pool(CORES) as pool:
            parts = pool.map(_search_words, [lines[core::CORES] for core in range(CORES)])
        counts = sum(parts, Counter[str]())
        rows = (
            f"{word}\t{count}\n"
            for word, count in sorted(counts.items())
            if len(word) >= 2 and all("\u4e00" <= letter <= "\u9fa5" for letter in word)
        )
        out.write_text("".join(rows), "utf-8")


def _search_words(lines: list[str]) -> Counter[str]:
    import jieba

    return Counter(jieba.cut_for_search("\n".join(lines)))


def _time_request() -> None:
    """Reads a pickled query, feed command and output path; prints the seconds that it took."""
    query, feed, out = pickle.load(sys.stdin.buffer)
    run = query.prepare(out)
    start = time.perf_counter()
    if feed:
        read_end, write_end = os.pipe()
        feeder = subprocess.Popen(feed, stdout=write_end)
        os.close(write_end)
        os.dup2(read_end, 0)
    run()
    print(time.perf_counter() - start, flush=True)
    # Tearing an engine down can take longer than its query.
    os._exit(feeder.wait() if feed else 0)


if __name__ == "__main__":
    _time_request()
