"""Results as Markdown and JSON, with the hardware and versions."""

import json
import os
import platform
import re
import subprocess
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path

from bench.engines import CORES


@dataclass(frozen=True)
class Check:
    """A target, and whether it was met."""

    target: str
    met: bool


def at_least(ratio: float, target: float) -> Check:
    return Check(f"≥ {target:g}×", ratio >= target)


def at_most(ratio: float, target: float) -> Check:
    return Check(f"≤ {target:g}×", ratio <= target)


@dataclass
class Row:
    work: str
    input_bytes: int | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    """Measures other than time, with the unit in the name."""
    ratio: float | None = None
    check: Check | None = None
    error: str | None = None


@dataclass
class Section:
    title: str
    note: str
    rows: list[Row]

    def markdown(self) -> str:
        table = [_cells(row, self.rows) for row in self.rows]
        names = [name for name in table[0] if any(cells[name] for cells in table)]
        lines = [names, ["---", *["--:"] * (len(names) - 1)]]
        lines += [[cells[name] for name in names] for cells in table]
        text = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"## {self.title}\n\n{self.note}\n\n{text}\n"


def _cells(row: Row, rows: list[Row]) -> dict[str, str]:
    """The row's text under every column that any of `rows` has."""
    verdict = "" if row.check is None else "yes" if row.check.met else "**no**"
    return {
        "work": row.work,
        "input": "" if row.input_bytes is None else _size(row.input_bytes),
        **{f"{name} s": _number(row.seconds.get(name)) for r in rows for name in r.seconds},
        **{name: _number(row.figures.get(name)) for r in rows for name in r.figures},
        "ratio": "" if row.ratio is None else f"{row.ratio:.2f}×",
        "target": row.check.target if row.check else "",
        "met": "**failed**" if row.error else verdict,
    }


def _number(value: float | None) -> str:
    if value is None:
        return ""
    decimals = 4 if abs(value) < 0.01 else 3 if abs(value) < 1 else 2 if abs(value) < 10 else 1
    return f"{value:.{decimals}f}"


def _size(size: int) -> str:
    for unit, scale, decimals in (("GB", 10**9, 1), ("MB", 10**6, 0), ("kB", 10**3, 0)):
        if size >= scale:
            return f"{size / scale:.{decimals}f} {unit}"
    return f"{size} B"


def _version(*command: str) -> str:
    try:
        output = subprocess.run(command, capture_output=True, text=True).stdout
    except OSError:
        return "absent"
    return match[0] if (match := re.search(r"\d+(\.\d+)+", output)) else "unknown"


def describe_machine(mrhost: Path) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    libraries = {"Polars": "polars", "DuckDB": "duckdb", "chdb": "chdb", "jieba": "jieba"}
    return {
        "processor": f"{model[1] if model else platform.machine()}, {CORES} cores",
        "memory": f"{memory / 2**30:.0f} GiB",
        "system": f"{platform.system()} {platform.release().partition('-')[0]}",
        "mrhost": _version(str(mrhost), "--version"),
        **{name: metadata.version(package) for name, package in libraries.items()},
        "Python": platform.python_version(),
        "GNU coreutils": _version("sort", "--version"),
        "ripgrep": _version("rg", "--version"),
    }


@dataclass
class Report:
    machine: dict[str, str]
    notes: list[str]
    sections: list[Section] = field(default_factory=list)

    def preamble(self) -> str:
        machine = "; ".join(f"{name}: {value}" for name, value in self.machine.items())
        return "\n\n".join(["# Benchmark", machine + ".", *self.notes]) + "\n"

    def errors(self) -> list[str]:
        rows = (row for section in self.sections for row in section.rows)
        return [f"{row.work}: {row.error}" for row in rows if row.error]

    def write(self, directory: Path) -> None:
        parts = [self.preamble(), *(section.markdown() for section in self.sections)]
        (directory / "results.md").write_text("\n".join(parts), "utf-8")
        as_json = json.dumps(asdict(self), indent=2, ensure_ascii=False)
        (directory / "results.json").write_text(as_json + "\n", "utf-8")
