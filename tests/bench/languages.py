"""The word count that `mrhost new` writes in each language, beside the same job in mrjob."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench import inputs, queries, works
from bench.contestants import Arena, Mrhost, RunError, Sample
from bench.race import Track
from bench.report import Check, Row, Section, at_least

LANGUAGES = {"Rust": "rust", "Python": "python", "JavaScript": "js"}
WARM_START_SECONDS = 0.1
WARM_START_RUNS = 11
OVER_MRJOB = 2

_MRJOB = """
from mrjob.job import MRJob
from mrjob.protocol import TextProtocol

class WordCount(MRJob):
    OUTPUT_PROTOCOL = TextProtocol

    def mapper(self, _, line):
        for word in line.split():
            yield word, 1

    def combiner(self, word, counts):
        yield word, sum(counts)

    def reducer(self, word, counts):
        yield word, str(sum(counts))

if __name__ == "__main__":
    WordCount.run()
"""


@dataclass(frozen=True)
class _Mrjob:
    """mrjob's local runner, which starts a process for each core."""

    source: str
    name: str = "mrjob"

    def run(self, arena: Arena) -> Sample:
        script = arena.scratch / "wordcount.py"
        script.write_text(_MRJOB)
        flags = ["--runner=local", "--no-conf", "--no-bootstrap-mrjob", "--quiet"]
        flags.append(f"--python-bin={sys.executable}")
        seconds = arena.execute([sys.executable, str(script), *flags, self.source])
        # Its parts come in no order.
        arena.out.write_bytes(b"".join(sorted(arena.out.read_bytes().splitlines(keepends=True))))
        return Sample(seconds, arena.out)


def _build(arena: Arena, mrhost: Path, language: str) -> str:
    project = arena.data.parent / "projects" / f"count-{language}"
    shutil.rmtree(project, ignore_errors=True)
    arena.clear()
    arena.execute([str(mrhost), "new", str(project), "--lang", language])
    target = str(project.parent / "target")
    arena.execute([str(mrhost), "build", str(project)], CARGO_TARGET_DIR=target)
    return str(project / f"{project.name}.wasm")


def sections(
    track: Track, mrhost: Path | None, runs: int, only: tuple[str, ...]
) -> Iterator[Section]:
    if not mrhost:
        return
    work, tiny = (
        replace(works.WORDCOUNT, name=name, inputs=(source,), peers=queries.wordcount(source.name))
        for name, source in [
            ("languages", inputs.SMALL_WORDS),
            ("languages, start", inputs.ELEVEN_INTEGERS),
        ]
    )
    size, rows, starts = track.prepare(work), {}, []
    track.prepare(tiny)
    for name in (*LANGUAGES, "mrjob"):
        if only and not any(pattern in name for pattern in only):
            continue
        rows[name] = row = Row(name, size)
        try:
            if name == "mrjob":
                seconds = track.among(work, [_Mrjob(work.inputs[0].name)], 1).ours[name]
            else:
                wasm = _build(track.arena, mrhost, LANGUAGES[name])
                long, short = (Mrhost(name, mrhost, (wasm, w.inputs[0].name)) for w in (work, tiny))
                seconds = track.among(work, [long], runs).ours[name]
                start = track.among(tiny, [short], WARM_START_RUNS).ours[name]
                check = Check(f"< {WARM_START_SECONDS} s", start < WARM_START_SECONDS)
                starts.append(Row(name, seconds={"mrhost": start}, check=check))
            row.seconds, row.figures = {"whole process": seconds}, {"MB/s": size / seconds / 1e6}
        except RunError as error:
            row.error = str(error)
    if all(name in rows and rows[name].seconds for name in ("Python", "mrjob")):
        python = rows["Python"]
        python.ratio = python.figures["MB/s"] / rows["mrjob"].figures["MB/s"]
        python.check = at_least(python.ratio, OVER_MRJOB)
    note = (
        "The word count of `mrhost new`. The ratio is the time of mrjob, run once, over Python's."
    )
    yield Section("Languages", note, list(rows.values()))
    yield Section("Languages: a second run", "Whole processes, on 11 lines.", starts)
