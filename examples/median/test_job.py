from decimal import Decimal

from job import Median

from mrhost.testing import run


def test_odd_and_even_counts() -> None:
    sales = [("a", "10"), ("b", "0.1"), ("a", "9"), ("b", "0.2"), ("a", "100"), ("a", None)]
    rows = [{"shop": shop, "price": price} for shop, price in sales]
    outcome = run(Median, rows, key="shop", value="price")
    assert outcome.rows == [("a", Decimal(10)), ("b", Decimal("0.15"))]
    assert outcome.counters == {"no value": 1}
