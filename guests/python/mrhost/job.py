"""The class that a job extends."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, get_args, get_origin

if TYPE_CHECKING:
    from .runner import Runner

K = TypeVar("K")
V = TypeVar("V")

Fold = Literal["count", "sum", "min", "max", "mean", "whole-mean", "stddev", "distinct"]


@dataclass(frozen=True)
class Csv:
    """CSV input. `map` gets each row as a dict of these columns.

    A column is named as in the header, or by a position such as `#1`. Its type is `str`, `Decimal`
    or `float`, and a missing number is `None`. With `others`, the remaining columns follow as text.
    """

    columns: Mapping[str, type[str] | type[Decimal] | type[float]]
    others: bool = False


@dataclass(frozen=True)
class InputFile:
    """A file of the input."""

    name: str
    argument: int
    """Which of the user's inputs it came from, counted from 0."""
    other_columns: Sequence[str] | None = None


class Job(Generic[K, V]):
    """A MapReduce job whose keys are `K` and whose values are `V`, as in `Job[str, int]`.

    Each is `str`, `int`, `float`, `Decimal` or `bytes`, one of those `| None`, a tuple of such
    fields, or `None` for no field at all. The subclass's docstring is the job's help.

    `__init__` runs once the parameters are set, and may change any of the attributes below. An
    exception there refuses the command.
    """

    key_type: Any
    value_type: Any
    input: Literal["lines", "byte-lines", "whole-file"] | Csv = "lines"
    fold: Fold | Sequence[Fold] = ()
    """What the host computes, exactly, of each field of a key's values."""
    columns: Sequence[str] = ()
    """The names of the output's columns."""
    descending: Sequence[int] = ()
    """The fields of the key, counted from 0, that sort largest first."""
    group_by: int | None = None
    """How many leading fields of the key form a group. The rest order its values."""
    hide: int = 0
    """How many leading fields of the key only serve to sort, and are left out of the output."""
    map_only: bool = False
    """Sorts and reduces nothing: each pair is a row, in input order."""
    task_per_file: bool = False
    """Makes each file one task."""
    stateless: bool = False
    """Promises that no task or group depends on the one before it, which saves time."""
    total_order: bool = False
    """Cuts the output into parts by ranges of keys, so that the parts in turn are in order."""
    verbatim: bool = False
    """Says that each row is a whole input line, whose tabs are written as they are."""
    only_lines_with: str = ""
    """Maps only the lines that hold this text. The host finds them far faster than a job could."""

    _runner: "Runner"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in vars(cls).get("__orig_bases__", ()):
            if get_origin(base) is Job:
                cls.key_type, cls.value_type = get_args(base)

    def setup(self) -> None:
        """Runs before a map task's first record."""

    def map(self, record: Any, /) -> Iterable[tuple[K, V]] | None:
        """Yields a record's pairs.

        A `ValueError` marks a bad record, whose pairs are taken back. Any other exception fails
        the job.
        """
        raise NotImplementedError(f"{type(self).__name__} has no `map`")

    def finish(self) -> Iterable[tuple[K, V]] | None:
        """Runs after a map task's last record, and may yield more pairs."""
        return None

    def combine(self, key: K, values: Iterator[V], /) -> V:
        """Returns one value in place of some of a key's values. Without `reduce` it also reduces.

        It may run any number of times, on any values in any order, or never, so it must be
        associative and commutative. `mrhost check` tests that.
        """
        raise NotImplementedError(f"{type(self).__name__} has no `combine`")

    def reduce(self, key: K, values: Iterator[V], /) -> Iterable[object] | None:
        """Yields a group's rows, each a field or a tuple. Without it, each pair is a row."""
        raise NotImplementedError(f"{type(self).__name__} has no `reduce`")

    def finish_part(self) -> Iterable[object] | None:
        """Runs after the last group of a part of the output, and may yield more rows."""
        return None

    def partition(self, key: K, parts: int, /) -> int:
        """Returns the part of the output for a key. Without it, Hadoop's hash decides."""
        raise NotImplementedError(f"{type(self).__name__} has no `partition`")

    def count(self, name: str, amount: int = 1) -> None:
        """Adds to a counter, which the run's report shows."""
        self._runner.counters[name] += amount

    @property
    def file(self) -> InputFile:
        """The file that is being mapped."""
        return self._runner.file

    @property
    def offset(self) -> int:
        """The byte offset in its file of the record that is being mapped."""
        return self._runner.record_offset()
