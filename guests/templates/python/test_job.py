from job import WordCount

from mrhost.testing import run


def test_counts_words() -> None:
    assert run(WordCount, ["to be or", "not to be"]).rows == [
        ("be", 2),
        ("not", 1),
        ("or", 1),
        ("to", 2),
    ]
