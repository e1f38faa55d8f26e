"""Runs a job on a few records in plain Python, for unit tests."""

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import MAX_PREC, Decimal, localcontext
from fractions import Fraction
from itertools import accumulate, groupby
from typing import Any

from .blocks import MAX_DIGITS, Block, Field, Groups, encode, plainest
from .job import Csv, InputFile, Job
from .params import declared
from .runner import Runner
from .shapes import Shape, decode_rows

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Outcome:
    """What a job did."""

    rows: list[Row]
    counters: dict[str, int]


class _Host:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.batches: list[Groups] = []
        self.other_columns: list[str] | None = None

    def emit(self, rows: Block) -> None:
        self.rows += decode_rows(rows)

    def reject(self, row: int, error: Exception) -> None:
        error.add_note(f"record {row + 1} is a bad record")
        raise error

    def next_groups(self) -> Groups | None:
        return self.batches.pop() if self.batches else None

    def input(self, number: int) -> InputFile:
        return InputFile("input", 0, self.other_columns)

    def take(self) -> list[Row]:
        rows, self.rows = self.rows, []
        return rows


def _arguments(job: type, given: Mapping[str, object]) -> dict[str, bytes]:
    params, arguments = declared(job), {}
    if unknown := given.keys() - params.keys():
        raise TypeError(f"there is no parameter {min(unknown)}")
    for name, param in params.items():
        value = given.get(name, param.default)
        if value is None and param.required:
            raise TypeError(f"the parameter {name} must be given")
        if param.choices and value not in param.choices:
            raise ValueError(f"{name} must be one of {', '.join(param.choices)}")
        if value is not None:
            text = str(value).lower() if isinstance(value, bool) else str(value)
            arguments[name] = value if isinstance(value, bytes) else text.encode()
    return arguments


def _input(job: Job[Any, Any], records: list[Any], host: _Host) -> Block:
    if not isinstance(job.input, Csv):
        field = Field(str if job.input == "lines" else bytes)
        if needle := job.only_lines_with:
            records = [
                r for r in records if (needle if isinstance(r, str) else needle.encode()) in r
            ]
        return Block(len(records), [encode(field, records, "a record")])
    types = dict(job.input.columns)
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping) or not types.keys() <= record.keys():
            raise TypeError(f"record {number} must be a dict with {', '.join(map(repr, types))}")
    if job.input.others:
        host.other_columns = [name for row in records[:1] for name in row if name not in types]
        types |= dict.fromkeys(host.other_columns, str)
    columns = []
    for name, wanted in types.items():
        field, values = Field(str), [row[name] for row in records]
        if wanted is not str:
            field = Field(Decimal, optional=True)
            values = [None if value in (None, "") else Decimal(str(value)) for value in values]
        columns.append(encode(field, values, f"the column {name}"))
    return Block(len(records), [*columns, encode(Field(int), range(len(records)), "an offset")])


def _fold(fold: str, column: Sequence[Any]) -> object:
    values = [value for value in column if value is not None]
    if fold == "count":
        return len(values)
    if len(values) < (2 if fold == "stddev" else 1):
        return None
    if unfit := [
        value for value in values if isinstance(value, float) and not math.isfinite(value)
    ]:
        raise OverflowError(f"the job emitted {unfit[0]}, which cannot be folded")
    if fold in ("min", "max"):
        return min(values) if fold == "min" else max(values)
    # A float counts as the shortest decimal that reads back as it.
    exact = [Fraction(str(value)) for value in values]
    if fold == "sum":
        with localcontext(prec=MAX_PREC):
            return float(sum(exact)) if isinstance(values[0], float) else sum(values)
    if fold == "stddev":
        return statistics.stdev(exact)
    return float(statistics.mean(exact)) if fold == "mean" else Decimal(int(statistics.mean(exact)))


def _order(fields: Row) -> Row:
    """Some fields as the host compares them: -0.0 comes before 0.0, and NaN last."""
    return tuple(
        ((1,) if math.isnan(f) else (0, f, math.copysign(1, f))) if isinstance(f, float) else f
        for f in fields
    )


def _block(shape: Shape, rows: list[Row]) -> Block:
    columns = [
        encode(f, [row[at] for row in rows], shape.what) for at, f in enumerate(shape.fields)
    ]
    return Block(len(rows), columns)


def _groups(runner: Runner, groups: list[tuple[Row, list[Row]]], fields: int | None) -> Groups:
    keys = [key for key, _ in groups]
    return Groups(
        _block(runner.plan.key, keys),
        _block(runner.plan.value, [value for _, values in groups for value in values]),
        list(accumulate(len(values) for _, values in groups)),
        [
            at == 0 or _order(key[:fields]) != _order(keys[at - 1][:fields])
            for at, key in enumerate(keys)
        ],
    )


def _shuffle(runner: Runner, pairs: list[Row], host: _Host) -> list[tuple[Row, list[Row]]]:
    plan, width = runner.plan, len(runner.plan.key.fields)
    for at in reversed(range(width)):
        present = [pair for pair in pairs if pair[at] is not None]
        present.sort(
            key=lambda pair: _order(pair[at : at + 1]), reverse=at in runner.job.descending
        )
        pairs = present + [pair for pair in pairs if pair[at] is None]
    alike = (list(same) for _, same in groupby(pairs, lambda pair: _order(pair[:width])))
    groups = [(same[0][:width], [pair[width:] for pair in same]) for same in alike]
    if plan.folds is not None:
        for _, values in groups:
            columns = zip(plan.folds, zip(*values, strict=True), strict=True)
            folded = (_fold(fold, column) for folds, column in columns for fold in folds)
            values[:] = [tuple(map(plainest, folded))]
    elif plan.combines:
        runner.combine(_groups(runner, groups, None))
        groups = [(key, [value]) for (key, _), value in zip(groups, host.take(), strict=True)]
    return groups


@contextmanager
def _apart(job: type) -> Iterator[None]:
    """Undoes what a phase does to the class's collections. A real instance has its own."""
    found = [getattr(job, name) for name in dir(job) if not name.startswith("__")]
    saved: list[Any] = [(own, own.copy()) for own in found if isinstance(own, list | set | dict)]
    try:
        yield
    finally:
        for own, before in saved:
            own.clear()
            (own.extend if isinstance(own, list) else own.update)(before)


def run(job: type[Job[Any, Any]], records: Iterable[Any], /, **params: object) -> Outcome:
    """Runs `job` as one task, with one pass of its combiner and one part of output.

    A record is a line, or for CSV a dict. A file parameter takes the file's contents. Exceptions,
    those of bad records too, reach the caller.
    """
    host, arguments = _Host(), _arguments(job, params)
    with localcontext(prec=MAX_DIGITS):
        # As in a real run, no phase sees the state of another.
        mapper, combiner, reducer = (Runner(job, arguments, host) for _ in range(3))
        plan, block = mapper.plan, _input(mapper.job, list(records), host)
        with _apart(job):
            mapper.begin(0, 1)
            mapper.map(block, 0)
            mapper.finish()
        rows = [pair[: len(plan.key.fields) + len(plan.value.fields)] for pair in host.take()]
        if plan.reduce != "skip":
            with _apart(job):
                groups = _shuffle(combiner, rows, host)
            rows = [key + value for key, values in groups for value in values]
        if plan.reduce in ("skip", "identity"):
            rows = [row[mapper.job.hide :] for row in rows]
        else:
            host.batches = [_groups(reducer, groups, mapper.job.group_by)]
            with _apart(job):
                reducer.reduce()
            rows = host.take()
    return Outcome(rows, dict(mapper.counters + combiner.counters + reducer.counters))
