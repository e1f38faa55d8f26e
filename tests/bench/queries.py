"""Each kind of work, as the peers would best do it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from bench import plans
from bench.contestants import Contestant, Library, Shell
from bench.engines import CORES, ClickHouse, DuckDB, Polars
from bench.generators import WEATHER_COLUMNS
from bench.tables import STDIN, Lines, Source, Table, Type

Peers = tuple[Contestant, ...]

GNU = "GNU tools"
GNU_SORT = f'sort --parallel={CORES} -T "$TMPDIR"'


def _polars(
    plan: Callable[[], pl.LazyFrame], feed: tuple[str, ...] = (), row_end: str = "\n"
) -> Peers:
    return (
        Library("Polars", Polars(plan, "streaming", row_end), feed),
        Library("Polars", Polars(plan, "in-memory", row_end), feed),
    )


def _engines(
    source: Source,
    plan: Callable[[], pl.LazyFrame],
    sql: str,
    *,
    clickhouse: str | None = None,
    feed: tuple[str, ...] = (),
) -> Peers:
    """The three engines. `$source` stands for the input; ClickHouse may need its own dialect."""
    dialect = (clickhouse or sql).replace("$source", source.clickhouse())
    return (
        *_polars(plan, feed),
        Library("DuckDB", DuckDB(sql.replace("$source", source.duckdb())), feed),
        Library("ClickHouse", ClickHouse(f"{dialect} {source.clickhouse_settings()}"), feed),
    )


def aggregate(path: str, function: str, kind: Type = Type.INT64) -> Peers:
    source = Table(path, {"value": kind})
    plan = partial(plans.aggregate, source, "mean" if function == "avg" else function)
    return _engines(source, plan, f"SELECT {function}(value) FROM $source")


def _mean(source: Table, key: str, value: str, feed: tuple[str, ...] = ()) -> Peers:
    present = f"HAVING count({value}) > 0" if source.nullable else ""
    sql = f"SELECT {key}, avg({value}) FROM $source GROUP BY {key} {present} ORDER BY {key}"
    return _engines(source, partial(plans.mean_by_key, source, key, value), sql, feed=feed)


def _scores(path: str) -> Table:
    return Table(path, {"key": Type.TEXT, "value": Type.INT32})


def mean_by_key(path: str, *, crlf: bool = False) -> Peers:
    return _mean(replace(_scores(path), crlf=crlf), "key", "value")


def weather(
    path: str,
    columns: tuple[str, ...] = WEATHER_COLUMNS,
    *,
    quoted: bool = False,
    feed: tuple[str, ...] = (),
) -> Peers:
    types = {name: {"DATE": Type.INT32, "TMP": Type.FLOAT}.get(name) for name in columns}
    source = Table(STDIN if feed else path, types, ",", header=True, quoted=quoted, nullable="TMP")
    return _mean(source, "DATE", "TMP", feed)


def gbk_mean(path: str) -> Peers:
    """Polars and DuckDB read through iconv. ClickHouse groups bytes, and decodes only the keys."""
    types = {"city": Type.TEXT, "item": None, "amount": Type.INT32}
    decoded, raw = Table(STDIN, types, ",", header=True), Table(path, types, ",", header=True)
    piped = _mean(decoded, "city", "amount", ("iconv", "-f", "gbk", "-t", "utf-8", path))
    sql = (
        f"SELECT convertCharset(city, 'gbk', 'utf-8') AS name, avg(amount) FROM {raw.clickhouse()}"
        f" GROUP BY city ORDER BY name {raw.clickhouse_settings()}"
    )
    others = (peer for peer in piped if peer.name != "ClickHouse")
    return (*others, Library("ClickHouse", ClickHouse(sql)))


def stats(path: str) -> Peers:
    source = Table(path, {"key": Type.TEXT, "value": Type.FLOAT}, ";")
    sql = "SELECT key, min(value), avg(value), max(value) FROM $source GROUP BY key ORDER BY key"
    return _engines(source, partial(plans.stats, source), sql)


def _over_words(source: Lines, plan: Callable[[Lines], pl.LazyFrame], sql: str) -> Peers:
    """`$words` stands for a table with a row for each word, in a column `key`."""
    duckdb = "(SELECT unnest(string_split(line, ' ')) AS key FROM $source)"
    clickhouse = "(SELECT arrayJoin(splitByChar(' ', line)) AS key FROM $source)"
    return _engines(
        source,
        partial(plan, source),
        sql.replace("$words", duckdb),
        clickhouse=sql.replace("$words", clickhouse),
    )


def wordcount(path: str) -> Peers:
    sql = "SELECT key, count(*) FROM $words GROUP BY key ORDER BY key"
    return _over_words(Lines(path), plans.wordcount, sql)


def top_words(path: str) -> Peers:
    sql = "SELECT key, count(*) AS n FROM $words GROUP BY key ORDER BY n DESC, key LIMIT 10"
    return _over_words(Lines(path), plans.top_words, sql)


def max_value(path: str) -> Peers:
    source = Lines(path)
    return _engines(
        source,
        partial(plans.max_value, source),
        "SELECT 'Max', max(TRY_CAST(word AS BIGINT))"
        " FROM (SELECT unnest(string_split(line, ' ')) AS word FROM $source)",
        clickhouse="SELECT 'Max', max(toInt64OrNull(arrayJoin(splitByChar(' ', line))))"
        " FROM $source",
    )


def sort(path: str) -> Peers:
    source = Lines(path)
    return _engines(source, partial(plans.sort, source), "SELECT line FROM $source ORDER BY line")


def gnu_sort(path: str, options: str) -> Peers:
    return (Shell(GNU, f"{GNU_SORT} {options} {path}"),)


def distinct(path: str) -> Peers:
    source = Lines(path)
    sql = "SELECT line FROM $source GROUP BY line ORDER BY line"
    return (*_engines(source, partial(plans.distinct, source), sql), *gnu_sort(path, "-S 2G -u"))


def count(path: str) -> Peers:
    source = Lines(path)
    engines = _engines(source, partial(plans.count, source), "SELECT count(*) FROM $source")
    return (*engines, Shell(GNU, f"wc -l < {path}"))


def top(path: str) -> Peers:
    source = _scores(path)
    sql = "SELECT key, value FROM $source ORDER BY value DESC, key LIMIT 10"
    return _engines(source, partial(plans.top, source), sql)


def grep(path: str, pattern: str) -> Peers:
    source = Lines(path)
    sql = "SELECT key, count(*) FROM (SELECT {} AS key FROM $source) GROUP BY key ORDER BY key"
    engines = _engines(
        source,
        partial(plans.grep, source, pattern),
        sql.format(f"unnest(regexp_extract_all(line, '{pattern}'))"),
        clickhouse=sql.format(f"arrayJoin(extractAll(line, '{pattern}'))"),
    )
    tally = r"""awk '{ n[$0]++ } END { for (key in n) print key "\t" n[key] }' | sort"""
    return (*engines, Shell("ripgrep", f"rg --no-config -o '{pattern}' {path} | {tally}"))


def join(left_path: str, right_path: str) -> Peers:
    """The right side's `serial` follows its input order, which SQL cannot otherwise keep."""
    text, number = Type.TEXT, Type.INT32
    left = Table(left_path, {"id": text, "name": text, "city": text}, ",", header=True)
    right = Table(right_path, {"serial": number, "id": text, "amount": number}, ",", header=True)
    sql = (
        "SELECT id, name, city, serial, amount FROM $source AS r JOIN {} AS l USING (id)"
        " ORDER BY id, serial"
    )
    engines = _engines(
        right,
        partial(plans.join, left, right),
        sql.format(left.duckdb()),
        clickhouse=sql.format(left.clickhouse()),
    )
    ordered = "<(tail -n +2 {0} | " + GNU_SORT + " -S 1G -s -t, -k{1},{1})"
    sides = f"{ordered.format(left_path, 1)} {ordered.format(right_path, 2)}"
    return (*engines, Shell(GNU, rf"join -t, -2 2 {sides} | tr , '\t'"))


def pv_uv(path: str) -> Peers:
    names = (
        "client",
        "ident",
        "user",
        "time",
        "zone",
        "request",
        "status",
        "size",
        "from",
        "agent",
    )
    table = Table(path, dict.fromkeys(names), " ", quoted=True)
    duckdb = (
        "SELECT strftime(strptime(day, '%d/%b/%Y'), '%Y%m%d'), count(*), count(DISTINCT client)"
        f" FROM (SELECT client, time[2:12] AS day FROM {table.duckdb()}) GROUP BY day ORDER BY 1"
    )
    clickhouse = (
        "SELECT toYYYYMMDD(parseDateTime(day, '%d/%b/%Y', 'UTC')), count(*), uniqExact(client)"
        " FROM (SELECT substringIndex(line, ' ', 1) AS client,"
        " substring(line, position(line, '[') + 1, 11) AS day FROM $source) GROUP BY day ORDER BY 1"
    )
    return _engines(Lines(path), partial(plans.pv_uv, table), duckdb, clickhouse=clickhouse)


def inverted_index(directory: str) -> Peers:
    source = Lines(f"{directory}/*.txt", named=True)
    return _engines(
        source,
        partial(plans.inverted_index, source),
        "SELECT key, array_to_string(list_sort(list(file || ':' || n)), ',')"
        " FROM (SELECT key, file, count(*) AS n"
        " FROM (SELECT unnest(string_split(line, ' ')) AS key, file FROM $source) GROUP BY ALL)"
        " GROUP BY key ORDER BY key",
        clickhouse="SELECT key, arrayStringConcat(arraySort(groupArray("
        f"concat('{directory}/', _file, ':', toString(n)))), ',')"
        " FROM (SELECT arrayJoin(splitByChar(' ', line)) AS key, _file, count(*) AS n"
        " FROM $source GROUP BY key, _file) GROUP BY key ORDER BY key",
    )


def unwrap_lines(path: str) -> Peers:
    """In the C locale, awk compares the three bytes of a line's last character."""
    awk = (
        'NF { sub(/^ +/, ""); last = substr($0, length($0) - 2);'
        r' ORS = last >= "一" && last <= "龥" ? "" : "\n"; print }'
    )
    polars = _polars(partial(plans.unwrap_lines, Lines(path)), row_end="")
    return (*polars, Shell(GNU, f"awk '{awk}' {path}"))
