"""The command line. The exit status is 1 if a contestant failed or answers disagreed."""

import argparse
import shutil
import sys
from pathlib import Path

from bench import chart
from bench.contestants import Arena
from bench.engines import CORES
from bench.groups import CORE_TITLE, DEFAULT_GROUPS, GROUPS, Bench
from bench.race import HOPELESS, Track
from bench.report import Report, describe_machine


def _path(text: str) -> Path:
    return Path(text).resolve()


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench", description="Times mrhost beside its peers.")
    add = parser.add_argument
    add("--mrhost", type=_path, default="target/release/mrhost", metavar="BINARY")
    add(
        "--data",
        type=_path,
        default="target/bench/data",
        metavar="DIR",
        help="where inputs are kept; results.md and results.json are written beside it",
    )
    add("--group", action="append", choices=GROUPS, help=f"(default: {', '.join(DEFAULT_GROUPS)})")
    add("-k", action="append", metavar="NAME", help="only rows whose name holds this; repeatable")
    add("--runs", type=int, default=3, metavar="N", help="median of N or more (default: 3)")
    add("--scale", type=float, default=1.0, help="shrink the inputs, as 0.01 does for a smoke run")
    add("--reuse-peers", action="store_true", help="take the peers' times from their last run")
    add("--peers-only", action="store_true", help="run only the peers, for --reuse-peers")
    add("--chart", type=_path, metavar="FILE", help="draw the core works as an SVG")
    add("--unlimited", type=_path, metavar="BINARY", help="a build without limits, to time theirs")
    add(
        "--own-wordcount",
        type=_path,
        default="target/guests/wasm32-wasip2/release/own_wordcount.wasm",
        metavar="FILE",
        help="a word count with its own combiner and reducer",
    )
    arguments = parser.parse_args()
    if arguments.runs < 1 or arguments.scale <= 0:
        parser.error("--runs and --scale must be positive")
    if not arguments.peers_only and not arguments.mrhost.is_file():
        parser.error(f"{arguments.mrhost} does not exist; build it, or pass --peers-only")
    if arguments.chart and "core" not in (arguments.group or DEFAULT_GROUPS):
        parser.error("--chart needs the group core")
    return arguments


def _notes(arguments: argparse.Namespace) -> list[str]:
    notes = [
        f"Times are medians of {arguments.runs} or more, with inputs in the page cache and equal"
        " answers written to a file. mrhost and command-line tools are timed as whole processes,"
        " and libraries for the query alone. Polars' time is that of the faster of its two engines."
        f" A peer over {HOPELESS}× slower than the best in the first round is run only once."
    ]
    if arguments.reuse_peers:
        notes.append("**The peers' times are reused from an earlier run, not taken side by side.**")
    if arguments.scale != 1:
        notes.append(f"**The inputs are scaled by {arguments.scale:g}: targets do not apply.**")
    return notes


def _bench(arguments: argparse.Namespace) -> Bench:
    root: Path = arguments.data
    data = root if arguments.scale == 1 else root / f"scale-{arguments.scale:g}"
    data.mkdir(parents=True, exist_ok=True)
    arena = Arena(data, scratch=root / ".scratch", code_cache=root / ".code-cache")
    return Bench(
        track=Track(arena, arguments.scale, arguments.reuse_peers),
        runs=arguments.runs,
        patterns=tuple(arguments.k or ()),
        mrhost=None if arguments.peers_only else arguments.mrhost,
        unlimited=arguments.unlimited,
        own_wordcount=arguments.own_wordcount,
    )


def _draw_chart(report: Report, path: Path) -> None:
    core = (row for s in report.sections if s.title == CORE_TITLE for row in s.rows)
    if rows := [row for row in core if row.seconds]:
        size = max(row.input_bytes or 0 for row in rows)
        title = f"Seconds for {size / 1e6:.0f} MB on {CORES} cores (shorter is better)"
        path.write_text(chart.draw(rows, title), "utf-8")


def main() -> int:
    arguments = _parse_arguments()
    bench = _bench(arguments)
    report = Report(describe_machine(arguments.mrhost), _notes(arguments))
    print(report.preamble(), flush=True)
    try:
        for group in arguments.group or DEFAULT_GROUPS:
            for section in GROUPS[group](bench):
                if section.rows:
                    report.sections.append(section)
                    print(section.markdown(), flush=True)
    finally:
        shutil.rmtree(bench.track.arena.scratch, ignore_errors=True)
    if not report.sections and not arguments.peers_only:
        print("bench: no work matches -k", file=sys.stderr)
        return 2
    report.write(arguments.data.parent)
    if arguments.chart:
        _draw_chart(report, arguments.chart)
    for error in report.errors():
        print(f"bench: {error}", file=sys.stderr)
    return 1 if report.errors() else 0


if __name__ == "__main__":
    sys.exit(main())
