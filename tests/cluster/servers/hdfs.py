"""A NameNode and its DataNodes, from Hadoop's own jars."""

import re
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Self
from xml.sax.saxutils import escape

from cluster.servers.install import hadoop_jars
from cluster.servers.process import LOOPBACK, Daemon, ServerError, clean_environment, free_ports

SERVER = "org.apache.hadoop.hdfs.server"
USER = "hadoop"
LOGGING = """log4j.rootLogger=WARN,log
log4j.appender.log=org.apache.log4j.ConsoleAppender
log4j.appender.log.Target=System.err
log4j.appender.log.layout=org.apache.log4j.SimpleLayout
"""
# Enough for tests, and quick to start.
SMALL_JVM = ("-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


def write_settings(path: Path, settings: Mapping[str, object]) -> None:
    rows = (
        f"<property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in settings.items()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<configuration>\n{''.join(rows)}</configuration>\n")


class Hdfs:
    """A cluster that keeps everything under `root`. Each file is on every DataNode."""

    def __init__(
        self,
        root: Path,
        data_nodes: int = 2,
        settings: Mapping[str, object] = {},
        jvm: tuple[str, ...] = SMALL_JVM,
        env: Mapping[str, str] = {},
    ) -> None:
        self.root, self.conf = root, root / "conf"
        self.address = f"{LOOPBACK}:{free_ports(1)[0]}"
        self.url = f"hdfs://{self.address}"
        self.env = {"HADOOP_CONF_DIR": str(self.conf), "HADOOP_USER_NAME": USER, **env}
        self._configure(data_nodes, settings)
        self._java = ["java", *jvm, "-cp", f"{self.conf}:{hadoop_jars()}/*"]
        self.name_node = self._daemon("name", "namenode.NameNode")
        self.data_nodes = [
            self._daemon(f"data{n}", "datanode.DataNode", f"-Ddfs.datanode.data.dir={root}/data{n}")
            for n in range(data_nodes)
        ]
        self._shell: subprocess.Popen[str] | None = None

    def _configure(self, data_nodes: int, settings: Mapping[str, object]) -> None:
        # The jars lack these, and the servers stop without them.
        for application in ("hdfs", "datanode", "static"):
            (self.conf / "webapps" / application).mkdir(parents=True)
        (self.conf / "log4j.properties").write_text(LOGGING)
        any_port = f"{LOOPBACK}:0"
        own = {
            "fs.defaultFS": self.url,
            "hadoop.tmp.dir": self.root / "tmp",
            "dfs.namenode.http-address": f"{LOOPBACK}:{free_ports(1)[0]}",
            "dfs.datanode.address": any_port,
            "dfs.datanode.ipc.address": any_port,
            "dfs.datanode.http.address": any_port,
            "dfs.datanode.hostname": LOOPBACK,
            "dfs.replication": data_nodes,
            "dfs.heartbeat.interval": 1,
            "dfs.namenode.safemode.extension": 0,
            # The scanner would mend the replicas that a test has corrupted.
            "dfs.datanode.scan.period.hours": -1,
            # With so few DataNodes, one that is busier than the others would be passed over.
            "dfs.namenode.redundancy.considerLoad": "false",
            "mapreduce.client.completion.pollinterval": 100,
            "mapreduce.task.io.sort.mb": 16,
            "mapreduce.jobtracker.staging.root.dir": self.root / "jobs",
        }
        for name in ("core-site.xml", "hdfs-site.xml", "mapred-site.xml"):
            write_settings(self.conf / name, own | dict(settings))

    def _daemon(self, name: str, main: str, *arguments: str) -> Daemon:
        command = [*self._java, f"{SERVER}.{main}", *arguments]
        return Daemon(command, self.root / f"{name}.log", self.env)

    def __enter__(self) -> Self:
        env = clean_environment() | self.env | {"LC_ALL": "C.UTF-8"}
        try:
            format_ = [*self._java, f"{SERVER}.namenode.NameNode", "-format", "-nonInteractive"]
            formatted = subprocess.run(format_, env=env, capture_output=True, text=True)
            if formatted.returncode != 0:
                raise ServerError(f"cannot format the NameNode:\n{formatted.stderr[-3000:]}")
            with (self.root / "shell.log").open("wb") as log:
                self._shell = subprocess.Popen(
                    [*self._java, str(Path(__file__).with_name("Shell.java"))],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=env,
                    encoding="utf-8",
                )
            self.revive()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for daemon in (*self.data_nodes, self.name_node):
            daemon.kill()
        if self._shell:
            self._shell.kill()
            self._shell.communicate()

    def revive(self) -> None:
        """Starts whatever is not running, and waits until files can be written to all."""
        for daemon in (self.name_node, *self.data_nodes):
            daemon.start()
        self.name_node.wait_until(self._is_whole)

    def _is_whole(self) -> bool:
        # A DataNode that was killed counts as live, at its old port, until its successor reports.
        report = self.tool("admin", "-report", "-live").decode()
        ports = re.findall(r"^Name: \S+:(\d+)", report, re.MULTILINE)
        for port in ports:
            socket.create_connection((LOOPBACK, int(port))).close()
        is_ready = "Safe mode is ON" not in report and "DFS Remaining: 0 " not in report
        return is_ready and len(ports) == len(self.data_nodes)

    def tool(self, *words: object) -> bytes:
        """The output of one of the commands of Shell.java."""
        assert self._shell and self._shell.stdin and self._shell.stdout
        print(*words, sep="\t", file=self._shell.stdin, flush=True)
        status, _, output = self._shell.stdout.readline().partition(" ")
        if status != "0":
            raise ServerError(f"{words} failed: {bytes.fromhex(output).decode()[:3000]}")
        return bytes.fromhex(output)

    def shell(self, *words: object) -> bytes:
        """The output of `hadoop fs`."""
        return self.tool("fs", *words)

    def put_file(self, path: str, source: Path) -> None:
        self.tool("put", source, path)

    def get_file(self, path: str, target: Path) -> None:
        self.shell("-get", "-f", path, target)

    def put(self, files: Mapping[str, bytes]) -> None:
        with tempfile.NamedTemporaryFile(dir=self.root) as file:
            for path, contents in files.items():
                Path(file.name).write_bytes(contents)
                self.put_file(path, Path(file.name))

    def names(self, directory: str) -> list[str]:
        """What a directory holds, or nothing if there is none."""
        try:
            return sorted(self.tool("names", directory).decode().splitlines())
        except ServerError as error:
            if "FileNotFoundException" not in str(error):
                raise
            return []

    def read_dir(self, directory: str) -> dict[str, bytes]:
        return {name: self.shell("-cat", f"{directory}/{name}") for name in self.names(directory)}

    def remove(self, path: str) -> None:
        self.shell("-rm", "-r", "-f", path)

    def replicas(self, path: str) -> list[list[Path]]:
        """For each block of a file, its copies on the DataNodes' disks."""
        blocks = re.findall(r"blk_\d+", self.tool("fsck", path, "-files", "-blocks").decode())
        return [sorted(self.root.glob(f"data*/current/*/current/finalized/**/{b}")) for b in blocks]
