"""A job's parameters."""

import builtins
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

T = TypeVar("T")


def _text(value: bytes) -> str:
    try:
        return value.decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8; save it in that encoding") from None


def _float(value: bytes) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(value)):
            return number
    raise ValueError(f'"{value.decode()}" is not a number, such as 0.5')


@dataclass(frozen=True)
class Param(Generic[T]):
    """A class attribute that users set with `-p NAME=VALUE`. The host checks the value."""

    kind: str
    help: str
    parse: Callable[[bytes], T]
    default: str | None
    required: bool = False
    choices: Sequence[str] = ()

    def __get__(self, job: object, owner: type | None = None) -> T:
        # An instance's own attribute hides this, so only the class gets here.
        return cast(T, self)

    @staticmethod
    def text(help: str, default: str | None = None) -> "Param[str]":
        """Any text. Without a default it must be given."""
        return Param("text", help, bytes.decode, default, required=default is None)

    @staticmethod
    def integer(help: str, default: int | None = None) -> "Param[int]":
        """A whole number. Without a default it must be given."""
        text = None if default is None else str(default)
        return Param("integer", help, int, text, required=default is None)

    @staticmethod
    def float(help: str, default: builtins.float | None = None) -> "Param[builtins.float]":
        """A number. Without a default it must be given. To the host it is text."""
        text = None if default is None else str(default)
        return Param("text", help, _float, text, required=default is None)

    @staticmethod
    def flag(help: str) -> "Param[bool]":
        """`true`, or by default `false`."""
        return Param("boolean", help, lambda value: value == b"true", "false")

    @staticmethod
    def choice(help: str, choices: Sequence[str]) -> "Param[str]":
        """One of `choices`, by default the first."""
        return Param("choice", help, bytes.decode, choices[0], choices=choices)

    @staticmethod
    def file(help: str, *, required: bool = False) -> "Param[str]":
        """The text of a file that the user names. It is empty if they name none."""
        return Param("file", help, _text, None, required)

    @staticmethod
    def binary_file(help: str, *, required: bool = False) -> "Param[bytes]":
        """The bytes of a file that the user names. They are empty if they name none."""
        return Param("file", help, bytes, None, required)


def declared(job: type) -> dict[str, Param[object]]:
    """A job's parameters by name, inherited ones first."""
    attributes = {name: item for base in job.__mro__[::-1] for name, item in vars(base).items()}
    return {name: item for name, item in attributes.items() if isinstance(item, Param)}
