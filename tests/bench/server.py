"""`mrhost serve`: many small jobs, a small job during a flood, and large jobs beside local runs."""

import math
import random
import shutil
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bench import works
from bench.contestants import Arena, Mrhost, RunError, Sample
from bench.race import Track
from bench.report import Check, Row, Section, at_most
from bench.server_client import Json, Server, Tenant, serving

TENANTS = 50
JOBS = 2000
ROUNDS = 3
JOBS_A_SECOND = 100
FLAT_MEMORY = 1.1
PROBES = 500
FLOOD_DEPTH = 200
P99_SECONDS = 1.0
OVER_LOCAL = 1.2


@dataclass(frozen=True)
class _SmallJob:
    """A word count of 1000 words that no other tenant has."""

    tenant: Tenant
    request: Json
    expected: bytes

    @staticmethod
    def of(server: Server, name: str) -> "_SmallJob":
        tenant, rng = server.tenant(name), random.Random(name)
        words = [f"{name}-{rng.randrange(100)}" for _ in range(1000)]
        text = tenant.upload("datasets", "\n".join(words).encode())
        rows = "".join(f"{word}\t{count}\n" for word, count in sorted(Counter(words).items()))
        tenant.hang_up()
        return _SmallJob(tenant, {"job": "wordcount", "inputs": [text]}, rows.encode())

    def seconds(self) -> float:
        """From its submission to the last byte of its result."""
        start = time.perf_counter()
        if self.tenant.result(self.tenant.run(self.request)).read() != self.expected:
            raise RunError("a small job gave a wrong result")
        return time.perf_counter() - start


def _percentiles(seconds: list[float]) -> dict[str, float]:
    return {
        "median": statistics.median(seconds),
        "p99": sorted(seconds)[math.ceil(0.99 * len(seconds)) - 1],
        "slowest": max(seconds),
    }


def _many_tenants(scale: float, server: Server, row: Row) -> None:
    jobs = [_SmallJob.of(server, f"t{number}") for number in range(TENANTS)]
    each = math.ceil(JOBS * scale / TENANTS)
    rates, resident = [], []
    with ThreadPoolExecutor(TENANTS) as pool:
        for _ in range(ROUNDS):
            start = time.perf_counter()
            list(pool.map(lambda job: [job.seconds() for _ in range(each)], jobs))
            rates.append(each * TENANTS / (time.perf_counter() - start))
            resident.append(server.resident_mb())
            print(f"  {rates[-1]:.0f} jobs a second, {resident[-1]:.1f} MB", file=sys.stderr)
    row.figures = {
        "jobs a second": min(rates),
        "RSS MB, first round": resident[0],
        "RSS MB, last round": resident[-1],
    }
    met = min(rates) >= JOBS_A_SECOND and resident[-1] <= FLAT_MEMORY * resident[0]
    row.check = Check(f"≥ {JOBS_A_SECOND}, RSS ≤ {FLAT_MEMORY}×", met)


def _alone(scale: float, server: Server, row: Row) -> None:
    job, seconds = _SmallJob.of(server, "modest"), []
    for _ in range(math.ceil(PROBES * scale)):
        seconds.append(job.seconds())
        # Two requests for each job stay within the default rate.
        time.sleep(0.01)
    row.seconds = _percentiles(seconds)


def _flooded(greedy: Path, scale: float, server: Server, row: Row) -> None:
    tenant, stop = server.tenant("greedy"), threading.Event()
    request = {
        "job": tenant.upload("plugins", greedy.read_bytes()),
        # A task for each of its threads.
        "inputs": [tenant.upload("datasets", b"a\n" * 64)],
        "engine": {"split_size": 2},
    }
    # Without a timeout, four spinning jobs would soon be all that ever runs.
    spinning = request | {"params": {"wants": "cpu"}, "limits": {"timeout": 3}}
    hungry = request | {"params": {"wants": "memory"}}

    def fill_queue() -> None:
        for _ in range(tenant.call("GET", "tenant")["queued_jobs"], FLOOD_DEPTH, 2):
            tenant.submit(spinning)
            tenant.submit(hungry)
            time.sleep(0.01)

    def flood() -> None:
        while not stop.wait(0.2):
            fill_queue()

    fill_queue()
    with ThreadPoolExecutor(1) as pool:
        flooding = pool.submit(flood)
        try:
            _alone(scale, server, row)
        finally:
            stop.set()
        flooding.result()
    usage = tenant.call("GET", "tenant")["total"]
    row.figures = {"flood's jobs ended": usage["jobs"], "flood's CPU s": usage["cpu_seconds"]}
    row.check = Check(f"p99 < {P99_SECONDS:g} s", row.seconds["p99"] < P99_SECONDS)


@dataclass(frozen=True)
class _Remote:
    """A job whose inputs are uploaded, timed until its result is on the server's disk."""

    tenant: Tenant
    request: Json
    downloads: list[float] = field(default_factory=list)
    name: str = "server"

    def run(self, arena: Arena) -> Sample:
        self.tenant.hang_up()
        start = time.perf_counter()
        job = self.tenant.run(self.request)
        ran = time.perf_counter()
        with arena.out.open("wb") as out:
            shutil.copyfileobj(self.tenant.result(job), out, 1 << 20)
        self.downloads.append(time.perf_counter() - ran)
        self.tenant.call("DELETE", f"jobs/{job['id']}")
        return Sample(ran - start, arena.out)


def _large(track: Track, work: works.Work, runs: int, server: Server, row: Row) -> None:
    row.input_bytes = track.prepare(work)
    tenant, start = server.tenant("large"), time.perf_counter()
    with (track.arena.data / work.inputs[0].name).open("rb") as file:
        remote = _Remote(tenant, {"job": work.job, "inputs": [tenant.upload("datasets", file)]})
    upload = time.perf_counter() - start
    # The server has put the job's code in the cache that this run reads.
    local = Mrhost("local", server.binary, work.arguments())
    synced = replace(local, name="local -o", to_directory=True)
    row.seconds = track.among(work, [local, synced, remote], runs).ours
    row.seconds |= {"upload": upload, "download": statistics.median(remote.downloads)}
    row.ratio = row.seconds[remote.name] / row.seconds[synced.name]
    row.check = at_most(row.ratio, OVER_LOCAL)


def sections(
    track: Track, mrhost: Path | None, greedy: Path, runs: int, patterns: tuple[str, ...]
) -> Iterator[Section]:
    def rows(measures: dict[str, Callable[[Server, Row], None]]) -> list[Row]:
        """Each has a new server."""
        chosen = [Row(name) for name in measures if any(part in name for part in patterns or [""])]
        for row in chosen if mrhost else ():
            print(row.work, file=sys.stderr)
            try:
                assert mrhost
                with serving(mrhost, track.arena) as server:
                    measures[row.work](server, row)
            except (RunError, OSError) as error:
                print(f"  failed: {error}", file=sys.stderr)
                row.error = str(error)
        return chosen if mrhost else []

    scale = min(track.scale, 1)
    yield Section(
        "A server's small jobs",
        f"{ROUNDS} rounds of {JOBS} jobs, each downloaded and checked. The rate is the slowest's.",
        rows({f"{TENANTS} tenants": partial(_many_tenants, scale)}),
    )
    yield Section(
        "A server's small job beside a flood",
        f"{PROBES} jobs in turn, from submission to the last byte of the result.",
        rows(
            {
                "small job, alone": partial(_alone, scale),
                "small job, in a flood": partial(_flooded, greedy, scale),
            }
        ),
    )
    yield Section(
        "A server's large jobs",
        "The ratio is the server's time over that of `-o`: both sync the result to disk.",
        rows({f"{work.name}, served": partial(_large, track, work, runs) for work in works.CORE}),
    )
