"""`mrhost run --spark` beside Spark's own DataFrame API, on one standalone cluster."""

import hashlib
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench import inputs, works
from bench.contestants import Arena, RunError
from bench.race import Track
from bench.report import Row, Section, at_least
from cluster.servers.spark import SETTINGS, Spark

TARGET = 2
MEMORY = "4g"
# Four times the core works' inputs.
WORKS = [
    replace(work, inputs=(replace(source, name=f"2g-{source.name}", rows=4 * source.rows),))
    for work, source in [(works.WORDCOUNT, inputs.WORDS), (works.SORT, inputs.LINES)]
]


def _digest(directory: Path, *, ordered: bool) -> str:
    digest, parts = hashlib.sha256(), sorted(directory.glob("part-*"))
    if not ordered:
        lines = (line for part in parts for line in part.read_bytes().splitlines(keepends=True))
        digest.update(b"".join(sorted(lines)))
    for part in parts if ordered else ():
        with part.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _race(
    arena: Arena, spark: Spark, mrhost: Path, work: works.Work, runs: int
) -> dict[str, float]:
    source, out = str(arena.data / work.inputs[0].name), arena.scratch / "parts"
    settings = [f"{key}={value}" for key, value in SETTINGS.items()]
    settings.append(f"spark.executor.memory={MEMORY}")
    ours = [str(mrhost), "run", work.job, source, "-o", str(out), "--spark", spark.url]
    ours += [f"--spark-conf={setting}" for setting in settings]
    theirs = [f"{spark.env['SPARK_HOME']}/bin/spark-submit", "--master", spark.url]
    theirs += [word for setting in settings for word in ("--conf", setting)]
    theirs += [str(Path(__file__).resolve().with_name("frames.py")), work.job, source, str(out)]
    commands = {"mrhost --spark": ours, "DataFrame": theirs}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    digests = set()
    for _ in range(runs):
        for name, command in commands.items():
            arena.clear()
            seconds[name].append(arena.execute(command, None, **spark.env))
            print(f"  {name}: {seconds[name][-1]:.3f} s", file=sys.stderr)
            digests.add(_digest(out, ordered=work.job == "sort"))
    if len(digests) > 1:
        raise RunError("the answers differ")
    return {name: statistics.median(times) for name, times in seconds.items()}


def sections(
    track: Track, mrhost: Path | None, runs: int, only: tuple[str, ...]
) -> Iterator[Section]:
    if not mrhost:
        return
    rows = []
    with (
        tempfile.TemporaryDirectory(dir=track.arena.data) as root,
        Spark(Path(root), track.arena.code_cache, MEMORY) as spark,
    ):
        for work in WORKS:
            if only and not any(pattern in work.name for pattern in only):
                continue
            print(work.name, file=sys.stderr)
            rows.append(row := Row(work.name, track.prepare(work)))
            try:
                row.seconds = _race(track.arena, spark, mrhost, work, runs)
                row.ratio = row.seconds["DataFrame"] / row.seconds["mrhost --spark"]
                row.check = at_least(row.ratio, TARGET)
            except RunError as error:
                row.error = str(error)
    note = "Whole applications, start-up included, on a master and two workers with a core each."
    yield Section("Spark", note, rows)
