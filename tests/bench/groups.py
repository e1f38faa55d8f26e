"""The groups of measurements, each a series of the report's sections."""

import contextlib
import statistics
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench import languages, server, spark, works
from bench.contestants import Mrhost, RunError, Twins
from bench.hadoop import Hadoop
from bench.race import Track
from bench.reading import seconds_to_read
from bench.report import Check, Row, Section, at_least, at_most
from bench.storage import Storage
from bench.works import Work

CORE_TITLE = "Core works"
SPEED_UP = "The ratio is the fastest peer's time over mrhost's."
STARTUP_RUNS_FACTOR = 5
FIRST_RUN_SECONDS = 0.3
SAME_MEMORY = 1.25


@dataclass(frozen=True)
class Bench:
    track: Track
    runs: int
    patterns: tuple[str, ...]
    mrhost: Path | None
    """None when only the peers are run."""
    unlimited: Path | None
    own_wordcount: Path

    def core(self) -> Iterator[Section]:
        rows = self._rows(works.CORE, lambda work, row: self._versus(work, row, synced=True))
        ratios = [row.ratio for row in rows if row.ratio]
        if len(ratios) == len(works.CORE):
            mean = statistics.geometric_mean(ratios)
            check = at_least(mean, works.CORE_MEAN_TARGET)
            rows.append(Row("geometric mean", ratio=mean, check=check))
        note = f"{SPEED_UP} With `-o`, mrhost also syncs its output to disk, which no peer does."
        yield Section(CORE_TITLE, note, rows)

    def jobs(self) -> Iterator[Section]:
        note = f"{SPEED_UP} jieba runs on all cores, and its dictionary's loading is not timed."
        yield Section("Other jobs and inputs", note, self._rows(works.JOBS, self._versus))

    def shapes(self) -> Iterator[Section]:
        yield Section("Other shapes of data", SPEED_UP, self._rows(works.SHAPES, self._versus))

    def engine(self) -> Iterator[Section]:
        rows = self._rows([works.STARTUP], self._startup)
        rows += self._rows([works.STARTUP], self._first_run, "{}, first run ever", solo=True)
        yield Section("Start-up", f"Whole processes. {SPEED_UP}", rows)
        yield Section(
            "Sorting in little memory", SPEED_UP, self._rows([works.BOUNDED_SORT], self._versus)
        )
        yield Section(
            "A job's own combiner",
            "The ratio is the time with the job's own combiner and reducer over that with a fold.",
            self._rows([works.WORDCOUNT], self._own_combiner, "{}, own combiner", solo=True),
        )
        yield Section(
            "Threads",
            "The serial share is what Amdahl's law makes of the ratio. Two processes that share"
            " nothing show what the second core of this machine adds.",
            self._rows(works.CORE, self._threads, "{}, threads", solo=True),
        )
        if self.unlimited:
            yield Section(
                "The cost of the default limits",
                "The ratio is the time over that of a build that cannot stop a guest.",
                self._rows(works.CORE, self._limits, "{}, limits", solo=True),
            )
        first_of_input: dict[object, Work] = {}
        for work in (*works.CORE, *works.JOBS, *works.SHAPES):
            first_of_input.setdefault(work.inputs, work)
        yield Section(
            "Merely reading",
            "The time to copy each work's input out of the page cache, on all cores.",
            self._rows(first_of_input.values(), self._read, "{}, reading"),
        )

    def large(self) -> Iterator[Section]:
        smaller = {large.name: small for small, large in works.LARGE}
        rows = self._rows(
            (large for _, large in works.LARGE),
            lambda work, row: self._scaling(smaller[work.name], work, row),
            solo=True,
        )
        note = "At `--memory 64M`. The ratio is the time of one run over that on a tenth as much."
        yield Section("Ten times the input", note, rows)

    def server(self) -> Iterator[Section]:
        greedy = self.own_wordcount.with_name("greedy.wasm")
        return server.sections(self.track, self.mrhost, greedy, self.runs, self.patterns)

    def hadoop(self) -> Iterator[Section]:
        note = "Hadoop runs once, in local mode, and is timed as a whole process."
        yield Section("Hadoop", note, self._rows(works.CORE, self._hadoop, "{}, Hadoop"))

    def storage(self) -> Iterator[Section]:
        if self.mrhost:
            yield from Storage(self.track, self.runs, self._rows, self._ours).sections()

    def _rows(
        self,
        candidates: Iterable[Work],
        measure: Callable[[Work, Row], None],
        name: str = "{}",
        *,
        solo: bool = False,
    ) -> list[Row]:
        """Measures the selected works, going on after a failure. `solo` ones time no peer."""
        rows = []
        for work in candidates:
            row = Row(name.format(work.name))
            if self.patterns and not any(pattern in row.work for pattern in self.patterns):
                continue
            print(row.work, file=sys.stderr)
            row.input_bytes = self.track.prepare(work)
            try:
                if solo and not self.mrhost:
                    self.track.expected(work)
                    continue
                measure(work, row)
            except RunError as error:
                print(f"  failed: {error}", file=sys.stderr)
                row.error = str(error)
            rows.append(row)
        return rows

    def _ours(
        self,
        work: Work,
        name: str = "mrhost",
        *flags: str,
        binary: Path | None = None,
        job: str = "",
    ) -> Mrhost:
        """Runs the job on no data first, so that its compiled code is in the cache."""
        binary = binary or self.mrhost
        assert binary
        bundled, *options = work.job.split()
        job = job or bundled
        warm_up = Mrhost(name, binary, (job, *["/dev/null"] * len(work.inputs), *options))
        self.track.arena.clear()
        with contextlib.suppress(RunError):
            warm_up.run(self.track.arena)
        return Mrhost(name, binary, (job, *work.arguments()[1:], *flags), work.feed)

    def _versus(self, work: Work, row: Row, *, synced: bool = False, repeat: int = 1) -> None:
        ours = [self._ours(work)] if self.mrhost else []
        if ours and synced:
            ours.append(replace(ours[0], name="mrhost -o", to_directory=True))
        outcome = self.track.against_peers(work, ours, self.runs * repeat)
        row.seconds = outcome.ours | outcome.peers
        if ours:
            row.ratio = min(outcome.peers.values()) / outcome.ours["mrhost"]
            row.check = at_least(row.ratio, work.target)

    def _startup(self, work: Work, row: Row) -> None:
        self._versus(work, row, repeat=STARTUP_RUNS_FACTOR)

    def _first_run(self, work: Work, row: Row) -> None:
        cold = replace(self._ours(work), first_run=True)
        row.seconds = self.track.among(work, [cold], self.runs).ours
        row.check = Check(f"< {FIRST_RUN_SECONDS} s", row.seconds[cold.name] < FIRST_RUN_SECONDS)

    def _compare(self, work: Work, row: Row, first: Mrhost, second: Mrhost) -> float:
        row.seconds = self.track.among(work, [first, second], self.runs).ours
        row.ratio = row.seconds[first.name] / row.seconds[second.name]
        return row.ratio

    def _own_combiner(self, work: Work, row: Row) -> None:
        own = self._ours(work, "own combiner", job=str(self.own_wordcount))
        row.check = at_most(self._compare(work, row, own, self._ours(work, "fold")), 1.5)

    def _threads(self, work: Work, row: Row) -> None:
        one = self._ours(work, "1 thread", "--threads", "1")
        two = self._ours(work, "2 threads", "--threads", "2")
        twins = Twins("1 thread, twice at once", one)
        row.seconds = self.track.among(work, [one, two, twins], self.runs).ours
        row.ratio = row.seconds[one.name] / row.seconds[two.name]
        row.figures = {
            "serial share %": 100 * min(max(2 / row.ratio - 1, 0), 1),
            "two processes' ratio": 2 * row.seconds[one.name] / row.seconds[twins.name],
        }
        row.check = at_least(row.ratio, 1.8)

    def _limits(self, work: Work, row: Row) -> None:
        unlimited = self._ours(work, "no limits", binary=self.unlimited)
        self._compare(work, row, self._ours(work, "default limits"), unlimited)

    def _read(self, work: Work, row: Row) -> None:
        paths = [path for source in work.inputs for path in source.paths(self.track.arena.data)]
        row.seconds = {"read": statistics.median(seconds_to_read(paths) for _ in range(self.runs))}

    def _copy(self, work: Work) -> float:
        """The time to write as much as the input holds, with no work on it."""
        self.track.arena.clear()
        return self.track.arena.execute(["dd", f"if={work.inputs[0].name}", "bs=1M"])

    def _scaling(self, small: Work, large: Work, row: Row) -> None:
        for work, name, runs in ((small, "a tenth", self.runs), (large, "whole", 1)):
            self.track.prepare(work)
            bounded = replace(self._ours(work, name, "--memory", "64M"), measure_memory=True)
            outcome = self.track.among(work, [bounded], runs)
            row.seconds |= outcome.ours
            row.figures[f"{name}, peak RSS MB"] = outcome.peak_rss_bytes[name] / 1e6
        for work, name, runs in ((small, "copying a tenth", self.runs), (large, "copying it", 1)):
            self.track.prepare(work)
            row.seconds[name] = statistics.median(self._copy(work) for _ in range(runs))
        self.track.arena.clear()
        row.ratio = row.seconds["whole"] / row.seconds["a tenth"]
        time = at_most(row.ratio, 12)
        small_rss, large_rss = row.figures.values()
        memory = at_most(large_rss / small_rss, SAME_MEMORY)
        row.check = Check(f"{time.target}, RSS {memory.target}", time.met and memory.met)

    def _hadoop(self, work: Work, row: Row) -> None:
        hadoop = Hadoop.compiled(self.track.arena, work.arguments())
        if self.mrhost:
            row.seconds = self.track.among(work, [self._ours(work)], self.runs).ours
        row.seconds |= self.track.among(work, [hadoop], 1).ours
        if self.mrhost:
            row.ratio = row.seconds[hadoop.name] / row.seconds["mrhost"]


GROUPS: dict[str, Callable[[Bench], Iterator[Section]]] = {
    "core": Bench.core,
    "jobs": Bench.jobs,
    "shapes": Bench.shapes,
    "engine": Bench.engine,
    "large": Bench.large,
    "server": Bench.server,
    "storage": Bench.storage,
    "hadoop": Bench.hadoop,
    "languages": lambda b: languages.sections(b.track, b.mrhost, b.runs, b.patterns),
    "spark": lambda b: spark.sections(b.track, b.mrhost, b.runs, b.patterns),
}
DEFAULT_GROUPS = [
    name for name in GROUPS if name not in ("storage", "hadoop", "languages", "spark")
]
