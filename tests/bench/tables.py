"""How each engine reads an input: a declared schema, and no quoting where there is none."""

import os
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import polars as pl

STDIN = "/dev/stdin"


def _s3_settings(path: str) -> dict[str, str] | None:
    """The server and the keys for a path on S3. Without them an engine would call other hosts."""
    names = ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")
    return {name.lower(): os.environ[name] for name in names} if path.startswith("s3://") else None


class Type(Enum):
    """A column's type, as DuckDB and ClickHouse name it."""

    TEXT = ("VARCHAR", "String")
    INT32 = ("INTEGER", "Int32")
    INT64 = ("BIGINT", "Int64")
    FLOAT = ("DOUBLE", "Float64")


POLARS_TYPES = {
    Type.TEXT: pl.String(),
    Type.INT32: pl.Int32(),
    Type.INT64: pl.Int64(),
    Type.FLOAT: pl.Float64(),
}


@dataclass(frozen=True)
class Table:
    """Delimited text. A column of no type is one that no query reads."""

    path: str
    columns: dict[str, Type | None]
    separator: str = "\t"
    header: bool = False
    quoted: bool = False
    crlf: bool = False
    nullable: str | None = None
    """The column in which `N/A` is a missing value."""

    def duckdb(self) -> str:
        columns = {name: (kind or Type.TEXT).value[0] for name, kind in self.columns.items()}
        quote = '"' if self.quoted else ""
        newline = r"\r\n" if self.crlf else r"\n"
        missing = ", nullstr = 'N/A'" if self.nullable else ""
        return (
            f"read_csv('{self.path}', auto_detect = false, columns = {columns},"
            f" delim = '{self.separator}', header = {self.header}, new_line = '{newline}',"
            f" quote = '{quote}', escape = '{quote}'{missing})"
        )

    def clickhouse(self) -> str:
        """The table expression; `clickhouse_settings` must end the query."""
        form = ("TSV" if self.separator == "\t" else "CSV") + ("WithNames" if self.header else "")
        columns = []
        for name, kind in self.columns.items():
            if kind or not self.header:
                spelled = (kind or Type.TEXT).value[1]
                columns.append(
                    f"{name} Nullable({spelled})" if name == self.nullable else f"{name} {spelled}"
                )
        schema = f"{form}, '{', '.join(columns)}'"
        if settings := _s3_settings(self.path):
            endpoint, key, secret, _ = settings.values()
            return (
                f"s3('{endpoint}{self.path.removeprefix('s3:/')}', '{key}', '{secret}', {schema})"
            )
        return f"file('{self.path}', {schema})"

    def clickhouse_settings(self) -> str:
        settings = [
            f"format_csv_delimiter = '{self.separator}'",
            f"format_csv_allow_double_quotes = {self.quoted}",
            f"input_format_tsv_crlf_end_of_line = {self.crlf}",
            "input_format_null_as_default = 0",
            "input_format_csv_detect_header = 0",
            "input_format_tsv_detect_header = 0",
            "input_format_csv_trim_whitespaces = 0",
        ]
        if self.nullable:
            settings.append("format_csv_null_representation = 'N/A'")
        return "SETTINGS " + ", ".join(settings)

    def polars(self) -> pl.LazyFrame:
        return pl.scan_csv(
            Path(STDIN).read_bytes() if self.path == STDIN else self.path,
            schema={name: POLARS_TYPES[kind or Type.TEXT] for name, kind in self.columns.items()},
            separator=self.separator,
            has_header=self.header,
            quote_char='"' if self.quoted else None,
            null_values={self.nullable: "N/A"} if self.nullable else None,
            storage_options=_s3_settings(self.path),
        )


@dataclass(frozen=True)
class Lines:
    """Whole lines, in a column `line`; with `named`, their file is in a column `file`."""

    path: str
    named: bool = False

    def duckdb(self) -> str:
        table = Table(self.path, {"line": Type.TEXT}).duckdb()
        return table.removesuffix(")") + ", filename = 'file')" if self.named else table

    def clickhouse(self) -> str:
        return f"file('{self.path}', LineAsString, 'line String')"

    def clickhouse_settings(self) -> str:
        """Lines need no parsing, so one reader is faster than parallel parsers."""
        return "SETTINGS input_format_parallel_parsing = 0"

    def polars(self) -> pl.LazyFrame:
        return pl.scan_lines(
            self.path, name="line", include_file_paths="file" if self.named else None
        )


Source = Table | Lines
