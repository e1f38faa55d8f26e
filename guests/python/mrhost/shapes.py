"""From Python's types and tuples to fields and columns."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from .blocks import KINDS, Block, Column, Field, decode, encode, plainest


def _field(annotation: object, what: str) -> Field:
    choices = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    types = [choice for choice in choices if choice is not NoneType]
    if len(types) != 1 or types[0] not in KINDS:
        raise TypeError(
            f"{what} cannot be {annotation}; a field is str, int, float, Decimal or bytes"
        )
    return Field(types[0], optional=len(choices) > 1)


def unzip(items: Sequence[Any], width: int, what: str) -> list[Sequence[Any]]:
    """The columns of tuples that must have `width` fields.

    A list is refused, since the job could have changed it after it was yielded.
    """
    tuples = all(issubclass(found, tuple) for found in set(map(type, items)))
    if not tuples or set(map(len, items)) - {width}:
        wrong = next(i for i in items if not isinstance(i, tuple) or len(i) != width)
        raise TypeError(f"{what} must be a tuple of {width}, not {reprlib.repr(wrong)}")
    return [list(map(itemgetter(at), items)) for at in range(width)]


class Shape:
    """The fields of a key or of a value."""

    def __init__(self, annotation: object, what: str) -> None:
        self.what = what
        self.is_tuple = get_origin(annotation) is tuple
        if self.is_tuple:
            self.fields = [_field(item, f"a field of {what}") for item in get_args(annotation)]
        else:
            self.fields = [] if annotation in (None, NoneType) else [_field(annotation, what)]

    def encode(self, items: Sequence[Any]) -> list[Column]:
        if self.is_tuple:
            columns = zip(self.fields, unzip(items, len(self.fields), self.what), strict=True)
            return [
                encode(field, values, f"field {at} of {self.what}")
                for at, (field, values) in enumerate(columns)
            ]
        if not self.fields and items.count(None) != len(items):
            wrong = next(item for item in items if item is not None)
            raise TypeError(f"{self.what} must be None, not {reprlib.repr(wrong)}")
        return [encode(field, items, self.what) for field in self.fields]

    def decode(self, block: Block) -> list[Any]:
        if self.is_tuple:
            return decode_rows(block)
        return decode(block.columns[0]) if self.fields else [None] * block.rows

    def decode_keys(self, block: Block) -> list[Any]:
        """Equal decimals are one key however they were written, so it comes in one form."""
        keys = self.decode(block)
        if all(field.type is not Decimal for field in self.fields):
            return keys
        return [tuple(map(plainest, key)) if self.is_tuple else plainest(key) for key in keys]


def decode_rows(block: Block) -> list[tuple[Any, ...]]:
    """A block's rows."""
    return list(zip(*map(decode, block.columns), strict=True)) or [()] * block.rows


def flatten(row: object) -> tuple[object, ...]:
    """The fields of a row that a reducer yields."""
    fields: list[object] = []
    for item in row if isinstance(row, tuple) else (row,):
        if isinstance(item, tuple):
            fields += flatten(item)
        elif item is None or isinstance(item, (str, int, float, Decimal, bytes)):
            fields.append(item)
        else:
            raise TypeError(
                "a field of a row must be str, int, float, Decimal, bytes or None,"
                f" not {reprlib.repr(item)}"
            )
    return tuple(fields)


def _infer(values: Sequence[Any]) -> Column:
    found = next((known for known in KINDS if isinstance(values[0], known)), str)
    if found is int and not -(1 << 63) <= min(values) <= max(values) < 1 << 63:
        found = Decimal
    return encode(Field(found, optional=True), values, "a field of a row")


def encode_rows(rows: Iterable[tuple[object, ...]]) -> Iterator[Block]:
    """A block for each stretch of rows whose fields have the same types."""
    for _, alike in groupby(rows, lambda row: tuple(map(type, row))):
        stretch = list(alike)
        yield Block(len(stretch), [_infer(values) for values in zip(*stretch, strict=True)])
