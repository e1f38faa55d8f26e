"""An output directory on both stores: its rules, and runs that fail, are killed or race."""

import json
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from cluster import samples
from cluster.command import Mrhost, fails, feed, finish, rows, wait_until
from cluster.servers import S3, Hdfs

Store = Hdfs | S3


def litter(store: Store, home: str) -> list[str]:
    uploads = store.uploads(home) if isinstance(store, S3) else []
    return uploads + [name for name in store.names(home) if name not in ("in", "out")]


def writing(store: Store, mrhost: Mrhost, home: str, *flags: object) -> subprocess.Popen[bytes]:
    """A run that has written much of its part, and waits for more input."""
    run = mrhost.start("run", "unwrap-lines", "-o", f"{store.url}{home}/out", *flags, env=store.env)
    feed(run, samples.lines(30))
    wait_until(lambda: litter(store, home))
    return run


def test_only_a_jobs_own_output_is_ever_replaced(store: Store, mrhost: Mrhost, home: str) -> None:
    store.put({f"{home}/in": b"1\n", f"{home}/bad": b"x\n", f"{home}/mine/thesis": b"text"})
    url = store.url + home

    def run(source: str, out: str, *flags: object) -> subprocess.CompletedProcess[bytes]:
        return mrhost("run", "sum", f"{url}/{source}", "-o", f"{url}/{out}", *flags, env=store.env)

    rows(run("in", "out", "--reducers", 2, "--compress", "gz"))
    old = store.read_dir(f"{home}/out")
    assert list(old) == ["_SUCCESS", "part-r-00000.gz", "part-r-00001.gz"]
    fails(run("in", "out"), 2, "--overwrite")
    assert run("bad", "out", "--overwrite").returncode == 1
    fails(run("out", "out/", "--overwrite"), 2, "would destroy the input")
    assert store.read_dir(f"{home}/out") == old
    rows(run("in", "out", "--overwrite"))
    assert store.read_dir(f"{home}/out") == {"_SUCCESS": b"", "part-r-00000": b"1\n"}
    fails(run("in", "mine", "--overwrite"), 2, "thesis")
    fails(run("in", "in", "--overwrite"), 2, "not a directory")
    assert run("bad", "new/deep/out").returncode == 1
    assert litter(store, home) == ["bad", "mine"]


def test_an_output_that_was_deleted_can_be_written_again(s3: S3, mrhost: Mrhost, home: str) -> None:
    for _ in range(2):
        rows(mrhost("run", "count", "-o", s3.url + home, env=s3.env))
        assert s3.read_dir(home) == {"_SUCCESS": b"", "part-r-00000": b"0\n"}
        s3.remove(home)


def test_an_input_is_known_under_another_address(hdfs: Hdfs, mrhost: Mrhost, home: str) -> None:
    hdfs.put({f"{home}/part-r-00000": b"1\n"})
    other = hdfs.url.replace("127.0.0.1", "localhost") + home
    refused = mrhost("run", "sum", f"hdfs://{home}", "-o", other, "--overwrite", env=hdfs.env)
    fails(refused, 2, "would destroy the input")


def test_what_replaces_a_private_directory_is_private(
    hdfs: Hdfs, mrhost: Mrhost, home: str
) -> None:
    hdfs.put({f"{home}/out/_SUCCESS": b""})
    hdfs.shell("-chmod", 750, f"{home}/out")
    hdfs.shell("-chmod", 640, f"{home}/out/_SUCCESS")
    hdfs.shell("-chgrp", "-R", "staff", f"{home}/out")
    replace = ("run", "count", "-o", f"{hdfs.url}{home}/out", "--overwrite")
    rows(mrhost(*replace, env=hdfs.env))
    assert hdfs.shell("-stat", "%a %g", f"{home}/out") == b"750 staff\n"
    assert hdfs.shell("-stat", "%a %g", f"{home}/out/part-r-00000") == b"640 staff\n"

    # Bob cannot give a directory to staff, so his own group gets none of its rights.
    hdfs.shell("-chown", "-R", "bob", home)
    hdfs.shell("-chmod", 750, f"{home}/out")
    rows(mrhost(*replace, env=hdfs.env | {"HADOOP_USER_NAME": "bob"}))
    assert hdfs.shell("-stat", "%a", f"{home}/out", f"{home}/out/part-r-00000") == b"700\n600\n"


@pytest.mark.parametrize(
    "entries",
    ["", "group::---,user:bob:rwx", "group:staff:rwx,mask::r-x", "default:user:bob:r-x"],
)
def test_an_access_control_list_is_copied_and_the_parents_is_not(
    hdfs: Hdfs, mrhost: Mrhost, home: str, entries: str
) -> None:
    out = f"{home}/out"
    hdfs.put({f"{out}/_SUCCESS": b""})
    hdfs.shell("-chmod", 750, out)
    if entries:
        hdfs.shell("-setfacl", "-m", entries, out)
    hdfs.shell("-setfacl", "-m", "default:user:eve:rwx", home)
    rights = hdfs.shell("-getfacl", out)
    rows(mrhost("run", "count", "-o", hdfs.url + out, "--overwrite", env=hdfs.env))
    assert hdfs.names(out) == ["_SUCCESS", "part-r-00000"]
    assert hdfs.shell("-getfacl", out) == rights
    assert b"eve" not in hdfs.shell("-getfacl", f"{out}/part-r-00000")


def test_an_output_that_was_set_aside_is_neither_read_twice_nor_missed(
    hdfs: Hdfs, mrhost: Mrhost, home: str
) -> None:
    aside = ".day2.replaced-0123456789abcdef"
    hdfs.put({f"{home}/day1/part-r-00000": b"1\n", f"{home}/{aside}/part-r-00000": b"10\n"})
    for pattern in ("", "/day*", "/*/part-*"):
        fails(mrhost("run", "sum", hdfs.url + home + pattern, env=hdfs.env), 2, "day2", aside)
    assert rows(mrhost("run", "sum", f"{hdfs.url}{home}/*1", env=hdfs.env)) == b"1\n"
    hdfs.put({f"{home}/day2/part-r-00000": b"100\n"})
    assert rows(mrhost("run", "sum", hdfs.url + home, env=hdfs.env)) == b"101\n"


@pytest.mark.parametrize("size", [(5 << 20) - 1, 5 << 20, (10 << 20) + 1])
def test_parts_that_end_at_the_edge_of_a_request(
    store: Store, mrhost: Mrhost, home: str, size: int
) -> None:
    text = samples.lines(30)[: size - 2] + b"x\n"
    run = mrhost.start("run", "unwrap-lines", "-o", f"{store.url}{home}/out", env=store.env)
    rows(finish(run, text))
    assert store.read_dir(f"{home}/out") == {"_SUCCESS": b"", "part-m-00000": text}


def test_many_parts_and_empty_ones(store: Store, mrhost: Mrhost, home: str) -> None:
    flags = ("--reducers", 50, "-o", f"{store.url}{home}/out")
    rows(finish(mrhost.start("run", "wordcount", *flags, env=store.env), b"a b c a\n"))
    parts = store.read_dir(f"{home}/out")
    assert len(parts) == 51 and sorted(filter(None, parts.values())) == [
        b"a\t2\n",
        b"b\t1\n",
        b"c\t1\n",
    ]


def test_a_job_that_fails_or_is_interrupted_leaves_nothing(
    store: Store, mrhost: Mrhost, home: str
) -> None:
    assert finish(writing(store, mrhost, home), b"\xff\n").returncode == 1
    assert litter(store, home) == store.names(home) == []
    run = writing(store, mrhost, home)
    run.send_signal(signal.SIGINT)
    # The end of its input could otherwise overtake the signal.
    run.wait(240)
    assert finish(run).returncode == -signal.SIGINT
    assert litter(store, home) == store.names(home) == []


def test_a_killed_run_leaves_the_old_output(store: Store, mrhost: Mrhost, home: str) -> None:
    old = {"_SUCCESS": b"", "part-m-00000": b"old\n"}
    store.put({f"{home}/out/{name}": contents for name, contents in old.items()})
    run = writing(store, mrhost, home, "--overwrite")
    run.kill()
    finish(run)
    assert store.read_dir(f"{home}/out") == old
    assert rows(mrhost("run", "sort", store.url + home, env=store.env)) == b"old\n"


def test_what_a_killed_run_left_goes_after_a_day(hdfs: Hdfs, mrhost: Mrhost, home: str) -> None:
    hdfs.put({f"{home}/.mrhost-staging-{age}/parts/part-r-00000": b"1\n" for age in ("new", "old")})
    hdfs.shell("-touch", "-m", "-t", "20200101:000000", f"{home}/.mrhost-staging-old")
    rows(mrhost("run", "count", "-o", f"{hdfs.url}{home}/out", env=hdfs.env))
    assert litter(hdfs, home) == [".mrhost-staging-new"]


def test_a_commit_that_was_cut_short_is_neither_read_nor_replaced(
    s3: S3, mrhost: Mrhost, home: str
) -> None:
    home += "/Bob's out"
    s3.put({f"{home}/_mrhost-commit-1": b"another run", f"{home}/part-r-00001": b"1\n"})
    refusals = []
    for pattern in ("", "/part-*"):
        refusals.append(mrhost("run", "sum", s3.url + home + pattern, env=s3.env))
    again = ("run", "count", "-o", s3.url + home, "--overwrite")
    for refused in [*refusals, mrhost(*again, env=s3.env)]:
        fails(refused, 2, "--overwrite")
        remedy = shlex.split(refused.stderr.decode().split("`")[1])
        assert remedy == ["aws", "s3", "rm", f"{s3.url}{home}/_mrhost-commit-1"]
    s3.request("DELETE", f"{home}/_mrhost-commit-1")
    rows(mrhost(*again, env=s3.env))
    assert s3.read_dir(home) == {"_SUCCESS": b"", "part-r-00000": b"0\n"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_runs_that_end_at_once_do_not_mix(
    store: Store, mrhost: Mrhost, home: str, overwrite: bool
) -> None:
    for attempt in range(4):
        out = f"{home}/{attempt}/out"
        flags = ("-o", store.url + out, *["--overwrite"] * overwrite)
        runs = [
            mrhost.start("run", "wordcount", "--reducers", 6 + n, *flags, env=store.env)
            for n in range(3)
        ]
        for n, run in enumerate(runs):
            feed(run, "".join(f"{n}-{word}{' ' * 4000}\n" for word in range(600)).encode())
        for run in runs:
            assert run.stdin
            run.stdin.close()
            run.stdin = None
        ends = [finish(run) for run in runs]
        parts = store.read_dir(out)
        (winner,) = {int(line[:1]) for part in parts.values() for line in part.splitlines()}
        assert list(parts) == ["_SUCCESS", *(f"part-r-{part:05}" for part in range(6 + winner))]
        assert b"".join(parts.values()).count(b"\n") == 600
        for n, end in enumerate(ends):
            if overwrite or n == winner:
                rows(end)
            else:
                fails(end, 1, "--overwrite")
        assert litter(store, f"{home}/{attempt}") == []


def test_memory_stays_bounded(store: Store, mrhost: Mrhost, home: str, tmp_path: Path) -> None:
    store.put({f"{home}/in/{copy}": samples.lines(30) for copy in range(8)})
    url, report = store.url + home, tmp_path / "report"

    def peak(job: str, threads: int, *flags: str) -> int:
        budget = ("--memory", "64M", "--threads", threads, "--report", report)
        rows(mrhost("run", job, f"{url}/in", *budget, *flags, env=store.env))
        return int(json.loads(report.read_text())["limits"]["process_memory_bytes"]["used"])

    assert peak("sort", 8, "-o", f"{url}/out") < 160e6
    assert rows(mrhost("run", "distinct", f"{url}/out", env=store.env)) == samples.sorted_lines(30)
    # What is read ahead does not grow with the threads.
    assert peak("count", 32) < 110e6
    store.remove(home)
