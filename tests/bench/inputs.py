"""The inputs, generated once and kept by name."""

import gzip
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import generators as gen

CHUNK_ROWS = 500_000


@dataclass(frozen=True)
class Input:
    """A file, or a directory of `files` files that share the rows."""

    name: str
    generator: gen.Generator
    rows: int
    header: tuple[str, ...] = ()
    files: int = 0

    def ensure(self, data: Path, scale: float) -> None:
        """Generates the input under `data`, whole or not at all, unless it is there."""
        if (data / self.name).exists():
            return
        partial = data / f".partial-{self.name}"
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        if self.files:
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            rows = self.rows // self.files
            for index in range(max(2, round(self.files * scale))):
                self._write(partial / f"{index:05}.txt", rng, rows)
        else:
            self._write(partial, rng, max(round(self.rows * scale), min(self.rows, 100)))
        partial.rename(data / self.name)

    def paths(self, data: Path) -> list[Path]:
        return sorted((data / self.name).iterdir()) if self.files else [data / self.name]

    def size_bytes(self, data: Path) -> int:
        return sum(path.stat().st_size for path in self.paths(data))

    def _write(self, path: Path, rng: np.random.Generator, rows: int) -> None:
        compressed = self.name.endswith(".gz")
        with gzip.GzipFile(path, "wb", 6, mtime=0) if compressed else path.open("wb") as file:
            if self.header:
                file.write(",".join(self.header).encode() + b"\n")
            for start in range(0, rows, CHUNK_ROWS):
                chunk = gen.Chunk(rng, start, min(CHUNK_ROWS, rows - start), rows)
                file.write(self.generator(chunk))


INTEGERS = Input("integers.txt", gen.integers, 81_400_000)
WEATHER = Input("weather.csv", gen.weather, 12_000_000, gen.WEATHER_COLUMNS)
WORDS = Input("words.txt", gen.words, 71_500_000)
SCORES = Input("scores.tsv", gen.scores, 31_500_000)
LINES = Input("lines.txt", gen.random_lines, 5_000_000)

LARGE_SCORES = Input("scores-large.tsv", gen.scores, 10 * SCORES.rows)
LARGE_LINES = Input("lines-large.txt", gen.random_lines, 10 * LINES.rows)

ELEVEN_INTEGERS = Input("integers-eleven.txt", gen.integers, 11)
SMALL_INTEGERS = Input("integers-small.txt", gen.integers, 20_000_000)
SMALL_WORDS = Input("words-small.txt", gen.words, 15_000_000)
SMALL_WEATHER = Input("weather-small.csv", gen.weather, 4_000_000, gen.WEATHER_COLUMNS)
MEASUREMENTS = Input("measurements.txt", gen.measurements, 100_000_000)
REPEATED_LINES = Input("addresses.txt", gen.repeated_lines, 5_000_000)
CUSTOMERS = Input("customers.csv", gen.customers, 1_000_000, ("id", "name", "city"))
ORDERS = Input("orders.csv", gen.orders, 4 * CUSTOMERS.rows, ("serial", "id", "amount"))
ACCESS_LOG = Input("access.log", gen.access_log, 1_500_000)
RANKED_SCORES = Input("scores-ranked.tsv", gen.ranked_scores, 10_000_000)
WORDS_AND_NUMBERS = Input("words-and-numbers.txt", gen.words_and_numbers, 12_000_000)
BOOKS = Input("books", gen.words, 15_000_000, files=100)
NOTES = Input("notes", gen.words, 15_000_000, files=10_000)
CHINESE = Input("chinese.txt", gen.chinese, 1_650_000)
LONG_CHINESE = Input("chinese-long.txt", gen.chinese, 20_000_000)
GZIP_WEATHER = Input("weather.csv.gz", gen.weather, 4_000_000, gen.WEATHER_COLUMNS)
GBK_SALES = Input("sales-gbk.csv", gen.gbk_sales, 8_000_000, ("city", "item", "amount"))
QUOTED_WEATHER = Input("weather-quoted.csv", gen.quoted_weather, 3_000_000, gen.WEATHER_COLUMNS)

DECIMALS = Input("decimals.txt", gen.decimals, 17_000_000)
LONG_KEY_SCORES = Input("scores-long-keys.tsv", gen.long_key_scores, 2_000_000)
NON_ASCII_WORDS = Input("words-non-ascii.txt", gen.non_ascii_words, 10_000_000)
DISTINCT_SCORES = Input("scores-distinct.tsv", gen.distinct_scores, 6_500_000)
HOT_KEY_SCORES = Input("scores-hot-key.tsv", gen.hot_key_scores, 10_000_000)
SORTED_LINES = Input("lines-sorted.txt", gen.sorted_lines, 1_500_000)
CRLF_SCORES = Input("scores-crlf.tsv", gen.crlf_scores, 10_000_000)
WIDE_WEATHER = Input("weather-wide.csv", gen.wide_weather, 700_000, gen.WIDE_COLUMNS)
