"""The driver gives what the real host gives for the same jobs, and mistakes are named."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, ClassVar

import pytest
from modes import Echo, Failing, Longest, Places, Sales, Stems, Totals

from mrhost import Job, Param
from mrhost.testing import run


def test_parameters_and_counters() -> None:
    outcome = run(Stems, ["a running cat", "the cats ran"], stopwords="the", shortest=2, upper=True)
    assert outcome.rows == [("CAT", 2), ("RAN", 1), ("RUN", 1)]
    assert outcome.counters == {"left out": 2}
    with pytest.raises(TypeError, match="no parameter longest"):
        run(Stems, [], longest=1)


def test_a_float_parameter() -> None:
    class Rate(Job[float, None]):
        rate = Param.float("", default=0.25)

        def map(self, line: str) -> Iterator[tuple[float, None]]:
            yield self.rate, None

    assert (run(Rate, [""]).rows, run(Rate, [""], rate=-1e-9).rows) == ([(0.25,)], [(-1e-9,)])
    for rate in ["", "0,5", "nan", "1e999"]:
        with pytest.raises(ValueError, match=r"-p rate: .* is not a number"):
            run(Rate, [], rate=rate)


def test_a_record_of_csv_has_the_jobs_columns() -> None:
    with pytest.raises(TypeError, match="record 1 must be a dict with 'region', 'price'"):
        run(Sales, ["n,1"])


def test_values_are_read_once() -> None:
    class Mean(Job[None, int]):
        def map(self, line: str) -> Iterator[tuple[None, int]]:
            yield None, int(line)

        def reduce(self, key: None, values: Iterator[int]) -> Iterator[object]:
            yield sum(values), len(list(values))

    class Rest(Mean):
        def reduce(self, key: None, values: Iterator[int]) -> Iterator[object]:
            yield next(values), sum(values)

    assert run(Rest, ["1", "2", "3"]).rows == [(1, 5)]
    with pytest.raises(TypeError, match="can be read once"):
        run(Mean, ["1", "2", "3"])


def test_folds_are_exact() -> None:
    prices = [("n", "0.1"), ("s", None), ("n", "0.2"), ("n", "0.3")]
    assert run(Sales, [{"region": region, "price": price} for region, price in prices]).rows == [
        ("n", 3, Decimal("0.1"), Decimal("0.3"), Decimal("0.6"), 0.2, 0.1),
        ("s", 0, None, None, None, None, None),
    ]


class Numbers(Job[float, float]):
    fold = "sum"

    def map(self, line: str) -> Iterator[tuple[float, float]]:
        key, value = line.split()
        yield float(key), float(value)


def test_floats_sort_and_fold_as_in_the_host() -> None:
    rows = run(Numbers, ["nan 1", "0 0.1", "-0 1", "nan 1", "0 0.2", "inf 1"]).rows
    assert repr(rows) == "[(-0.0, 1.0), (0.0, 0.3), (inf, 1.0), (nan, 2.0)]"
    with pytest.raises(OverflowError, match="nan, which cannot be folded"):
        run(Numbers, ["1 nan"])


def test_a_decimal_key_has_one_form() -> None:
    class Prices(Job[tuple[Decimal, Decimal | None], None]):
        def map(self, line: str) -> Iterator[tuple[tuple[Decimal, None], None]]:
            yield (Decimal(line), None), None

        def reduce(
            self, key: tuple[Decimal, Decimal | None], values: Iterator[None]
        ) -> Iterator[str]:
            yield f"${key[0]}"

    assert run(Prices, ["1.0e2", "2.50", "100", "0.00"]).rows == [("$0",), ("$2.5",), ("$100",)]


def test_lines_are_chosen_and_no_phase_or_run_sees_the_state_of_another() -> None:
    class Once(Job[str, None]):
        only_lines_with = "E"
        seen: ClassVar[set[str]] = set()

        def map(self, line: str) -> Iterator[tuple[str, None]]:
            if line not in self.seen:
                self.seen.add(line)
                yield line, None

        def reduce(self, key: str, values: Iterator[None]) -> Iterator[tuple[str, int]]:
            yield key, len(self.seen)

    assert [run(Once, ["E a", "b", "E a"]).rows for _ in range(2)] == [[("E a", 0)]] * 2


def test_combiners_and_reducers() -> None:
    assert run(Totals, ["b 1", "a -5", "b 2"]).rows == [("a", -5, 1), ("b", 3, 2)]
    assert run(Longest, ["a ccc", "bb"]).rows == [("ccc",)]
    assert run(Longest, []).rows == []


def test_secondary_sort_and_map_only() -> None:
    assert run(Echo, ['["é", 1, 0.5, "1.50", null]', '["é", 2, 1.5, null, ""]']).rows == [
        ("é", 2, 1.5, None, "", "é".encode()),
        ("é", 2, 0.5, "1.5", None, "é".encode()),
        ("end", 2**70),
    ]
    assert run(Places, [{"price": 1.5, "region": "n"}]).rows == [("input", 0, 1.5, "n")]


def test_exceptions_reach_the_test() -> None:
    with pytest.raises(ValueError, match="record 2 is a bad record"):
        run(Failing, ["fine", "bad"])
    with pytest.raises(RuntimeError, match="the key: 'late'"):
        run(Failing, ["late"])


@pytest.mark.parametrize(
    ("value_type", "pair", "complaint"),
    [
        (int, "ab", "must be a tuple of 2, not 'ab'"),
        (int, (1, 1), "a key must be str, not 1"),
        (int, ("a", 1.5), "a value must be int, not 1.5"),
        (int, ("a", None), "a value must be int, not None"),
        (int, ("a", 2**63), "does not fit 64 bits"),
        (None, ("a", 1), "a value must be None"),
        (Decimal, ("a", None), r"declare `Decimal \| None`"),
        (Decimal, ("a", 0.1), "must be Decimal, not 0.1"),
        (Decimal, ("a", Decimal("NaN")), "outside the range"),
        (Decimal, ("a", 10**38 + 1), "more than 38 significant digits"),
        (tuple[int, int], ("a", (1, 2, 3)), "must be a tuple of 2"),
        (tuple[int, int], ("a", [1, 2]), "must be a tuple of 2"),
        (list[int], ("a", []), "cannot be list"),
    ],
)
def test_wrong_pairs_are_refused(value_type: object, pair: object, complaint: str) -> None:
    class Wrong(Job[str, Any]):
        def __init__(self) -> None:
            self.value_type = value_type

        def map(self, line: str) -> Iterator[Any]:
            yield pair

    with pytest.raises((TypeError, OverflowError), match=complaint):
        run(Wrong, ["x"])


@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"reducer": None}, "are called `map`, `combine` and `reduce`"),
        ({"combine": lambda job, key, values: iter([(key, 1)])}, "must return one value"),
        ({"reduce": lambda job, key, values: (key, 1)}, "must yield its rows"),
        ({"fold": "average"}, "must be among"),
        ({"fold": "max", "value_type": str}, "can be counted, but not otherwise folded"),
        ({"fold": "count", "reduce": lambda job, key, values: []}, "can stand before `reduce`"),
        ({"groupby": 1}, "`groupby` does nothing; the name is `group_by`"),
        ({"mapOnly": True}, "the name is `map_only`"),
        ({"descending": True}, "must list the key's fields"),
        ({"descending": [False]}, "must list the key's fields"),
        ({"columns": "word"}, "must list names"),
    ],
)
def test_habits_from_elsewhere_are_named(attributes: dict[str, object], complaint: str) -> None:
    class Base(Job[str, int]):
        def map(self, line: str) -> list[tuple[str, int]]:
            return [(line, 1)]

    with pytest.raises(TypeError, match=complaint):
        run(type("Habit", (Base,), attributes), ["x"])
