"""Feeds blocks to a job one record, or one group, at a time."""

import reprlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import InvalidOperation
from itertools import chain, groupby, islice, repeat
from operator import itemgetter
from typing import Any, Protocol

from .blocks import Block, Field, Groups, decode, encode
from .job import Csv, InputFile, Job
from .params import declared
from .plan import Plan
from .shapes import encode_rows, flatten, unzip

BLOCK_ROWS = 4096
BLOCK_BYTES = 8 << 20
"""Larger blocks are halved, to stay within the host's limit on one call."""


class Host(Protocol):
    """The `host` interface of `wit/job.wit`."""

    def emit(self, rows: Block) -> None: ...
    def reject(self, row: int, error: Exception) -> None: ...
    def next_groups(self) -> Groups | None: ...
    def input(self, number: int) -> InputFile: ...


class Values:
    """A group's values. Read twice, a bare iterator would give a wrong result and no error."""

    __slots__ = ("_is_taken", "_rest")

    def __init__(self, rest: Iterator[Any]) -> None:
        self._rest, self._is_taken = rest, False

    def __iter__(self) -> Iterator[Any]:
        if self._is_taken:
            raise TypeError(
                "`values` is streamed, and can be read once;"
                " `list(values)` keeps them, and `iter(values)` can be read in several steps"
            )
        self._is_taken = True
        return self._rest

    def __next__(self) -> object:
        return next(self._rest)


class Runner:
    """A configured job."""

    def __init__(
        self, cls: type[Job[Any, Any]], arguments: Mapping[str, bytes], host: Host
    ) -> None:
        self.host = host
        self.counters: Counter[str] = Counter()
        self.job = cls.__new__(cls)
        self.job._runner = self
        for name, param in declared(cls).items():
            if hasattr(Job, name):
                raise TypeError(f"a parameter cannot be called {name}, which Job itself uses")
            try:
                setattr(self.job, name, param.parse(arguments.get(name, b"")))
            except ValueError as error:
                raise ValueError(f"-p {name}: {error}") from None
        cls.__init__(self.job)
        self.plan = Plan(self.job)

    def _send(self, items: Iterable[Any], to_blocks: Callable[[list[Any]], list[Block]]) -> None:
        def send(some: list[Any]) -> None:
            blocks = to_blocks(some)
            size = sum(len(column.data) for block in blocks for column in block.columns)
            if size > BLOCK_BYTES and len(some) > 1:
                send(some[: len(some) // 2])
                send(some[len(some) // 2 :])
            else:
                for block in blocks:
                    self.host.emit(block)

        rest = iter(items)
        while some := list(islice(rest, BLOCK_ROWS)):
            send(some)

    def _pair_blocks(self, pairs: list[Any]) -> list[Block]:
        keys, values = unzip(pairs, 2, "what a mapper yields")
        columns = self.plan.key.encode(keys) + self.plan.value.encode(values)
        if self.plan.partitioning == "custom":
            parts = [self.job.partition(key, self.parts) for key in keys]
            columns.append(encode(Field(int), parts, "what `partition` returns"))
        return [Block(len(pairs), columns)]

    def begin(self, file: int, parts: int) -> None:
        self.file, self.parts = self.host.input(file), parts
        self.job.setup()

    def _records(self, block: Block) -> Sequence[Any]:
        csv = self.job.input
        if not isinstance(csv, Csv):
            return decode(block.columns[0])
        columns = [decode(column) for column in block.columns[:-1]]
        for at, wanted in enumerate(csv.columns.values()):
            if wanted is float:
                columns[at] = [None if value is None else float(value) for value in columns[at]]
        names = [*csv.columns, *(self.file.other_columns or ())]
        if len(set(names)) < len(names):
            raise TypeError(f"{self.file.name} has two columns of one name, so a row is no dict")
        rows = list(map(dict, map(zip, repeat(names), zip(*columns, strict=True))))
        return rows or [{} for _ in range(block.rows)]

    def map(self, block: Block, offset: int) -> None:
        self.block, self.offset = block, offset
        mapper = self.job.map
        pairs: list[Any] = []
        for row, record in enumerate(self._records(block)):
            self.row, kept = row, len(pairs)
            try:
                pairs += mapper(record) or ()
            except (ValueError, InvalidOperation) as error:
                del pairs[kept:]
                self.host.reject(row, error)
            if len(pairs) >= 4 * BLOCK_ROWS:
                self._send(pairs, self._pair_blocks)
                pairs.clear()
        self._send(pairs, self._pair_blocks)

    def record_offset(self) -> int:
        last = self.block.columns[-1]
        cell = last.cells[8 * self.row : 8 * self.row + 8]
        return array("q", cell)[0] if last.kind == "integer" else self.offset + array("I", cell)[0]

    def finish(self) -> None:
        self._send(self.job.finish() or (), self._pair_blocks)

    def _each_group(
        self, batches: Iterable[Groups], visit: Callable[[Any, Iterator[Any]], Iterable[Any]]
    ) -> Iterator[Any]:
        """All that `visit` gives for each group, whose values may span many batches."""

        def stretches() -> Iterator[tuple[int, Any, list[Any]]]:
            group = 0
            for batch in batches:
                keys, start = self.plan.key.decode_keys(batch.keys), 0
                values = self.plan.value.decode(batch.values)
                for key, end, opens in zip(keys, batch.ends, batch.opens, strict=True):
                    group += opens
                    yield group, key, values[start:end]
                    start = end

        for _, group in groupby(stretches(), itemgetter(0)):
            _, key, first = next(group)
            rest = chain.from_iterable(map(itemgetter(2), group))  # noqa: B031
            try:
                yield from visit(key, Values(chain(first, rest)))
            except Exception as error:
                error.add_note(f"the key: {reprlib.repr(key)}")
                raise

    def _combined(self, key: object, values: Iterator[Any]) -> list[tuple[Any, Any]]:
        value = self.job.combine(key, values)
        if isinstance(value, Iterator):
            raise TypeError("`combine` must return one value; it cannot yield, or change the key")
        return [(key, value)]

    def combine(self, groups: Groups) -> None:
        values = map(itemgetter(1), self._each_group([groups], self._combined))
        self._send(values, lambda some: [Block(len(some), self.plan.value.encode(some))])

    def reduce(self) -> None:
        batches, plan = iter(self.host.next_groups, None), self.plan

        def pair_rows(pairs: list[Any]) -> list[Block]:
            keys, values = unzip(pairs, 2, "a pair")
            return [Block(len(pairs), plan.key.encode(keys) + plan.value.encode(values))]

        def rows() -> Iterator[tuple[object, ...]]:
            yield from self._each_group(batches, lambda *group: _rows(self.job.reduce(*group)))
            yield from _rows(self.job.finish_part())

        if plan.reduces:
            self._send(rows(), lambda some: list(encode_rows(some)))
        else:
            self._send(self._each_group(batches, self._combined), pair_rows)


def _rows(result: Iterable[object] | None) -> Iterator[tuple[object, ...]]:
    # These could be iterated over too, which would make a row of each field or letter.
    if isinstance(result, str | bytes | tuple):
        raise TypeError(f"a reducer must yield its rows, not return {reprlib.repr(result)}")
    return map(flatten, () if result is None else result)
