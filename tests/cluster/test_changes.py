"""Inputs that are still being written, or that change under the job."""

import pytest

from cluster import samples
from cluster.command import Mrhost, fails, feed, finish, rows, wait_until
from cluster.servers import S3, Hdfs

Store = Hdfs | S3


@pytest.mark.parametrize("lines", [1, 1 << 19, 700_000], ids=["a line", "a block", "more"])
def test_a_file_that_is_open_is_refused(hdfs: Hdfs, mrhost: Mrhost, home: str, lines: int) -> None:
    path, count = f"{home}/log", ("run", "count", hdfs.url + home)
    for times, opening in enumerate(["create", "append"], 1):
        hdfs.tool(opening, path)
        hdfs.tool("write", path, "123", lines)
        fails(mrhost(*count, env=hdfs.env), 1, path, "still being written")
        hdfs.tool("close", path)
        assert rows(mrhost(*count, env=hdfs.env)) == b"%d\n" % (times * lines)


def test_a_file_whose_writer_has_no_block_yet_is_refused(
    hdfs: Hdfs, mrhost: Mrhost, home: str
) -> None:
    hdfs.put({f"{home}/whole": b"123\n" * (1 << 19)})
    for name, opening, count in (("empty", "create", 0), ("whole", "append", 1 << 19)):
        path = f"{home}/{name}"
        hdfs.tool(opening, path)
        fails(mrhost("run", "count", hdfs.url + path, env=hdfs.env), 1, "still being written")
        hdfs.tool("close", path)
        assert rows(mrhost("run", "count", hdfs.url + path, env=hdfs.env)) == b"%d\n" % count


def test_parity_is_not_taken_for_an_unfinished_block(hdfs: Hdfs, mrhost: Mrhost, home: str) -> None:
    hdfs.shell("-mkdir", home)
    hdfs.tool("code", home)
    # The parity of the first fills two whole blocks.
    files = {"a": samples.lines(12)[: (4 << 20) - 1] + b"\n", "b": samples.lines(3)}
    hdfs.put({f"{home}/{name}": text for name, text in files.items()})
    copy = ("run", "unwrap-lines", hdfs.url + home)
    assert rows(mrhost(*copy, env=hdfs.env)) == b"".join(files.values())
    hdfs.tool("create", f"{home}/c")
    hdfs.tool("write", f"{home}/c", "123", 1 << 20)
    wait_until(lambda: int(hdfs.shell("-du", f"{home}/c").split()[1]))
    fails(mrhost("run", "count", f"{hdfs.url}{home}/c", env=hdfs.env), 1, "still being written")
    hdfs.tool("close", f"{home}/c")
    assert rows(mrhost("run", "count", f"{hdfs.url}{home}/c", env=hdfs.env)) == b"%d\n" % (1 << 20)
    hdfs.remove(home)


@pytest.mark.parametrize("change", ["replace", "shrink", "remove"])
def test_a_file_that_changes_fails_the_job(
    store: Store, mrhost: Mrhost, home: str, change: str
) -> None:
    path, text = f"{home}/in", samples.lines(12)
    store.put({path: text})
    # The one thread stays in the pipe, with only the start of the file fetched.
    flags = ("--threads", 1, "-o", f"{store.url}{home}/out")
    run = mrhost.start("run", "count", "-", store.url + path, *flags, env=store.env)
    feed(run, samples.lines(3))
    if change == "remove":
        store.remove(path)
    else:
        store.put({path: text.replace(b"a", b"b") if change == "replace" else text[:100]})
    fails(finish(run), 1, path, "changed while the job ran")
    assert store.names(f"{home}/out") == []
