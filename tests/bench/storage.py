"""The core works on HDFS and S3, whose servers share the machine's cores with the contestants."""

import os
import shutil
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Protocol, TypeVar
from unittest import mock

from bench import inputs, queries, works
from bench.contestants import Arena, Mrhost, Sample
from bench.race import ENOUGH_SECONDS, Track, rounds
from bench.report import Check, Row, Section, at_least, at_most
from bench.works import Work
from cluster.servers import S3, Hdfs, clean_environment

HDFS_TARGET = 1.2
S3_TARGET = 2
BOUND_MB = 160
# A JVM is slow until it has compiled what it runs, and each client has it run other code.
WARM_UPS = 2

Server = TypeVar("Server", Hdfs, S3)


class Rows(Protocol):
    def __call__(
        self, candidates: list[Work], measure: Callable[[Work, Row], None], name: str, /
    ) -> list[Row]: ...


@dataclass(frozen=True)
class ToStore:
    """mrhost with `-o` on a store. Its answer is fetched afterwards, by another client."""

    name: str
    mrhost: Mrhost
    store: Hdfs | S3

    def run(self, arena: Arena) -> Sample:
        arguments = (*self.mrhost.arguments, "-o", f"{self.store.url}/out")
        sample = replace(self.mrhost, arguments=arguments).run(arena)
        self.store.get_file("/out/part-r-00000", sample.answer)
        self.store.remove("/out")
        return sample


@dataclass
class Storage:
    track: Track
    runs: int
    rows: Rows
    ours: Callable[[Work], Mrhost]
    uploaded: set[tuple[str, str]] = field(default_factory=set)

    def sections(self) -> Iterator[Section]:
        with self._serving(lambda root: Hdfs(root, jvm=("-Xmx1g",))) as hdfs:
            yield Section(
                "From HDFS to HDFS",
                "The ratio is the time on HDFS over the sum of the local time and the time to"
                " merely stream the input and the output.",
                self.rows(list(works.CORE), lambda w, row: self._on_hdfs(hdfs, w, row), "{}, HDFS"),
            )
            bounded = self._bounded(hdfs, "{} in 64M, HDFS")
        with self._serving(S3) as s3:
            yield Section(
                "From S3",
                "The ratio is the faster peer's time over mrhost's, all reading from one server.",
                self.rows(
                    [works.SUM, works.WEATHER], lambda w, row: self._from_s3(s3, w, row), "{}, S3"
                ),
            )
            bounded += self._bounded(s3, "{} in 64M, S3")
        yield Section("Stores in little memory", "From a store to it, at `--memory 64M`.", bounded)

    @contextmanager
    def _serving(self, make: Callable[[Path], Server]) -> Iterator[Server]:
        """Runs a server, and gives every contestant its settings and no others."""
        root = self.track.arena.data / ".server"
        shutil.rmtree(root, ignore_errors=True)
        peers = {"AWS_ALLOW_HTTP": "true", "AWS_EC2_METADATA_DISABLED": "true"}
        try:
            with (
                make(root) as server,
                mock.patch.dict(os.environ, clean_environment() | server.env | peers, clear=True),
            ):
                yield server
        finally:
            shutil.rmtree(root, ignore_errors=True)

    def _reading(self, store: Hdfs | S3, work: Work, *flags: str) -> Mrhost:
        """The work with its input on the store."""
        (source,), local = work.inputs, self.ours(work)
        if (store.url, source.name) not in self.uploaded:
            store.put_file(f"/{source.name}", self.track.arena.data / source.name)
            self.uploaded.add((store.url, source.name))
            os.sync()
        return replace(local, arguments=(work.job, f"{store.url}/{source.name}", *flags))

    def _stream(self, store: Hdfs | S3, work: Work, *output: str) -> float:
        program = self.ours(work).binary.parent / "examples" / "stream"
        command = [str(program), store.url, f"/{work.inputs[0].name}", *output]
        seconds = self.track.arena.execute(command)
        store.remove("/streamed")
        return seconds

    def _on_hdfs(self, hdfs: Hdfs, work: Work, row: Row) -> None:
        arena, local = self.track.arena, replace(self.ours(work), name="local")
        remote = ToStore("on HDFS", self._reading(hdfs, work), hdfs)
        answer = local.run(arena).answer.replace(arena.data / ".server" / "answer")
        samples: list[dict[str, float]] = []
        for _ in chain(range(WARM_UPS), rounds(self.runs, 3 * ENOUGH_SECONDS)):
            samples.append(self.track.among(work, [remote, local], 1).ours)
            samples[-1]["streaming"] = self._stream(hdfs, work, str(answer), "/streamed")
        del samples[:WARM_UPS]
        row.seconds = {name: statistics.median(s[name] for s in samples) for name in samples[0]}
        row.ratio = row.seconds["on HDFS"] / (row.seconds["local"] + row.seconds["streaming"])
        row.check = at_most(row.ratio, HDFS_TARGET)

    def _from_s3(self, s3: S3, work: Work, row: Row) -> None:
        ours, url = self._reading(s3, work), f"{s3.url}/{work.inputs[0].name}"
        if work is works.SUM:
            peers = queries.aggregate(url, "sum")
        else:
            peers = queries.weather(url, inputs.WEATHER.header)
        # DuckDB would have to download an extension.
        work = replace(work, name=row.work, peers=tuple(p for p in peers if p.name != "DuckDB"))
        streaming = [self._stream(s3, work) for _ in range(1 + self.runs)][1:]
        outcome = self.track.against_peers(work, [ours], self.runs)
        row.seconds = outcome.ours | outcome.peers | {"streaming": statistics.median(streaming)}
        row.ratio = min(outcome.peers.values()) / outcome.ours[ours.name]
        row.check = at_least(row.ratio, S3_TARGET)

    def _bounded(self, store: Hdfs | S3, name: str) -> list[Row]:
        def measure(work: Work, row: Row) -> None:
            ours = replace(self._reading(store, work, "--memory", "64M"), measure_memory=True)
            outcome = self.track.among(work, [ToStore(ours.name, ours, store)], 1)
            peak = outcome.peak_rss_bytes[ours.name] / 1e6
            row.seconds, row.figures = outcome.ours, {"peak RSS MB": peak}
            row.check = Check(f"< {BOUND_MB} MB", peak < BOUND_MB)

        return self.rows([works.MEAN_BY_KEY, works.SORT], measure, name)
