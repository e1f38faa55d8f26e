from collections.abc import Iterator

from mrhost import Job


class WordCount(Job[str, int]):
    """How often each word occurs."""

    fold = "sum"
    columns = ("word", "count")

    def map(self, line: str) -> Iterator[tuple[str, int]]:
        for word in line.split():
            yield word, 1
