"""Seeded generators. Each gives the bytes of one range of rows."""

import functools
import importlib.util
import io
import string
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

ALPHANUMERIC = string.digits + string.ascii_uppercase + string.ascii_lowercase
CYRILLIC = "".join(map(chr, range(0x430, 0x450)))
HANZI = "".join(map(chr, range(0x4E00, 0x9FA6)))
WEATHER_COLUMNS = ("STATION", "DATE", "HOUR", "WIND", "TMP", "HUM", "PRES", "SKY", "RAIN")
WIDE_COLUMNS = (*(f"A{i}" for i in range(25)), *WEATHER_COLUMNS, *(f"B{i}" for i in range(26)))


@dataclass(frozen=True)
class Chunk:
    """Rows `start` to `start + rows` of an input of `total` rows."""

    rng: np.random.Generator
    start: int
    rows: int
    total: int

    def between(self, low: int, high: int) -> NDArray[np.int64]:
        """A uniform integer in `low..high` for each row, `high` excluded."""
        return self.rng.integers(low, max(high, low + 1), self.rows)

    def positions(self) -> NDArray[np.int64]:
        return np.arange(self.start, self.start + self.rows)

    def chance(self, probability: float) -> pl.Series:
        return pl.Series(self.rng.random(self.rows) < probability)

    def pick(self, values: pl.Series) -> pl.Series:
        return values.gather(self.between(0, len(values)))

    def zipf(self, values: pl.Series) -> pl.Series:
        """The value of rank r comes with a probability close to proportional to 1 / r."""
        ranks = np.exp(self.rng.random(self.rows) * np.log(len(values) + 1)).astype(np.int64)
        return values.gather(ranks - 1)


Generator = Callable[[Chunk], bytes]
Column = pl.Series | NDArray[np.int64] | NDArray[np.float64]


def _delimited(*columns: Column, separator: str = "\t", end: str = "\n") -> bytes:
    frame = pl.DataFrame({str(i): column for i, column in enumerate(columns)})
    out = io.BytesIO()
    frame.write_csv(
        out, include_header=False, separator=separator, line_terminator=end, quote_style="never"
    )
    return out.getvalue()


def _format(template: str, *columns: Column) -> pl.Series:
    return pl.select(pl.format(template, *(pl.lit(pl.Series(c)) for c in columns))).to_series()


def _either(condition: pl.Series, then: str, otherwise: pl.Series | str) -> pl.Series:
    return pl.select(pl.when(condition).then(pl.lit(then)).otherwise(pl.lit(otherwise))).to_series()


def _padded(numbers: NDArray[np.int64], width: int) -> pl.Series:
    return pl.Series(numbers).cast(pl.String).str.zfill(width)


def _keys(numbers: NDArray[np.int64]) -> pl.Series:
    """Eleven-byte keys in no order, one to one with the numbers below 10**10."""
    return _format("k{}", _padded((numbers * 6_180_339_887 + 12_345) % 10**10, 10))


@functools.cache
def _vocabulary(alphabet: str, size: int, shortest: int = 2) -> pl.Series:
    """Random words, of which the earlier, and so the more frequent, are the shorter."""
    rng = np.random.default_rng(size)
    ranks = np.arange(1, size + 1)
    lengths = shortest + np.log10(ranks).astype(np.int64) + rng.integers(0, 4, size)
    width = int(lengths.max())
    letters = rng.choice(np.array([ord(c) for c in alphabet], np.uint32), (size, width))
    letters[np.arange(width) >= lengths[:, None]] = 0
    return pl.Series(letters.view(f"U{width}").ravel())


def _prose(chunk: Chunk, tokens: pl.Series) -> bytes:
    """Lines of twelve tokens on average."""
    ends = chunk.chance(1 / 12).scatter(chunk.rows - 1, True)
    return _delimited(tokens + _either(ends, "\n", " "), end="")


def integers(chunk: Chunk) -> bytes:
    """Signed integers of 1 to 9 digits."""
    magnitudes = chunk.between(0, 10**9) // 10 ** chunk.between(0, 9)
    return _delimited(np.where(chunk.between(0, 4) == 0, -magnitudes, magnitudes))


def decimals(chunk: Chunk) -> bytes:
    return _delimited(chunk.between(-100_000, 10_000_000) / 100)


def words(chunk: Chunk) -> bytes:
    return _prose(chunk, chunk.zipf(_vocabulary(string.ascii_lowercase, 1_000_000)))


def non_ascii_words(chunk: Chunk) -> bytes:
    cyrillic = chunk.zipf(_vocabulary(CYRILLIC, 500_000))
    chinese = chunk.zipf(_vocabulary(HANZI, 100_000, shortest=1))
    return _prose(chunk, cyrillic.zip_with(chunk.chance(0.7), chinese))


def words_and_numbers(chunk: Chunk) -> bytes:
    numbers = pl.Series(chunk.between(-(10**6), 10**9)).cast(pl.String)
    text = chunk.zipf(_vocabulary(string.ascii_lowercase, 1_000_000))
    return _prose(chunk, numbers.zip_with(chunk.chance(0.5), text))


def scores(chunk: Chunk) -> bytes:
    """A key and a number, with four rows to a key."""
    return _delimited(_keys(chunk.between(0, chunk.total * 8 // 31)), chunk.between(0, 1000))


def ranked_scores(chunk: Chunk) -> bytes:
    return _delimited(_keys(chunk.positions()), chunk.between(0, 1_000_000))


def distinct_scores(chunk: Chunk) -> bytes:
    return _delimited(_keys(chunk.positions()), chunk.between(0, 1000))


def hot_key_scores(chunk: Chunk) -> bytes:
    keys = _either(chunk.chance(0.9), "k0000000000", _keys(chunk.between(0, 100_000)))
    return _delimited(keys, chunk.between(0, 1000))


def long_key_scores(chunk: Chunk) -> bytes:
    template = "https://www.example.com/catalogue/products/by-identifier/{}"
    keys = _format(template, _keys(chunk.between(0, chunk.total // 4)))
    return _delimited(keys, chunk.between(0, 1000))


def crlf_scores(chunk: Chunk) -> bytes:
    return _delimited(_keys(chunk.between(0, 10_000)), chunk.between(0, 1000), end="\r\n")


def _random_lines(chunk: Chunk) -> NDArray[np.uint8]:
    alphabet = np.frombuffer(ALPHANUMERIC.encode(), np.uint8)
    lines: NDArray[np.uint8] = alphabet[
        chunk.rng.integers(0, len(alphabet), (chunk.rows, 100), np.uint8)
    ]
    lines[:, -1] = ord("\n")
    return lines


def random_lines(chunk: Chunk) -> bytes:
    """Lines of 100 bytes."""
    return _random_lines(chunk).tobytes()


def sorted_lines(chunk: Chunk) -> bytes:
    lines = _random_lines(chunk)
    lines[:, :10] = chunk.positions()[:, None] // 10 ** np.arange(9, -1, -1) % 10 + ord("0")
    return lines.tobytes()


def repeated_lines(chunk: Chunk) -> bytes:
    """Addresses that each come about four times."""
    numbers = chunk.between(0, chunk.total // 4)
    names = _vocabulary(string.ascii_lowercase, 100_000).gather(numbers % 100_000)
    return _delimited(_format("{}.{}@example.com", names, numbers))


def _weather(chunk: Chunk) -> dict[str, Column]:
    days = pl.date_range(date(1990, 1, 1), date(2017, 5, 18), eager=True)
    temperatures = pl.Series(chunk.between(-200, 400) / 10).cast(pl.String)
    return {
        "STATION": chunk.between(10_000, 99_999),
        "DATE": chunk.pick(days.dt.strftime("%Y%m%d")),
        "HOUR": chunk.between(0, 24),
        "WIND": chunk.between(0, 120) / 10,
        "TMP": _either(chunk.chance(0.005), "N/A", temperatures),
        "HUM": chunk.between(10, 100),
        "PRES": chunk.between(950, 1050),
        "SKY": chunk.pick(pl.Series(["clear", "cloudy", "rain", "snow", "fog"])),
        "RAIN": chunk.between(0, 10),
    }


def weather(chunk: Chunk) -> bytes:
    """Nine columns over 10,000 days, with 0.5% of the temperatures missing."""
    return _delimited(*_weather(chunk).values(), separator=",")


def quoted_weather(chunk: Chunk) -> bytes:
    """Quoted fields before the date, some with commas, quotes and line breaks."""
    names = pl.Series(['"Oslo"', '"Portland, OR"', '"Portland, ME"', '"The ""Old"" Mill"'])
    columns = _weather(chunk)
    columns["STATION"] = _either(chunk.chance(0.001), '"Pier 4\nNorth"', chunk.pick(names))
    columns["SKY"] = _format('"{}"', columns["SKY"])
    return _delimited(*columns.values(), separator=",")


def wide_weather(chunk: Chunk) -> bytes:
    known = _weather(chunk)
    columns = (known[name] if name in known else chunk.between(0, 10_000) for name in WIDE_COLUMNS)
    return _delimited(*columns, separator=",")


def measurements(chunk: Chunk) -> bytes:
    """The One Billion Row Challenge's shape: 413 stations, a semicolon, and one decimal."""
    stations = _vocabulary(string.ascii_lowercase * 3 + "éü", 413, shortest=5).str.to_titlecase()
    tenths = np.clip(chunk.rng.normal(180, 120, chunk.rows), -999, 999).astype(np.int64)
    return _delimited(chunk.pick(stations), tenths / 10, separator=";")


def gbk_sales(chunk: Chunk) -> bytes:
    names, _ = _chinese_dictionary()
    cities, goods = chunk.pick(names.head(2000)), chunk.pick(names.head(20_000))
    rows = _delimited(cities, goods, chunk.between(0, 100_000), separator=",")
    return rows.decode().encode("gbk")


def customers(chunk: Chunk) -> bytes:
    names = _vocabulary(string.ascii_lowercase, 100_000)
    cities = chunk.pick(names.head(1000))
    return _delimited(_keys(chunk.positions()), chunk.pick(names), cities, separator=",")


def orders(chunk: Chunk) -> bytes:
    """Numbered in input order. A tenth name no customer, given a quarter as many customers."""
    ids = _keys(chunk.between(0, chunk.total * 10 // 36))
    return _delimited(chunk.positions(), ids, chunk.between(1, 100_000), separator=",")


def access_log(chunk: Chunk) -> bytes:
    """Thirty days in the combined format, with five requests to a client."""
    clients = chunk.between(0, chunk.total // 5) * 2_654_435_761 % 2**24
    address = _format("10.{}.{}.{}", clients >> 16, clients >> 8 & 255, clients & 255)
    milliseconds = 1_431_820_800_000 + chunk.positions() * 30 * 86_400_000 // chunk.total
    time = pl.Series(milliseconds).cast(pl.Datetime("ms")).dt.strftime("%d/%b/%Y:%H:%M:%S")
    page = chunk.zipf(_vocabulary(string.ascii_lowercase, 100_000))
    agents = pl.Series(["Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/38.0", "curl/7.4"])
    template = '{} - - [{} +0000] "GET /pages/{}.html HTTP/1.1" 200 {} "-" "{}"'
    sizes = chunk.between(100, 100_000)
    return _delimited(_format(template, address, time, page, sizes, chunk.pick(agents)))


@functools.cache
def _chinese_dictionary() -> tuple[pl.Series, NDArray[np.float64]]:
    """Jieba's words, most frequent first, and their probabilities."""
    spec = importlib.util.find_spec("jieba")
    assert spec and spec.origin, "jieba is in requirements.txt"
    path = Path(spec.origin).with_name("dict.txt")
    entries = (
        pl.read_csv(path, separator=" ", has_header=False, new_columns=["word", "count", "tag"])
        .filter(pl.col("word").str.contains("^[\u4e00-\u9fa5]+$"))
        .sort("count", "word", descending=True)
    )
    return entries["word"], (entries["count"] / entries["count"].sum()).to_numpy()


def chinese(chunk: Chunk) -> bytes:
    """Dictionary words at their natural frequencies, in indented, hard-wrapped paragraphs."""
    dictionary, probabilities = _chinese_dictionary()
    tokens = dictionary.gather(chunk.rng.choice(len(dictionary), chunk.rows, p=probabilities))
    marks = pl.Series(["，"] * 20 + ["。"] * 8 + ["\n"] * 10 + ["。\n\n  "] * 2 + [""] * 200)
    return _delimited(tokens + chunk.pick(marks), end="") + "完。\n".encode()
