"""Servers that die, and replicas that rot."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster import samples
from cluster.command import Mrhost, fails, feed, finish, rows, wait_until
from cluster.servers import S3, Hdfs
from cluster.servers.hdfs import write_settings


@pytest.fixture
def mortal(hdfs: Hdfs) -> Iterator[Hdfs]:
    yield hdfs
    hdfs.revive()


@pytest.fixture(scope="module")
def late(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Hdfs]:
    """A cluster whose DataNode reports what it has stored only every three seconds."""
    root = tmp_path_factory.mktemp("late")
    with Hdfs(root, 1, {"dfs.blockreport.incremental.intervalMsec": 3000}) as cluster:
        yield cluster
    shutil.rmtree(root)


def corrupt(replica: Path) -> None:
    with replica.open("r+b") as file:
        file.seek(300_000)
        file.write(b"rot")


def test_a_corrupt_replica_changes_nothing_until_none_is_left(
    hdfs: Hdfs, mrhost: Mrhost, home: str
) -> None:
    hdfs.put({f"{home}/in": samples.lines(12)})
    blocks, sort = hdfs.replicas(f"{home}/in"), ("run", "sort", f"{hdfs.url}{home}/in")
    assert [len(replicas) for replicas in blocks] == [2] * 6
    # Both DataNodes hold bad blocks, and the NameNode names them in any order.
    for number, replicas in enumerate(blocks):
        corrupt(replicas[number % 2])
    for _ in range(3):
        assert rows(mrhost(*sort, env=hdfs.env)) == samples.sorted_lines(12)
    corrupt(blocks[2][1])
    failed = mrhost(*sort, "-o", f"{hdfs.url}{home}/out", env=hdfs.env)
    fails(failed, 1, f"{home}/in", "every replica is corrupt", "hdfs fsck")
    assert hdfs.names(home) == ["in"]


@pytest.mark.parametrize("victim", [0, 1])
def test_a_data_node_that_dies_changes_nothing(
    mortal: Hdfs, mrhost: Mrhost, home: str, victim: int
) -> None:
    text, url = samples.lines(30), mortal.url + home
    mortal.put({f"{home}/in": text})
    # One is killed in the middle of its part, and the other before it has written anything.
    flags = ("-", f"{url}/in", "--threads", 1, "-o")
    copying = mrhost.start("run", "unwrap-lines", *flags, f"{url}/copied", env=mortal.env)
    sorting = mrhost.start(
        "run", "distinct", "--reducers", 4, *flags, f"{url}/sorted", env=mortal.env
    )
    for run in (copying, sorting):
        feed(run, text)
    mortal.data_nodes[victim].kill()
    rows(finish(copying))
    rows(finish(sorting))
    assert mortal.read_dir(f"{home}/copied") == {"_SUCCESS": b"", "part-m-00000": text * 2}
    parts = mortal.read_dir(f"{home}/sorted")
    assert len(parts) == 5 and b"".join(parts.values()).count(b"\n") == text.count(b"\n")
    assert set(b"".join(parts.values()).splitlines()) == set(text.splitlines())
    assert mortal.shell("-stat", "%r", f"{home}/copied/part-m-00000") == b"2\n"
    assert mortal.names(home) == ["copied", "in", "sorted"]


def test_a_cluster_of_three_needs_no_spare_data_node(mrhost: Mrhost, tmp_path: Path) -> None:
    text = samples.lines(30)
    with Hdfs(tmp_path / "three", 3) as hdfs:
        run = mrhost.start("run", "unwrap-lines", "-o", f"{hdfs.url}/out", env=hdfs.env)
        # More of its block has been sent than is kept in memory.
        feed(run, text * 2)
        hdfs.data_nodes[0].kill()
        rows(finish(run, text))
        hdfs.get_file("/out/part-m-00000", tmp_path / "part")
    assert (tmp_path / "part").read_bytes() == text * 3
    shutil.rmtree(tmp_path / "three")


@pytest.mark.parametrize(
    ("victims", "reading", "writing"),
    [
        ("data_nodes", "every replica", "the DataNodes do not take"),
        ("name_node", "cannot reach the NameNode", "cannot reach the NameNode"),
    ],
)
def test_losing_the_cluster_fails_the_job(
    mortal: Hdfs, mrhost: Mrhost, home: str, victims: str, reading: str, writing: str
) -> None:
    url = mortal.url + home
    mortal.put({f"{home}/in": samples.lines(12)})
    flags = ("--threads", 1, "-o")
    reader = mrhost.start("run", "count", "-", f"{url}/in", *flags, f"{url}/a", env=mortal.env)
    writer = mrhost.start("run", "sort", "-", *flags, f"{url}/b", env=mortal.env)
    for run in (reader, writer):
        feed(run, samples.lines(3))
    for daemon in mortal.data_nodes if victims == "data_nodes" else [mortal.name_node]:
        daemon.kill()
    warning = f"{home}/.mrhost-staging-" if victims == "name_node" else None
    fails(finish(reader), 1, reading, warning=warning)
    fails(finish(writer), 1, writing, warning=warning)
    mortal.revive()
    assert not {"a", "b"} & set(mortal.names(home))


@pytest.mark.parametrize("block_size", ["2m", "16m"])
def test_a_name_node_that_hears_of_blocks_late(
    late: Hdfs, mrhost: Mrhost, home: str, block_size: str, tmp_path: Path
) -> None:
    write_settings(tmp_path / "hdfs-site.xml", {"dfs.blocksize": block_size, "dfs.replication": 1})
    text, env = samples.lines(30) * 2, late.env | {"HADOOP_CONF_DIR": str(tmp_path)}
    rows(finish(mrhost.start("run", "unwrap-lines", "-o", late.url + home, env=env), text))
    assert late.names(home) == ["_SUCCESS", "part-m-00000"]
    late.get_file(f"{home}/part-m-00000", tmp_path / "part")
    assert (tmp_path / "part").read_bytes() == text


def test_losing_the_s3_server_fails_the_job(s3: S3, mrhost: Mrhost, home: str) -> None:
    url = s3.url + home
    s3.put({f"{home}/in": samples.lines(12)})
    flags = ("--threads", 1, "-o")
    reader = mrhost.start("run", "count", "-", f"{url}/in", *flags, f"{url}/a", env=s3.env)
    writer = mrhost.start("run", "unwrap-lines", "-", *flags, f"{url}/b", env=s3.env)
    for run in (reader, writer):
        feed(run, samples.lines(30))
    wait_until(lambda: s3.uploads(f"{home}/b"))
    s3.server.kill()
    try:
        fails(finish(reader), 1, "cannot reach", s3.endpoint)
        fails(finish(writer), 1, "cannot reach", s3.endpoint, warning=f"uploads to {url}/b")
    finally:
        s3.revive()
    assert s3.names(home) == ["in"]
