"""What a user is told when a store refuses, or is not there."""

from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from cluster import samples
from cluster.command import Mrhost, fails, finish, rows
from cluster.servers import S3, Hdfs
from cluster.servers.process import LOOPBACK
from cluster.servers.s3 import READER_KEY

KEYS = {"AWS_ACCESS_KEY_ID": "some-key", "AWS_SECRET_ACCESS_KEY": "some-secret"}


def test_a_server_that_is_not_there(mrhost: Mrhost, closed_port: str, silent_port: str) -> None:
    def check(address: str, url: str, *flags: str) -> None:
        env = KEYS | {"AWS_ENDPOINT_URL": f"http://{address}"}
        # The run's own clock leaves out what a busy machine takes to start and end a process.
        failed = mrhost("run", "count", "--timeout", "15s", *flags, url, env=env)
        fails(failed, 2, "cannot reach", address)

    rows(mrhost("run", "count"))
    cases = [
        (address, url, *flags)
        for address in (closed_port, silent_port)
        for url in (f"hdfs://{address}/in/*", "s3://bucket/in/*")
        for flags in ((), ("-o",))
    ]
    with ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(lambda case: check(*case), cases))


@pytest.mark.parametrize("flags", [(), ("-o",)], ids=["input", "output"])
@pytest.mark.parametrize("url", ["hdfs://{}/in", "s3://bucket/in"])
def test_the_time_limit_holds_while_a_store_is_silent(
    mrhost: Mrhost, silent_port: str, url: str, flags: tuple[str, ...]
) -> None:
    env = KEYS | {"AWS_ENDPOINT_URL": f"http://{silent_port}"}
    stopped = mrhost("run", "count", "--timeout", "1s", *flags, url.format(silent_port), env=env)
    fails(stopped, 3, "--timeout")


def test_no_default_cluster(mrhost: Mrhost) -> None:
    fails(mrhost("run", "count", "hdfs:///in"), 2, "HADOOP_CONF_DIR")


def test_the_habits_of_hadoop_jar_get_a_hint(hdfs: Hdfs, mrhost: Mrhost, home: str) -> None:
    hdfs.put({f"{home}/in": b"1\n"})
    url = hdfs.url + home
    for arguments, hint in [
        ([f"{url}/in", f"{url}/out"], b"put -o before it"),
        ([f"{url}/in,{url}/in"], b"spaces, not commas"),
        ([f"{home}/in"], b"needs hdfs:// before it"),
    ]:
        failed = mrhost("run", "sum", *arguments, env=hdfs.env)
        assert failed.returncode == 2 and hint in failed.stderr, failed.stderr


def test_no_permission_on_hdfs(hdfs: Hdfs, mrhost: Mrhost, home: str) -> None:
    hdfs.put({f"{home}/open/a": b"1\n", f"{home}/open/b": b"2\n", f"{home}/shut/a": b"4\n"})
    hdfs.shell("-chmod", 700, f"{home}/shut", f"{home}/open/b")
    url, env = hdfs.url + home, hdfs.env | {"HADOOP_USER_NAME": "stranger"}
    words = ("Permission denied", "user=stranger", "HADOOP_USER_NAME")
    fails(mrhost("run", "sum", url, env=env), 2, "shut", *words)
    fails(mrhost("run", "sum", f"{url}/open", env=env), 1, "open/b", *words)
    fails(mrhost("run", "sum", "-o", f"{url}/out", env=env), 2, *words)
    assert rows(mrhost("run", "sum", f"{url}/o*/a", env=env)) == b"1\n"


def test_safe_mode(hdfs: Hdfs, mrhost: Mrhost, home: str) -> None:
    hdfs.tool("admin", "-safemode", "enter")
    try:
        fails(mrhost("run", "count", "-o", hdfs.url + home, env=hdfs.env), 2, "safe mode")
    finally:
        hdfs.tool("admin", "-safemode", "leave")


def test_quotas(hdfs: Hdfs, mrhost: Mrhost, home: str) -> None:
    hdfs.shell("-mkdir", home)
    sort = ("run", "sort", "-o", f"{hdfs.url}{home}/out")
    hdfs.tool("admin", "-setSpaceQuota", "9m", home)
    fails(finish(mrhost.start(*sort, env=hdfs.env), samples.lines(12)), 1, "DiskSpace quota", home)
    hdfs.tool("admin", "-setQuota", 5, home)
    fails(mrhost(*sort, "--reducers", 9, env=hdfs.env), 1, "NameSpace quota", home)
    assert hdfs.names(home) == []


def test_no_such_bucket(s3: S3, mrhost: Mrhost) -> None:
    for arguments in (["s3://none/in"], ["s3://none/*"], ["-o", "s3://none/out"]):
        fails(mrhost("run", "count", *arguments, env=s3.env), 2, "no bucket called none")


def test_no_permission_on_s3(s3: S3, mrhost: Mrhost, home: str) -> None:
    s3.put({f"{home}/in": b"1\n"})
    url, env = s3.url + home, s3.env | {"AWS_ACCESS_KEY_ID": READER_KEY}
    assert rows(mrhost("run", "sum", url, env=env)) == b"1\n"
    fails(mrhost("run", "sum", url, "-o", f"{url}/out", env=env), 2, "permission denied")


def test_wrong_credentials_are_not_repeated(
    s3: S3, mrhost: Mrhost, home: str, tmp_path: Path
) -> None:
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        env = s3.env | {name: "swordfish"}
        failed = mrhost("run", "sum", s3.url + home, "--report", tmp_path / "report", env=env)
        fails(failed, 2, "credentials")
        said = failed.stderr.decode() + (tmp_path / "report").read_text()
        assert env["AWS_SECRET_ACCESS_KEY"] not in said and "swordfish" not in said


def test_a_directory_that_cannot_be_listed_is_not_read_as_its_empty_marker(mrhost: Mrhost) -> None:
    class Marked(BaseHTTPRequestHandler):
        def do_HEAD(self) -> None:
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.send_header("Last-Modified", self.date_time_string())
            self.send_header("ETag", '"0"')
            self.end_headers()

        def do_GET(self) -> None:
            self.send_error(403)

    with ThreadingHTTPServer((LOOPBACK, 0), Marked) as server, ThreadPoolExecutor() as pool:
        pool.submit(server.serve_forever)
        try:
            env = KEYS | {"AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{server.server_port}"}
            fails(mrhost("run", "count", "s3://bucket/in", env=env), 2, "permission denied")
        finally:
            server.shutdown()
