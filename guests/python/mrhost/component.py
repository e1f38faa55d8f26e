"""The exports of a component. Only `mrhost build` imports this, beside the generated bindings."""

import _strptime  # noqa: F401
import decimal
import encodings.ascii
import encodings.latin_1
import encodings.utf_8_sig  # noqa: F401
import importlib
import inspect
import random
import sys
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any

from componentize_py_types import Err
from wit_world.imports import blocks, host, plans

from . import failures
from . import job as sdk
from .blocks import KINDS, MAX_DIGITS, Block, Column, Groups
from .params import declared
from .runner import Runner
from .shapes import Shape


def _load() -> type[sdk.Job[Any, Any]]:
    """Imports the job while the component is being built, which is the only time it has files.

    The standard library imports some modules on first use, so the common ones are named above.
    """
    decimal.getcontext().prec = decimal.DefaultContext.prec = MAX_DIGITS
    module = importlib.import_module("job")
    root = Path(inspect.getfile(module)).parent
    for loaded in list(sys.modules.values()):
        path = Path(getattr(loaded, "__file__", None) or "")
        if path.suffix == ".py" and path.is_relative_to(root):
            lines = path.read_bytes().decode(errors="replace").split("\n")
            failures.sources[str(path)] = (str(path.relative_to(root)), lines)
    jobs = {item for item in vars(module).values() if isinstance(item, type)}
    jobs = {cls for cls in jobs if issubclass(cls, sdk.Job) and cls is not sdk.Job}
    leaves = [cls for cls in jobs if not any(cls in other.__mro__[1:] for other in jobs)]
    if len(leaves) != 1:
        raise TypeError(f"job.py must have one subclass of mrhost.Job, and has {len(leaves)}")
    return leaves[0]


JOB = _load()
runner: Runner


def _case(enum: Any, name: str) -> Any:
    return enum[name.upper().replace("-", "_")]


def _variant(variant: str, case: str) -> Any:
    return getattr(plans, f"{variant}_{case.title().replace('-', '')}")


def _lift(block: Any) -> Block:
    columns = [Column(c.kind.name.lower(), c.cells, c.tags, c.bytes) for c in block.columns]
    return Block(block.rows, columns)


def _lift_groups(groups: Any) -> Groups:
    return Groups(_lift(groups.keys), _lift(groups.values), array("I", groups.ends), groups.opens)


class _Host:
    def emit(self, rows: Block) -> None:
        columns = [blocks.Column(_case(blocks.Kind, kind), *rest) for kind, *rest in rows.columns]
        host.emit(blocks.Block(rows.rows, columns))

    def reject(self, row: int, error: Exception) -> None:
        host.reject(row, _valid(failures.brief(error)))

    def next_groups(self) -> Groups | None:
        groups = host.next_groups()
        return None if groups is None else _lift_groups(groups)

    def input(self, number: int) -> sdk.InputFile:
        file = host.input(number)
        return sdk.InputFile(file.name, file.argument, file.other_columns)


def _valid(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _send_counters() -> None:
    while runner.counters:
        name, amount = runner.counters.popitem()
        if not isinstance(name, str) or not isinstance(amount, int) or amount < 0:
            raise TypeError(f"the counter {name!r} needs a name of text and a whole amount >= 0")
        host.count(_valid(name), min(amount, (1 << 64) - 1))


def _export(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the host a call's counters, its log and its exception."""

    def call(*arguments: object) -> Any:
        try:
            result = function(*arguments)
            _send_counters()
        except BaseException as error:
            raise Err(_valid(failures.full(error))) from None
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
        return result

    return call


def _fields(shape: Shape, descending: Any = ()) -> list[Any]:
    return [
        plans.Field(_case(blocks.Kind, KINDS[field.type]), field.optional, at in descending)
        for at, field in enumerate(shape.fields)
    ]


def _plan() -> Any:
    job, plan = runner.job, runner.plan
    if isinstance(job.input, sdk.Csv):
        named = [plans.CsvColumn(name, kind is not str) for name, kind in job.input.columns.items()]
        input_format = plans.InputFormat_Csv(plans.CsvColumns(named, job.input.others))
    else:
        input_format = _variant("InputFormat", job.input)()
    if plan.folds is not None:
        combine = plans.Combine_Folds([[_case(plans.Fold, f) for f in own] for own in plan.folds])
    else:
        combine = plans.Combine_Combiner() if plan.combines else plans.Combine_Nothing()
    return plans.Plan(
        input=input_format,
        splittable=not job.task_per_file,
        reusable=bool(job.stateless),
        key=_fields(plan.key, job.descending),
        value=_fields(plan.value),
        combine=combine,
        reduce=_case(plans.Reduce, plan.reduce),
        partitioning=_case(plans.Partitioning, plan.partitioning),
        group_by=job.group_by,
        hidden=job.hide,
        columns=list(job.columns),
        verbatim=bool(job.verbatim),
        needle=job.only_lines_with.encode(),
    )


class Job:
    def describe(self) -> Any:
        parameters = []
        for name, param in declared(JOB).items():
            kind = _variant("ParameterKind", param.kind)
            kind = kind(list(param.choices)) if param.choices else kind()
            parameters.append(
                plans.Parameter(name, param.help, kind, param.default, param.required)
            )
        return plans.Description(JOB.__name__, inspect.cleandoc(JOB.__doc__ or ""), parameters)

    @_export
    def configure(self, arguments: list[Any]) -> Any:
        global runner
        runner = Runner(JOB, {argument.name: argument.value for argument in arguments}, _Host())
        return _plan()


class Mapper:
    @_export
    def begin(self, task: Any) -> None:
        # The host gives each task a seed of its own. Without this, all would draw the same numbers.
        random.seed()
        runner.begin(task.file, task.parts)

    @_export
    def map_block(self, records: Any, offset: int) -> None:
        runner.map(_lift(records), offset)

    @_export
    def finish(self) -> None:
        runner.finish()


class Combiner:
    @_export
    def combine(self, groups: Any) -> None:
        runner.combine(_lift_groups(groups))


class Reducer:
    @_export
    def reduce(self, part: int) -> None:
        random.seed()
        runner.reduce()
