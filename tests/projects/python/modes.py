"""The same jobs as in ../js/modes.js."""

import json
import random
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

import snowballstemmer

from mrhost import Csv, Job, Param

STEMMER = snowballstemmer.stemmer("porter")


class Stems(Job[str, int]):
    stopwords = Param.file("Words to leave out")
    shortest = Param.integer("The fewest letters", 1)
    upper = Param.flag("Capitals")
    fold = "sum"

    def map(self, line: str) -> Iterator[tuple[str, int]]:
        print("mapping", line)
        for word in line.split():
            if len(word) < self.shortest or word in self.stopwords.split():
                self.count("left out")
            else:
                stem = STEMMER.stemWord(word)
                yield (stem.upper() if self.upper else stem), 1


class Sales(Job[str, Decimal | None]):
    input = Csv({"region": str, "price": Decimal})
    fold = ("count", "min", "max", "sum", "mean", "stddev")

    def map(self, row: dict[str, Any]) -> Iterator[tuple[str, Decimal | None]]:
        yield row["region"], row["price"]


class Totals(Job[str, tuple[int, int]]):
    stateless = True

    def map(self, line: str) -> Iterator[tuple[str, tuple[int, int]]]:
        name, number = line.split()
        yield name, (int(number), 1)

    def combine(self, name: str, values: Iterator[tuple[int, int]]) -> tuple[int, int]:
        totals, counts = zip(*values, strict=True)
        return sum(totals), sum(counts)

    def reduce(self, name: str, values: Iterator[tuple[int, int]]) -> Iterator[object]:
        yield name, self.combine(name, values)


class Longest(Job[None, str]):
    def map(self, line: str) -> Iterator[tuple[None, str]]:
        for word in line.split():
            yield None, word

    def combine(self, key: None, words: Iterator[str]) -> str:
        return max(words, key=lambda word: (len(word), word))


Value = tuple[float, Decimal | None, str | None, bytes]


class Echo(Job[tuple[str, int], Value]):
    descending = (1,)
    group_by = 1

    def map(self, line: str) -> Iterator[tuple[tuple[str, int], Value]]:
        name, rank, real, exact, text = json.loads(line)
        yield (name, rank), (real, exact and Decimal(exact), text, name.encode())

    def partition(self, key: tuple[str, int], parts: int) -> int:
        return 0 if key[0] == "z" else 1

    def reduce(self, key: tuple[str, int], values: Iterator[Value]) -> Iterator[object]:
        for real, exact, text, data in values:
            yield key, real, None if exact is None else f"{exact.normalize():f}", text, data

    def finish_part(self) -> Iterator[object]:
        yield "end", 2**70


class Places(Job[tuple[str, int], tuple[float | None, str]]):
    input = Csv({"price": float}, others=True)
    map_only = True

    def map(self, row: dict[str, Any]) -> Iterator[Any]:
        yield (self.file.name, self.offset), (row["price"], row["region"])


def explode() -> None:
    raise RuntimeError("it went wrong")


class Failing(Job[str, int]):
    def map(self, line: str) -> Iterator[Any]:
        yield line, 1
        if line == "bad":
            json.loads(line)
        elif line == "throw":
            explode()
        elif line == "type":
            yield line, "many"
        elif line == "random":
            yield str(random.random()), 1
        elif line == "import":
            __import__("tomllib")
        elif line == "date":
            yield "year", datetime.strptime("May 2015", "%b %Y").year

    def reduce(self, key: str, values: Iterator[int]) -> Iterator[object]:
        if key == "late":
            explode()
        yield key, next(values)


ALL: dict[str, type[Job[Any, Any]]] = {
    job.__name__.lower(): job for job in (Stems, Sales, Totals, Longest, Echo, Places, Failing)
}
