"""`--spark` on real clusters. Each run is an application of its own, as a user's is.

tests/all/cluster covers the planning and the tasks in depth, without Java.
"""

import os
import random
import re
import shlex
import shutil
import signal
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pytest

from cluster.command import ROOT, Mrhost, fails, files_of, finish, rows, wait_until
from cluster.samples import lines
from cluster.servers import S3, Hdfs
from cluster.servers.spark import SETTINGS, Spark, spark_environment

JOBS = [
    "avg numbers.txt",
    "avg-by-key scores.txt",
    "cn-wordcount chinese.txt",
    "count fruit.txt numbers.txt",
    "distinct fruit.txt",
    "grep fruit.txt -p pattern=[a-z]+",
    "inverted-index notes fruit.txt",
    "join quoted.csv quoted.csv -p on=id",
    "max numbers.txt",
    "max-value scores.txt",
    "min numbers.txt",
    "pv-uv access.log",
    "sort fruit.txt scores.txt",
    "stats quoted.csv -p key=note -p value=id",
    "sum numbers.txt",
    "top scores.txt",
    "unwrap-lines chinese.txt fruit.txt",
    "weather weather.csv",
    "wordcount fruit.txt notes",
]
IN_TURN = ("sort", "unwrap-lines")


@dataclass(frozen=True)
class Master:
    url: str
    env: Mapping[str, str]
    root: Path

    def flags(self, settings: Mapping[str, object] = {}) -> list[str]:
        # On a slow machine, the wait for an executor would be warned of.
        pairs = SETTINGS | {"spark.starvation.timeout": "300s"} | dict(settings)
        return ["--spark", self.url, *(f"--spark-conf={key}={pairs[key]}" for key in pairs)]


@pytest.fixture(scope="module")
def standalone(tmp_path_factory: pytest.TempPathFactory, mrhost: Mrhost) -> Iterator[Master]:
    root = tmp_path_factory.mktemp("standalone")
    with Spark(root, mrhost.code_cache) as spark:
        yield Master(spark.url, spark.env, root)
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture(scope="module")
def local_cluster(tmp_path_factory: pytest.TempPathFactory, mrhost: Mrhost) -> Iterator[Master]:
    root = tmp_path_factory.mktemp("local-cluster")
    yield Master("local-cluster[2,1,1024]", spark_environment(root, mrhost.code_cache), root)
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture(params=["standalone", "local_cluster"])
def master(request: pytest.FixtureRequest) -> Master:
    chosen: Master = request.getfixturevalue(request.param)
    return chosen


@pytest.fixture(autouse=True)
def samples(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Makes a copy of `data/` the working directory."""
    shutil.copytree(ROOT / "data", tmp_path, dirs_exist_ok=True)
    notes = ["dry", '"two\nlines"', '"a row\n7,in quotes\n8,""twice""\n"']
    quoted = "".join(f"{number},{notes[number % 3]}\n" for number in range(200))
    (tmp_path / "quoted.csv").write_text(f"id,note\n{quoted}")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def python_plugin(tmp_path_factory: pytest.TempPathFactory, mrhost: Mrhost) -> Path:
    project = tmp_path_factory.mktemp("plugin") / "words"
    rows(mrhost("new", project, "--lang", "python"))
    rows(mrhost("build", project))
    return project / "words.wasm"


def compare(mrhost: Mrhost, master: Master, command: str) -> None:
    run = ["run", *shlex.split(command), "--reducers", 3, "--split-size", 16]
    rows(mrhost(*run, "-o", "local"))
    rows(mrhost(*run, "-o", "out", *master.flags(), env=master.env))
    expected, parts = (dict(sorted(files_of(Path(name)).items())) for name in ("local", "out"))
    assert list(parts) == list(expected)
    assert b"".join(parts.values()) == b"".join(expected.values()) != b""
    assert command.startswith(IN_TURN) or parts == expected
    assert not list(Path().glob(".mrhost*"))


def test_every_bundled_job_is_listed() -> None:
    bundled = sorted(path.name for path in (ROOT / "guests/jobs").iterdir())
    assert [job.split()[0] for job in JOBS] == bundled


@pytest.mark.parametrize("command", JOBS, ids=lambda command: command.split()[0])
def test_a_bundled_job_gives_the_local_parts(mrhost: Mrhost, master: Master, command: str) -> None:
    compare(mrhost, master, command)


def test_a_chain_from_a_python_plugin(mrhost: Mrhost, master: Master, python_plugin: Path) -> None:
    chain = f"{python_plugin} fruit.txt notes --then stats -p key=word -p value=count"
    compare(mrhost, master, chain)


def test_a_bad_record_fails_the_job_once(mrhost: Mrhost, standalone: Master) -> None:
    Path("in").write_text("1\n" * 700 + "one\n" + "2\n" * 700 + "two\n")
    run = ["run", "sum", "in", "--split-size", 100, "-o", "out"]
    flags = standalone.flags({"spark.log.level": "INFO"})
    failed = mrhost(*run, *flags, "--spark-log", "log", env=standalone.env)
    assert (failed.returncode, failed.stderr) == (1, mrhost(*run).stderr)
    assert b"in:701: " in failed.stderr
    log = Path("log").read_text()
    assert "Starting task 1.0 in stage 1.0" in log
    assert not re.search(r"Starting task \d+\.[1-9]", log)
    assert not Path("out").exists() and not list(Path().glob(".mrhost*"))


def parent(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def kill_executor_during(step: str) -> int:
    """Kills the executor, of this process's own cluster, whose task is held. Gives the task."""
    wait_until(lambda: Path(f"held/{step}").is_symlink())
    task = int(Path(f"held/{step}").readlink().name)
    executor = task
    while b"ExecutorBackend" not in Path(f"/proc/{executor}/cmdline").read_bytes():
        executor = parent(executor)
    assert parent(parent(executor)) == os.getpid()
    os.kill(executor, signal.SIGKILL)
    return task


def test_executors_are_killed_during_map_and_reduce(mrhost: Mrhost, standalone: Master) -> None:
    text = random.Random(1).randbytes(12 << 20).hex(" ", 3).encode()
    Path("in").write_bytes(text.replace(b"0 ", b"0\n"))
    run = ["run", "wordcount", "in", "--reducers", 4]
    rows(local := mrhost(*run, "-o", "local"))
    # With no cache of their own, executors keep compiled code beside the binary.
    variables = {"MRHOST_CACHE_DIR": "/dev/null/none", "HELD_TASKS": Path("held").resolve()}
    variables["PYTHONPATH"] = Path(__file__).with_name("holding")
    Path("held").mkdir()
    flags = standalone.flags({f"spark.executorEnv.{name}": variables[name] for name in variables})
    process = mrhost.start(*run, "-o", "out", *flags, "--spark-log", "log", env=standalone.env)
    try:
        tasks = [kill_executor_during("map"), kill_executor_during("reduce")]
    finally:
        finished = finish(process)
    rows(finished)
    assert files_of(Path("out")) == files_of(Path("local"))
    assert finished.stderr.partition(b" out, ")[0] == local.stderr.partition(b" out, ")[0]
    assert Path("log").read_text().count("ERROR TaskSchedulerImpl: Lost executor") == 2
    wait_until(lambda: not any(Path(f"/proc/{task}/exe").exists() for task in tasks))
    assert list(standalone.root.glob("work/*/*/mrhost-cache/*.code"))


def test_a_master_that_dies_ends_a_job_with_no_executor(mrhost: Mrhost, tmp_path: Path) -> None:
    with Spark(tmp_path / "spark", mrhost.code_cache, workers=0) as spark:
        flags = Master(spark.url, spark.env, spark.root).flags({"spark.log.level": "ERROR"})
        run = ["run", "sum", "numbers.txt", "-o", "out", *flags, "--spark-log", "log"]
        process, log = mrhost.start(*run, env=spark.env), Path("log")
        wait_until(lambda: log.exists() and b"mrhost: no executor" in log.read_bytes())
    failed = finish(process)
    assert failed.returncode == 1 and b"Spark's master is gone" in failed.stderr, failed.stderr
    assert not Path("out").exists() and not list(Path().glob(".mrhost*"))


def test_a_job_that_fails_on_s3_leaves_nothing(
    mrhost: Mrhost, standalone: Master, s3: S3, home: str
) -> None:
    s3.put({f"{home}/in": lines(30)})
    # Each of the three parts is within the limit, and only the last to be stored passes it.
    run = ["run", "sort", f"{s3.url}{home}/in", "--reducers", 3, "--max-output", "28M"]
    flags = [*standalone.flags(), "-o", f"{s3.url}{home}/out"]
    fails(mrhost(*run, *flags, env={**standalone.env, **s3.env}), 3, "--max-output")
    assert (s3.names(home), s3.uploads(home)) == (["in"], [])


def test_keys_do_not_travel_unencrypted(
    mrhost: Mrhost, standalone: Master, s3: S3, home: str, tmp_path: Path
) -> None:
    # A site's defaults are not the user's consent.
    (tmp_path / "spark-defaults.conf").write_text("spark.network.crypto.enabled false\n")
    # Only the environment keeps this driver on loopback, so its settings promise nothing.
    flags = [flag for flag in standalone.flags() if "spark.driver.host" not in flag]
    run = ["run", "sum", "numbers.txt", *flags, "-o", f"{s3.url}{home}/out"]
    refused = mrhost(*run, env={**standalone.env, **s3.env, "SPARK_CONF_DIR": str(tmp_path)})
    assert refused.returncode == 2 and b"spark.network.crypto.enabled" in refused.stderr
    assert s3.names(home) == []


def test_a_chain_goes_from_a_store_to_it(
    mrhost: Mrhost, standalone: Master, store: Hdfs | S3, home: str
) -> None:
    rng = random.Random(2)
    text = "".join(f'{rng.getrandbits(17)},"a\n{number}"\n' for number in range(400_000))
    Path("in.csv").write_text(f"id,note\n{text}")
    store.put({f"{home}/in.csv": Path("in.csv").read_bytes()})
    chain = ["-p", "key=id", "-p", "value=id", "--then", "wordcount", "--reducers", 3]
    rows(mrhost("run", "stats", "in.csv", *chain, "-o", "local"))
    Path("events").mkdir()
    # The event log holds all that Spark's pages show.
    settings = {"spark.eventLog.enabled": "true", "spark.eventLog.compress": "false"}
    settings |= {"spark.eventLog.dir": str(Path("events").resolve()), "spark.log.level": "INFO"}
    flags = [*standalone.flags(settings), "--spark-log", "log", "-o", f"{store.url}{home}/out"]
    # The workers have no settings of their own that could say which the default cluster is.
    source = f"{'hdfs://' if isinstance(store, Hdfs) else store.url}{home}/in.csv"
    rows(mrhost("run", "stats", source, *chain, *flags, env={**standalone.env, **store.env}))
    assert store.read_dir(f"{home}/out") == files_of(Path("local"))
    assert store.names(home) == ["in.csv", "out"]
    if isinstance(store, S3):
        assert store.uploads(home) == []
        events = list(Path("events").glob("*/events*"))
        logs = [*standalone.root.glob("*.log"), *standalone.root.glob("work/*/*/std*")]
        assert events and logs
        secret = store.env["AWS_SECRET_ACCESS_KEY"].encode()
        assert not any(secret in path.read_bytes() for path in [Path("log"), *events, *logs])
        # Spark would not hide a password in it.
        assert not any(store.endpoint.encode() in path.read_bytes() for path in events)
