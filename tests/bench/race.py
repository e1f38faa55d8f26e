"""Timing contestants in turn, and holding them to one answer."""

import json
import re
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.answers import Answer
from bench.contestants import Arena, Contestant, RunError, Sample
from bench.works import Work

# After the first round, a peer this many times slower than the best is not run again.
HOPELESS = 1.5
MOST_ROUNDS = 11
ENOUGH_SECONDS = 10


def rounds(least: int, enough_seconds: float = ENOUGH_SECONDS) -> Iterator[int]:
    """Short works vary most, so they get more rounds, unless just one is asked for."""
    started = time.monotonic()
    yield from range(least)
    for number in range(least, MOST_ROUNDS):
        if least == 1 or time.monotonic() - started > enough_seconds:
            return
        yield number


@dataclass
class Outcome:
    """Medians by contestant's name."""

    ours: dict[str, float] = field(default_factory=dict)
    peers: dict[str, float] = field(default_factory=dict)
    peak_rss_bytes: dict[str, int] = field(default_factory=dict)


@dataclass
class _Entry:
    contestant: Contestant
    samples: list[Sample] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(sample.seconds for sample in self.samples)


class _Record:
    """The peers' last times and answer for a work. It is void once an input has changed."""

    def __init__(self, work: Work, data: Path) -> None:
        self._path = data / "peers" / (re.sub(r"\W+", "-", work.name).strip("-") + ".npz")
        self._stamp = [(data / source.name).stat().st_mtime_ns for source in work.inputs]

    def load(self) -> tuple[dict[str, float], Answer] | None:
        if not self._path.exists():
            return None
        with np.load(self._path) as saved:
            facts = json.loads(str(saved["facts"]))
            if facts["stamp"] != self._stamp:
                return None
            return facts["seconds"], Answer(facts["digest"], saved["numbers"])

    def save(self, seconds: dict[str, float], answer: Answer) -> None:
        facts = json.dumps({"stamp": self._stamp, "seconds": seconds, "digest": answer.digest})
        self._path.parent.mkdir(exist_ok=True)
        partial = self._path.with_suffix(".partial.npz")
        np.savez(partial, facts=facts, numbers=answer.numbers)
        partial.replace(self._path)


@dataclass(frozen=True)
class Track:
    arena: Arena
    scale: float
    reuse_peers: bool

    def prepare(self, work: Work) -> int:
        """Puts the work's inputs on disk and in the page cache, and returns their size."""
        buffer = bytearray(1 << 20)
        for source in work.inputs:
            source.ensure(self.arena.data, self.scale)
            for path in source.paths(self.arena.data):
                with path.open("rb", buffering=0) as file:
                    while file.readinto(buffer):
                        pass
        return sum(source.size_bytes(self.arena.data) for source in work.inputs)

    def against_peers(self, work: Work, ours: Sequence[Contestant], runs: int) -> Outcome:
        record = _Record(work, self.arena.data)
        if self.reuse_peers and (saved := record.load()) and saved[0]:
            outcome = self.among(work, ours, runs)
            outcome.peers = saved[0]
            return outcome

        peers = [_Entry(peer) for peer in work.peers]
        expected = self._run(work, peers[0], None)
        for entry in peers[1:]:
            self._run(work, entry, expected)
        best = min(entry.seconds for entry in peers)
        peers = [
            entry for entry in peers if entry.seconds == _fastest(peers)[entry.contestant.name]
        ]
        rivals = [entry for entry in peers if entry.seconds <= HOPELESS * best]

        entries = [_Entry(contestant) for contestant in ours]
        try:
            for round_ in rounds(runs):
                for entry in rivals if round_ else ():
                    self._time(entry)
                for entry in entries:
                    self._run(work, entry, expected)
        finally:
            record.save(_fastest(peers), expected)
        return _outcome(entries, peers)

    def among(self, work: Work, ours: Sequence[Contestant], runs: int) -> Outcome:
        """Times no peer. The answer is the peers' last, or else one peer's."""
        expected = self.expected(work)
        entries = [_Entry(contestant) for contestant in ours]
        for _ in rounds(runs):
            for entry in entries:
                self._run(work, entry, expected)
        return _outcome(entries, [])

    def expected(self, work: Work) -> Answer:
        record = _Record(work, self.arena.data)
        if saved := record.load():
            return saved[1]
        # DuckDB spills when an input is too large for memory.
        peer = next((peer for peer in work.peers if peer.name == "DuckDB"), work.peers[0])
        answer = self._run(work, _Entry(peer), None)
        record.save({}, answer)
        return answer

    def _time(self, entry: _Entry) -> Sample:
        self.arena.clear()
        try:
            sample = entry.contestant.run(self.arena)
        except RunError as error:
            raise RunError(f"{entry.contestant.name}: {error}") from error
        print(f"  {entry.contestant.name}: {sample.seconds:.3f} s", file=sys.stderr)
        entry.samples.append(sample)
        return sample

    def _run(self, work: Work, entry: _Entry, expected: Answer | None) -> Answer:
        answer = work.form.read(self._time(entry).answer)
        if expected and (difference := answer.difference(expected)):
            raise RunError(f"{entry.contestant.name} disagrees with the peers: {difference}")
        return answer


def _fastest(entries: Sequence[_Entry]) -> dict[str, float]:
    seconds: dict[str, float] = {}
    for entry in entries:
        name = entry.contestant.name
        seconds[name] = min(entry.seconds, seconds.get(name, entry.seconds))
    return seconds


def _outcome(ours: Sequence[_Entry], peers: Sequence[_Entry]) -> Outcome:
    peaks = {e.contestant.name: max(s.peak_rss_bytes for s in e.samples) for e in ours}
    return Outcome(_fastest(ours), _fastest(peers), peaks)
