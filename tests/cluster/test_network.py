"""S3 over a network that is slow, or that drops connections."""

import itertools
import signal
import subprocess
import time
from concurrent.futures import Future

import pytest

from cluster import samples
from cluster.command import Mrhost, finish, rows
from cluster.relay import Gate, relay
from cluster.servers import S3


@pytest.mark.parametrize("layout", ["{}", "{}/file"], ids=["files", "directories"])
def test_small_files_overlap_their_latencies(
    s3: S3, mrhost: Mrhost, home: str, layout: str
) -> None:
    s3.put({f"{home}/{layout.format(number)}": b"1\n" for number in range(100)})
    gate = Gate(16)
    with relay(s3.port, gate) as endpoint:
        env = s3.env | {"AWS_ENDPOINT_URL": endpoint}
        assert rows(mrhost("run", "sum", s3.url + home, "--threads", 1, env=env)) == b"100\n"
    assert gate.was_full


def test_connections_that_break_change_nothing(s3: S3, mrhost: Mrhost, home: str) -> None:
    s3.put({f"{home}/in": samples.lines(12)})
    answers, breaks = itertools.count(), []

    def judge(passed: int) -> bool:
        """Breaks the first few before they answer, and then any that has carried 3 MB."""
        breaks.append(next(answers) < 3 or passed > 3e6)
        return not breaks[-1]

    url = s3.url + home
    with relay(s3.port, judge) as endpoint:
        env = s3.env | {"AWS_ENDPOINT_URL": endpoint}
        rows(mrhost("run", "sort", f"{url}/in", "-o", f"{url}/out", env=env))
    assert sum(breaks) > 3
    assert s3.read_dir(f"{home}/out")["part-r-00000"] == samples.sorted_lines(12)


def test_a_listing_that_breaks_off_is_asked_for_again(s3: S3, mrhost: Mrhost, home: str) -> None:
    s3.put({f"{home}/{number:03}": b"1\n" for number in range(200)})
    breaks: list[bool] = []

    def judge(passed: int) -> bool:
        """Only the listing of all the files is so long."""
        breaks.append(passed > 20_000 and not any(breaks))
        return not breaks[-1]

    with relay(s3.port, judge, piece=4096) as endpoint:
        env = s3.env | {"AWS_ENDPOINT_URL": endpoint}
        assert rows(mrhost("run", "sum", s3.url + home, env=env)) == b"200\n"
    assert any(breaks)


OLD = {"_SUCCESS": b"", **{f"part-r-0000{part}": b"old\n" for part in range(3)}}
NEW = {"_SUCCESS": b"", "part-r-00000": b"a\t1\n", "part-r-00001": b"b\t1\n"}


class Mishap:
    """A run that replaces an output, and loses one of its answers or is killed before it."""

    def __init__(self, moment: int, *, kills: bool) -> None:
        self._moment, self._kills, self._answers = moment, kills, itertools.count()
        self._run = Future[subprocess.Popen[bytes]]()
        self.happened = False

    def _judge(self, _: int) -> bool:
        if next(self._answers) != self._moment:
            return True
        self.happened = True
        if self._kills:
            self._run.result().kill()
        return False

    def run(self, s3: S3, mrhost: Mrhost, out: str) -> subprocess.CompletedProcess[bytes]:
        s3.put({f"{out}/{name}": contents for name, contents in OLD.items()})
        with relay(s3.port, self._judge) as endpoint:
            flags = ("--reducers", 2, "-o", s3.url + out, "--overwrite")
            env = s3.env | {"AWS_ENDPOINT_URL": endpoint}
            self._run.set_result(mrhost.start("run", "wordcount", *flags, env=env))
            return finish(self._run.result(), b"a b\n")


def test_any_one_answer_may_be_lost(s3: S3, mrhost: Mrhost, home: str) -> None:
    for moment in itertools.count():
        mishap = Mishap(moment, kills=False)
        rows(mishap.run(s3, mrhost, f"{home}/{moment}"))
        assert s3.read_dir(f"{home}/{moment}") == NEW, moment
        if not mishap.happened:
            break
    assert moment > 15


def test_a_kill_at_any_moment_leaves_a_whole_output_or_the_mark(
    s3: S3, mrhost: Mrhost, home: str
) -> None:
    mixtures = 0
    for moment in itertools.count():
        mishap = Mishap(moment, kills=True)
        mishap.run(s3, mrhost, f"{home}/{moment}")
        left = s3.read_dir(f"{home}/{moment}")
        marks = [left.pop(name) for name in list(left) if name.startswith("_mrhost-commit-")]
        if left not in (OLD, NEW):
            assert marks and "_SUCCESS" not in left, (moment, left)
            mixtures += 1
        if not mishap.happened:
            break
    assert mixtures > 0


def test_an_interrupt_does_not_cut_a_slow_commit_short(s3: S3, mrhost: Mrhost, home: str) -> None:
    s3.put({f"{home}/{name}": contents for name, contents in OLD.items()})
    run, interrupts = Future[subprocess.Popen[bytes]](), list[int]()

    def judge(_: int) -> bool:
        if not interrupts and "_SUCCESS" not in s3.names(home):
            interrupts.append(signal.SIGINT)
            run.result().send_signal(signal.SIGINT)
            # Longer than an interrupted run is otherwise waited for.
            time.sleep(6)
        return True

    with relay(s3.port, judge) as endpoint:
        flags = ("--reducers", 2, "-o", s3.url + home, "--overwrite")
        env = s3.env | {"AWS_ENDPOINT_URL": endpoint}
        run.set_result(mrhost.start("run", "wordcount", *flags, env=env))
        finish(run.result(), b"a b\n")
    assert interrupts and s3.read_dir(home) == NEW
