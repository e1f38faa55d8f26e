"""The programs that are timed. Each run is a new process, and leaves its answer in a file."""

import os
import pickle
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Protocol

from bench.engines import Query


class RunError(Exception):
    """A contestant failed, or gave another answer than the rest."""


@dataclass(frozen=True)
class Arena:
    """Where contestants run: `data` is their working directory, and `scratch` is theirs to fill."""

    data: Path
    scratch: Path
    code_cache: Path

    @property
    def out(self) -> Path:
        return self.scratch / "answer"

    def clear(self) -> None:
        """Also drops the last answer's dirty pages, whose write-back would slow the next run."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)

    def environment(self) -> dict[str, str]:
        return os.environ | {
            "LC_ALL": "C",
            "TMPDIR": str(self.scratch),
            "PYTHONPATH": str(Path(__file__).resolve().parent.parent),
            "MRHOST_CACHE_DIR": str(self.code_cache),
        }

    def execute(
        self, command: Sequence[str], stdin: IO[bytes] | None = None, **environment: str
    ) -> float:
        """Runs a command with its standard output in `out`, and returns the seconds it took."""
        environment = self.environment() | environment
        with self.out.open("wb") as out:
            start = time.perf_counter()
            try:
                process = subprocess.run(
                    command,
                    stdin=stdin or subprocess.DEVNULL,
                    stdout=out,
                    stderr=subprocess.PIPE,
                    cwd=self.data,
                    env=environment,
                )
            except OSError as error:
                raise RunError(str(error)) from error
            seconds = time.perf_counter() - start
        _require_success(process)
        return seconds


def _require_success(process: subprocess.CompletedProcess[bytes]) -> None:
    if process.returncode != 0:
        message = process.stderr.decode(errors="replace").strip()[-600:]
        raise RunError(f"exit status {process.returncode}: {message}")


@dataclass(frozen=True)
class Sample:
    seconds: float
    answer: Path
    peak_rss_bytes: int = 0


class Contestant(Protocol):
    @property
    def name(self) -> str:
        """The report's column. Of contestants that share one, the fastest is reported."""

    def run(self, arena: Arena) -> Sample: ...


@dataclass(frozen=True)
class Library:
    """An engine, timed for its query alone. `feed` is a command whose output it reads."""

    name: str
    query: Query
    feed: tuple[str, ...] = ()

    def run(self, arena: Arena) -> Sample:
        process = subprocess.run(
            [sys.executable, "-m", "bench.engines"],
            input=pickle.dumps((self.query, self.feed, arena.out)),
            capture_output=True,
            cwd=arena.data,
            env=arena.environment(),
        )
        _require_success(process)
        return Sample(float(process.stdout.split()[-1]), arena.out)


@dataclass(frozen=True)
class Shell:
    """A pipeline of command-line tools, timed whole."""

    name: str
    script: str

    def run(self, arena: Arena) -> Sample:
        return Sample(arena.execute(["bash", "-o", "pipefail", "-c", self.script]), arena.out)


@dataclass(frozen=True)
class Python:
    """A Python program, timed whole."""

    name: str
    source: str

    def run(self, arena: Arena) -> Sample:
        return Sample(arena.execute([sys.executable, "-c", self.source]), arena.out)


@dataclass(frozen=True)
class Mrhost:
    """`mrhost run`, timed as a whole process."""

    name: str
    binary: Path
    arguments: tuple[str, ...]
    feed: tuple[str, ...] = ()
    to_directory: bool = False
    first_run: bool = False
    measure_memory: bool = False

    def run(self, arena: Arena) -> Sample:
        command = [str(self.binary), "run", *self.arguments]
        answer, usage = arena.out, arena.scratch / "usage"
        if self.to_directory:
            answer = arena.scratch / "parts" / "part-r-00000"
            command += ["-o", str(answer.parent)]
        if self.measure_memory:
            # A direct child's peak would start from this process's own.
            command = ["time", "-f", "%M", "-o", str(usage), *command]
        cache = arena.scratch / "cache" if self.first_run else arena.code_cache
        cache.mkdir(mode=0o700, exist_ok=True)
        if self.feed:
            with subprocess.Popen(self.feed, stdout=subprocess.PIPE, cwd=arena.data) as feeder:
                seconds = arena.execute(command, feeder.stdout, MRHOST_CACHE_DIR=str(cache))
        else:
            seconds = arena.execute(command, MRHOST_CACHE_DIR=str(cache))
        return Sample(seconds, answer, int(usage.read_text()) * 1024 if self.measure_memory else 0)


@dataclass(frozen=True)
class Twins:
    """Two runs at once, which share nothing but the machine. Their time is the mean of both."""

    name: str
    each: Contestant

    def run(self, arena: Arena) -> Sample:
        other = replace(arena, scratch=arena.scratch / "twin")
        other.clear()
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(self.each.run, (arena, other))
        return replace(first, seconds=(first.seconds + second.seconds) / 2)
