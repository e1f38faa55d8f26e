"""A median for each key. It has no combiner, since a median of medians would be wrong."""

from collections.abc import Iterator
from decimal import Decimal
from statistics import median
from typing import Any

from mrhost import Csv, Job, Param


class Median(Job[str, Decimal]):
    """The median of a CSV column, for each value of another."""

    key = Param.text("The column to group by")
    value = Param.text("The column of numbers")
    stateless = True

    def __init__(self) -> None:
        if self.key == self.value:
            raise ValueError("key and value must be two columns")
        self.input = Csv({self.key: str, self.value: Decimal})
        self.columns = (self.key, "median")

    def map(self, row: dict[str, Any]) -> Iterator[tuple[str, Decimal]]:
        if row[self.value] is None:
            self.count("no value")
        else:
            yield row[self.key], row[self.value]

    def reduce(self, key: str, values: Iterator[Decimal]) -> Iterator[tuple[str, Decimal]]:
        # This holds one key's values, which must fit in --guest-memory.
        yield key, median(values)
