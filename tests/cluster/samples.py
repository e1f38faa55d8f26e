"""Inputs of the tests' own making."""

import random
from functools import cache


@cache
def weather(rows: int) -> bytes:
    """CSV in which some quoted fields hold a line break."""
    rng = random.Random(rows)
    lines = (
        f'2016{rng.randint(1, 12):02}{rng.randint(1, 28):02},"{rng.choice(["dry", "a,", "b"])}'
        f'{chr(10) * (n % 97 == 0)}",{rng.randint(-300, 400) / 10}\r\n'
        for n in range(rows)
    )
    return ("DATE,NOTE,TMP\r\n" + "".join(lines)).encode()


@cache
def lines(megabytes: int) -> bytes:
    """Random lines of 100 bytes."""
    digits = random.Random(megabytes).randbytes(megabytes * 500_000).hex().encode()
    return b"".join(digits[at : at + 99] + b"\n" for at in range(0, len(digits), 100))


@cache
def sorted_lines(megabytes: int) -> bytes:
    return b"".join(sorted(lines(megabytes).splitlines(keepends=True)))
