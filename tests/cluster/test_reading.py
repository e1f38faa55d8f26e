"""Finding and reading input on both stores."""

import bz2
import gzip
import os
from pathlib import Path

import pytest

from cluster import samples
from cluster.command import ROOT, Mrhost, fails, files_of, finish, rows
from cluster.servers import S3, Hdfs
from cluster.servers.hdfs import write_settings

Store = Hdfs | S3
NOVELS = Path(os.environ.get("MRHOST_CASES", ROOT / "../shared/cases")) / "../data/classics"
# Each file holds a different power of ten, so a sum shows which were read.
TREE = ["a.txt", "B.log", "sub/c.txt", "[x]/e.txt", "_tmp/f.txt", ".g.txt", "sub/deep/h.csv"]


def test_weather_gives_the_parts_of_a_local_run(
    store: Store, mrhost: Mrhost, home: str, tmp_path: Path
) -> None:
    files = {"a.csv": samples.weather(400_000), "b.csv.gz": gzip.compress(samples.weather(9000))}
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
        store.put({f"{home}/in/{name}": contents})
    rows(mrhost("run", "weather", tmp_path / "*.csv*", "--reducers", 3, "-o", tmp_path / "out"))
    for number, flags in enumerate([(), ("--split-size", "10K"), ("--memory", "4M")]):
        source, out = f"{store.url}{home}/in/*.csv*", f"{home}/out{number}"
        flags = (*flags, "--reducers", "3", "-o", store.url + out)
        rows(mrhost("run", "weather", source, *flags, env=store.env))
        assert store.read_dir(out) == files_of(tmp_path / "out")
    assert store.names(home) == ["in", "out0", "out1", "out2"]


@pytest.mark.skipif(not NOVELS.is_dir(), reason="the four novels are not beside MRHOST_CASES")
def test_the_chain_on_the_four_novels(
    store: Store, mrhost: Mrhost, home: str, tmp_path: Path
) -> None:
    store.put({f"{home}/in/{name}": text for name, text in files_of(NOVELS).items()})
    chain = ("--then", "cn-wordcount", "--then", "top", "-p", "n=20", "-o")
    rows(mrhost("run", "unwrap-lines", NOVELS, *chain, tmp_path / "out"))
    url = store.url + home
    rows(mrhost("run", "unwrap-lines", f"{url}/in", *chain, f"{url}/out", env=store.env))
    parts = store.read_dir(f"{home}/out")
    assert parts == files_of(tmp_path / "out")
    assert parts["part-r-00000"].decode().startswith("行者\t4460\n")


def test_directories_globs_and_hidden_names(store: Store, mrhost: Mrhost, home: str) -> None:
    store.put({f"{home}/{name}": b"%d\n" % 10**power for power, name in enumerate(TREE)})
    store.put({f"{home}/empty": b"", f"{home}-2/a.txt": b"5\n"})
    for pattern, total in {
        "": 1001111,
        "/": 1001111,
        "/*": 1001111,
        "//sub/../*.txt": 1,
        "/**/*.txt": 1101,
        "/?.{log,txt,none}": 11,
        "/{a.txt,sub/c.txt}": 101,
        "/s*/*/*.csv": 1000000,
        "/[x]": 1000,
        "/[x]/*.txt": 1000,
        "/_tmp": 10000,
        "/.g.txt": 100000,
    }.items():
        summed = mrhost("run", "sum", store.url + home + pattern, env=store.env)
        assert rows(summed) == b"%d\n" % total, pattern
    for pattern, why in {"/*.csv": "glob", "/a": "No such file", "/none/*": "glob"}.items():
        fails(mrhost("run", "sum", store.url + home + pattern, env=store.env), 2, pattern, why)


def test_awkward_names_are_taken_as_typed(store: Store, mrhost: Mrhost, home: str) -> None:
    names = ["a b", "100%", "%20", "x#y", "a+b&c=d", "天气"]
    store.put({f"{home}/{name}/{name}.txt": f"{name}\n".encode() for name in names})
    url = store.url + home
    assert rows(mrhost("run", "sort", url, env=store.env)).decode().splitlines() == sorted(names)
    for name in names:
        out = ("-o", f"{url}/{name}/{name} out")
        rows(mrhost("run", "sort", f"{url}/{name}/{name}.txt", *out, env=store.env))
        parts = store.read_dir(f"{home}/{name}/{name} out")
        assert parts == {"_SUCCESS": b"", "part-r-00000": f"{name}\n".encode()}


def test_more_files_than_one_listing_gives(
    store: Store, mrhost: Mrhost, home: str, tmp_path: Path
) -> None:
    numbers = range(1100)
    if isinstance(store, S3):
        store.put({f"{home}/{number:04}": b"%d\n" % number for number in numbers})
    else:
        for number in numbers:
            (tmp_path / f"{number:04}").write_bytes(b"%d\n" % number)
        store.shell("-put", "-d", "-t", 8, tmp_path, home)
    in_order = b"".join(b"%d\n" % number for number in numbers)
    assert rows(mrhost("run", "unwrap-lines", store.url + home, env=store.env)) == in_order
    assert rows(mrhost("run", "count", f"{store.url}{home}/10*", env=store.env)) == b"100\n"


def test_stores_mix_in_one_run(
    hdfs: Hdfs, s3: S3, mrhost: Mrhost, home: str, tmp_path: Path
) -> None:
    hdfs.put({f"{home}/in": bz2.compress(b"1\n")})
    s3.put({f"{home}/in": b"\xef\xbb\xbf10\n"})
    (tmp_path / "in").write_text("100\n")
    inputs = (f"hdfs://{home}/in", f"s3a://bucket{home}/in", f"file://{tmp_path}/in", "-")
    run = mrhost.start("run", "sum", *inputs, "-o", f"{s3.url}{home}/out", env=hdfs.env | s3.env)
    rows(finish(run, b"1000\n"))
    assert s3.read_dir(f"{home}/out")["part-r-00000"] == b"1111\n"


def test_with_a_server_the_client_reads_and_writes(
    hdfs: Hdfs, s3: S3, mrhost: Mrhost, home: str, tmp_path: Path
) -> None:
    hdfs.put({f"{home}/in": samples.lines(12)})
    s3.put({f"{home}/in": gzip.compress(samples.lines(12)[:1000])})
    token = rows(mrhost("tenant", "add", "me", "--data", tmp_path / "state")).decode().strip()
    server = mrhost.start("serve", "--data", tmp_path / "state", "--listen", "127.0.0.1:0")
    try:
        assert server.stdout
        flags = ("--server", server.stdout.readline().decode().strip(), "-o", f"{s3.url}{home}/out")
        env = hdfs.env | s3.env | {"MRHOST_TOKEN": token}
        rows(mrhost("run", "distinct", hdfs.url + home, f"{s3.url}{home}/in", *flags, env=env))
    finally:
        server.terminate()
        finish(server)
    assert s3.read_dir(f"{home}/out") == {"_SUCCESS": b"", "part-r-00000": samples.sorted_lines(12)}


def test_a_bad_record_is_located(store: Store, mrhost: Mrhost, home: str) -> None:
    store.put({f"{home}/in": b"1\n" * 1_500_000 + b"x\n"})
    failed = mrhost("run", "sum", f"{store.url}{home}/in", env=store.env)
    assert failed.returncode == 1
    assert f"{store.url}{home}/in:1500001" in failed.stderr.decode()


def test_lines_longer_than_a_request(store: Store, mrhost: Mrhost, home: str) -> None:
    text = b"".join(
        bytes([97 + n]) * size + b"\n" for n, size in enumerate([3, 5 << 20, 70_000, 1])
    )
    store.put({f"{home}/in": text})
    assert rows(mrhost("run", "sort", f"{store.url}{home}/in", env=store.env)) == text


def test_containers_are_refused_by_name(store: Store, mrhost: Mrhost, home: str) -> None:
    for name, (head, what) in {
        "a": (b"PAR1\x15\x04", "Parquet"),
        "b": (b"ORC\x11\x00\x00", "ORC"),
        "c": (b"Obj\x01\x04", "Avro"),
        "d.snappy": (b"\0\0\0\x02\0\0\0\x04\x02\x041\n", "Snappy"),
        "e.lz4": (b"\0\0\0\x02\0\0\0\x03 1\n", "LZ4"),
    }.items():
        store.put({f"{home}/{name}": head})
        fails(mrhost("run", "count", f"{store.url}{home}/{name}", env=store.env), 1, name, what)


def test_what_a_hadoop_job_wrote(hdfs: Hdfs, mrhost: Mrhost, home: str) -> None:
    hdfs.put({f"{home}/in": "to be or not to be 天气\n".encode() * 1000})
    url = hdfs.url + home
    for form in ("text", "sequence"):
        hdfs.tool("wordcount", f"{home}/in", f"{home}/{form}", form)
    theirs = hdfs.read_dir(f"{home}/text")
    assert rows(mrhost("run", "top", f"{url}/text", "-p", "n=1", env=hdfs.env)) == b"be\t2000\n"
    fails(mrhost("run", "count", f"{url}/sequence", env=hdfs.env), 1, "SequenceFile")
    flags = ("--reducers", 2, "-o", f"{url}/text", "--overwrite")
    rows(mrhost("run", "wordcount", f"{url}/in", *flags, env=hdfs.env))
    assert hdfs.read_dir(f"{home}/text") == theirs


@pytest.mark.parametrize("port", ["closed_port", "silent_port"])
def test_a_name_service_passes_over_a_name_node_that_is_down_or_frozen(
    hdfs: Hdfs, mrhost: Mrhost, home: str, tmp_path: Path, port: str, request: pytest.FixtureRequest
) -> None:
    hdfs.put({f"{home}/in": b"7\n"})
    settings = {
        "fs.defaultFS": "hdfs://pair",
        "dfs.ha.namenodes.pair": "a, b",
        "dfs.namenode.rpc-address.pair.a": request.getfixturevalue(port),
        "dfs.namenode.rpc-address.pair.b": hdfs.address,
    }
    write_settings(tmp_path / "core-site.xml", settings)
    env = hdfs.env | {"HADOOP_CONF_DIR": str(tmp_path)}
    rows(mrhost("run", "sum", f"hdfs://pair{home}/in", "-o", f"hdfs://{home}/out", env=env))
    assert hdfs.read_dir(f"{home}/out")["part-r-00000"] == b"7\n"
    hdfs.tool("create", f"{home}/log")
    hdfs.tool("write", f"{home}/log", "1", 1)
    fails(mrhost("run", "sum", f"hdfs://pair{home}/log", env=env), 1, "still being written")
    hdfs.tool("close", f"{home}/log")


def test_a_directory_marker_is_no_file(s3: S3, mrhost: Mrhost, home: str) -> None:
    s3.put({f"{home}/": b"", f"{home}/empty/": b""})
    s3.put({f"{home}/a": b"1\n"})
    assert rows(mrhost("run", "sum", s3.url + home, env=s3.env)) == b"1\n"
    assert rows(mrhost("run", "count", f"{s3.url}{home}/empty", env=s3.env)) == b"0\n"
