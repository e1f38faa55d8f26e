"""The block format of `wit/job.wit`. Whole columns are converted at once, in C where possible."""

import reprlib
from array import array
from collections.abc import Sequence
from decimal import Context, Decimal
from itertools import accumulate, chain, repeat
from struct import unpack_from
from typing import Any, NamedTuple

NULL = -32768
WIDE = 32767
MAX_DIGITS = 38
MAX_MAGNITUDE = Decimal("1.7976931348623157e308")
MIN_MAGNITUDE = Decimal("5e-324")
# A job may lower the precision of its own context.
_EXACT = Context(prec=MAX_DIGITS)

KINDS: dict[type, str] = {
    int: "integer",
    float: "float",
    Decimal: "decimal",
    str: "text",
    bytes: "bytes",
}
"""The interface's name for each type of field."""

# What may stand for each type. A float is no Decimal, since it is not exact.
_ACCEPTED: dict[type, tuple[type, ...]] = {
    int: (int,),
    float: (float, int, Decimal),
    Decimal: (Decimal, int),
    str: (str,),
    bytes: (bytes,),
}


class Field(NamedTuple):
    type: type
    optional: bool = False


class Column(NamedTuple):
    kind: str
    cells: bytes
    tags: bytes
    data: bytes


class Block(NamedTuple):
    rows: int
    columns: list[Column]


class Groups(NamedTuple):
    keys: Block
    values: Block
    ends: Sequence[int]
    opens: Sequence[int]


def decode(column: Column) -> list[Any]:
    """A column's values."""
    kind, cells, tags, data = column
    values: list[Any]
    if kind == "text" and data.isascii():
        text, bounds = data.decode(), iter(array("I", cells))
        values = [text[start:end] for start, end in zip(bounds, bounds, strict=True)]
    elif kind in ("text", "bytes"):
        bounds = iter(array("I", cells))
        values = [data[start:end] for start, end in zip(bounds, bounds, strict=True)]
        values = list(map(bytes.decode, values)) if kind == "text" else values
    elif kind == "decimal":
        values = list(map(_EXACT.scaleb, array("q", cells), chain(array("h", tags), repeat(0))))
    else:
        values = list(array("d" if kind == "float" else "q", cells))
    tagged = array("h", tags)
    for row, tag in enumerate(tagged if {NULL, WIDE} & set(tagged) else ()):
        if tag == NULL:
            values[row] = None
        elif tag == WIDE:
            start, end = unpack_from("II", cells, 8 * row)
            values[row] = Decimal(data[start:end].decode())
    return values


def plainest(field: object) -> object:
    """A Decimal without trailing zeros in its fraction or an exponent above 0, or else the same."""
    return Decimal(format(_EXACT.normalize(field), "f")) if isinstance(field, Decimal) else field


def _decimal_text(value: Decimal | int) -> str:
    number = Decimal(value)
    text = str(number)
    if not number.is_finite() or (
        number and not MIN_MAGNITUDE <= number.copy_abs() <= MAX_MAGNITUDE
    ):
        raise OverflowError(f"{text} is outside the range of numbers")
    if len(bytes(number.as_tuple().digits).strip(b"\0")) > MAX_DIGITS:
        raise OverflowError(f"{text} has more than {MAX_DIGITS} significant digits")
    return text


def _decimal_texts(values: Sequence[Decimal | int]) -> list[str]:
    texts = list(map(str, values))
    plain = max(map(len, texts), default=0) <= MAX_DIGITS and not "".join(texts).strip(
        "-.0123456789"
    )
    return texts if plain else list(map(_decimal_text, values))


def _spans(strings: Sequence[str | bytes]) -> bytes:
    ends = array("I", accumulate(map(len, strings), initial=0))
    bounds = array("I", bytes(8 * len(strings)))
    bounds[0::2], bounds[1::2] = ends[:-1], ends[1:]
    return bounds.tobytes()


def _check_types(field: Field, values: Sequence[Any], what: str) -> bool:
    """Refuses values of another type. Says whether any is `None`."""
    types = set(map(type, values))
    allowed = _ACCEPTED[field.type] + ((type(None),) if field.optional else ())
    if not all(issubclass(found, allowed) for found in types):
        wrong = next(value for value in values if not isinstance(value, allowed))
        name = field.type.__name__ + (" | None" if field.optional else "")
        hint = f"; leave it out, or declare `{name} | None`" if wrong is None else ""
        raise TypeError(f"{what} must be {name}, not {reprlib.repr(wrong)}{hint}")
    return type(None) in types


def encode(field: Field, values: Sequence[Any], what: str) -> Column:
    """A column of `values`, which an error calls `what`."""
    kind = KINDS[field.type]
    tag, nulls = (WIDE if kind == "decimal" else 0), []
    if _check_types(field, values, what):
        nulls = [row for row, value in enumerate(values) if value is None]
        values = [field.type() if value is None else value for value in values]
    if kind in ("integer", "float"):
        try:
            cells, data = array("d" if kind == "float" else "q", values).tobytes(), b""
        except OverflowError:
            raise OverflowError(f"{what} does not fit 64 bits; make it a Decimal") from None
    else:
        if kind == "decimal":
            values = _decimal_texts(values)
        if kind == "bytes":
            data = b"".join(values)
        elif not (data := "".join(values).encode()).isascii():
            values = list(map(str.encode, values))
        cells = _spans(values)
    tags = array("h", [tag]) * (len(values) if tag or nulls else 0)
    if nulls:
        words = array("q", cells)
        for row in nulls:
            words[row], tags[row] = 0, NULL
        cells = words.tobytes()
    return Column(kind, cells, tags.tobytes(), data)
