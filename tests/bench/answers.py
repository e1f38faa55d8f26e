"""Comparing answers through a digest, which is small enough to keep between runs."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bench.contestants import RunError

# Peers add doubles in any order, where mrhost is exact.
TOLERANCE = 1e-10


@dataclass(frozen=True)
class Answer:
    """A hash of what must be the same bytes, and the numbers that need only be close."""

    digest: str
    numbers: NDArray[np.float64]

    def difference(self, expected: "Answer") -> str | None:
        if self.numbers.shape != expected.numbers.shape:
            return f"rows and numbers are {self.numbers.shape}, not {expected.numbers.shape}"
        if self.digest != expected.digest:
            return "the text differs"
        if np.array_equal(self.numbers, expected.numbers):
            return None
        wrong = np.argwhere(~np.isclose(self.numbers, expected.numbers, TOLERANCE, TOLERANCE))
        if len(wrong) == 0:
            return None
        row, column = wrong[0]
        return f"row {row + 1} has {self.numbers[row, column]}, not {expected.numbers[row, column]}"


@dataclass(frozen=True)
class Form:
    """Rows of `keys` text fields and then `floats` numbers. With no floats, any bytes."""

    keys: int = 0
    floats: int = 0

    def read(self, path: Path) -> Answer:
        try:
            if path.stat().st_size == 0:
                raise RunError("the answer is empty")
            return self._read_rows(path) if self.floats else self._read_bytes(path)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise RunError(f"cannot read the answer: {error}") from error

    @staticmethod
    def _read_bytes(path: Path) -> Answer:
        with path.open("rb") as file:
            return Answer(hashlib.file_digest(file, "sha256").hexdigest(), np.empty(0))

    def _read_rows(self, path: Path) -> Answer:
        keys = [f"key{i}" for i in range(self.keys)]
        floats = [f"float{i}" for i in range(self.floats)]
        schema = dict.fromkeys(keys, pl.String()) | dict.fromkeys(floats, pl.Float64())
        rows = (
            pl.scan_csv(path, separator="\t", has_header=False, quote_char=None, schema=schema)
            .with_columns(pl.col(keys).hash())
            .collect(engine="streaming")
        )
        digest = hashlib.sha256()
        for key in keys:
            digest.update(rows[key].to_numpy().data)
        return Answer(digest.hexdigest(), rows.select(floats).to_numpy())


BYTES = Form()
ONE_FLOAT = Form(floats=1)
KEY_AND_FLOAT = Form(keys=1, floats=1)
