"""What a job tells the host once it has seen its parameters."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any, get_args

from .job import Csv, Fold, Job
from .params import declared
from .shapes import Shape

# A job may have attributes of its own, so only a near miss of these can be refused.
_SPELLINGS = {
    name.replace("_", ""): name
    for name in (
        "group_by",
        "map_only",
        "task_per_file",
        "total_order",
        "finish_part",
        "only_lines_with",
    )
}


class Plan:
    """What follows from a job's attributes and methods. `wit/job.wit` explains the terms."""

    def __init__(self, job: Job[Any, Any]) -> None:
        def has(method: str) -> bool:
            return getattr(type(job), method) is not getattr(Job, method)

        if not hasattr(job, "key_type"):
            name = type(job).__name__
            raise TypeError(f"name the types of keys and values, as in {name}(Job[str, int])")
        for name in dir(job):
            meant = _SPELLINGS.get(name.lower())
            if meant and name not in declared(type(job)):
                raise TypeError(f"`{name}` does nothing; the name is `{meant}`")
        self.key, self.value = Shape(job.key_type, "a key"), Shape(job.value_type, "a value")
        self.combines, self.reduces = has("combine"), has("reduce")
        folds = [job.fold] if isinstance(job.fold, str) else list(job.fold)
        self.folds = [folds] * len(self.value.fields) if folds else None
        self.partitioning = (
            "custom" if has("partition") else "total-order" if job.total_order else "hash"
        )
        if job.map_only:
            self.reduce = "skip"
        elif self.reduces:
            self.reduce = "stateless" if job.stateless and not has("finish_part") else "stateful"
        else:
            self.reduce = "stateless" if self.combines else "identity"

        csv_types = set(job.input.columns.values()) if isinstance(job.input, Csv) else None
        for wrong, complaint in [
            (
                csv_types is None and job.input not in ("lines", "byte-lines", "whole-file"),
                "`input` must be 'lines', 'byte-lines', 'whole-file' or a Csv",
            ),
            (
                (csv_types or set()) - {str, Decimal, float},
                "a CSV column's type must be str, Decimal or float",
            ),
            (
                not all(fold in get_args(Fold) for fold in folds),
                f"`fold` must be among {', '.join(get_args(Fold))}",
            ),
            (
                folds and (folds != ["distinct"] if self.folds == [] else "distinct" in folds),
                "the fold 'distinct', and no other, goes with values of None",
            ),
            (
                folds not in ([], ["count"])
                and any(field.type in (str, bytes) for field in self.value.fields),
                "text and bytes can be counted, but not otherwise folded",
            ),
            (
                self.reduces and folds not in ([], ["sum"], ["min"], ["max"], ["distinct"]),
                "only a sum, a minimum or a maximum can stand before `reduce`;"
                " for a mean, add up a total and a count",
            ),
            (folds and self.combines, "a job has `fold` or `combine`, not both"),
            (job.map_only and self.reduces, "a job has `map_only` or `reduce`, not both"),
            (has("finish_part") and not self.reduces, "`finish_part` needs `reduce`"),
            (
                not isinstance(job.descending, Collection)
                or not all(
                    type(at) is int and 0 <= at < len(self.key.fields) for at in job.descending
                ),
                "`descending` must list the key's fields, counted from 0, such as [0]",
            ),
            (isinstance(job.columns, str), "`columns` must list names, such as ['word']"),
            (
                self.combines and not self.reduces and (job.group_by is not None or job.hide),
                "with `combine`, `group_by` and `hide` need `reduce`",
            ),
            (
                any(hasattr(job, name) for name in ("mapper", "combiner", "reducer")),
                "the phases are called `map`, `combine` and `reduce`",
            ),
        ]:
            if wrong:
                raise TypeError(complaint)
