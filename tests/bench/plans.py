"""The queries in Polars' API, as functions that can be sent to another process by name."""

import polars as pl

from bench.tables import Lines, Source, Table

LINE, KEY, VALUE = pl.col("line"), pl.col("key"), pl.col("value")


def aggregate(source: Table, function: str) -> pl.LazyFrame:
    total: pl.Expr = getattr(VALUE, function)()
    return source.polars().select(total)


def mean_by_key(source: Table, key: str, value: str) -> pl.LazyFrame:
    return source.polars().group_by(key).agg(pl.col(value).mean()).drop_nulls().sort(key)


def stats(source: Table) -> pl.LazyFrame:
    groups = source.polars().group_by("key")
    return groups.agg(low=VALUE.min(), mean=VALUE.mean(), high=VALUE.max()).sort("key")


def _counted(rows: pl.LazyFrame, items: pl.Expr) -> pl.LazyFrame:
    return rows.select(key=items).explode("key").drop_nulls().group_by("key").agg(value=pl.len())


def wordcount(source: Lines) -> pl.LazyFrame:
    return _counted(source.polars(), LINE.str.split(" ")).sort("key")


def grep(source: Lines, pattern: str) -> pl.LazyFrame:
    matching = source.polars().filter(LINE.str.contains(pattern))
    return _counted(matching, LINE.str.extract_all(pattern)).sort("key")


def _largest(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.sort("value", "key", descending=[True, False]).head(10)


def top(source: Table) -> pl.LazyFrame:
    return _largest(source.polars())


def top_words(source: Lines) -> pl.LazyFrame:
    return _largest(_counted(source.polars(), LINE.str.split(" ")))


def sort(source: Lines) -> pl.LazyFrame:
    return source.polars().sort("line")


def distinct(source: Lines) -> pl.LazyFrame:
    return source.polars().unique().sort("line")


def count(source: Source) -> pl.LazyFrame:
    return source.polars().select(pl.len())


def max_value(source: Lines) -> pl.LazyFrame:
    tokens = source.polars().select(LINE.str.split(" ")).explode("line")
    return tokens.select(label=pl.lit("Max"), value=LINE.cast(pl.Int64, strict=False).max())


def join(left: Table, right: Table) -> pl.LazyFrame:
    return left.polars().join(right.polars(), on="id").sort("id", "serial")


def pv_uv(source: Table) -> pl.LazyFrame:
    return (
        source.polars()
        .group_by(day=pl.col("time").str.slice(1, 11))
        .agg(views=pl.len(), clients=pl.col("client").n_unique())
        .with_columns(pl.col("day").str.to_date("%d/%b/%Y").dt.strftime("%Y%m%d"))
        .sort("day")
    )


def inverted_index(source: Lines) -> pl.LazyFrame:
    return (
        source.polars()
        .select("file", key=LINE.str.split(" "))
        .explode("key")
        .group_by("key", "file")
        .len()
        .sort("file")
        .group_by("key")
        .agg(pl.format("{}:{}", "file", "len"))
        .select("key", pl.col("file").list.join(","))
        .sort("key")
    )


def unwrap_lines(source: Lines) -> pl.LazyFrame:
    """Each row carries its own line end, or none."""
    lines = source.polars().select(LINE.str.strip_chars()).filter(LINE != "")
    wrapped = LINE.str.tail(1).is_between(pl.lit("\u4e00"), pl.lit("\u9fa5"))
    return lines.select(pl.when(wrapped).then(LINE).otherwise(LINE + "\n"))
