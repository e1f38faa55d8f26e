"""A standalone Spark cluster on loopback, from the pyspark package."""

import importlib.util
import json
import sys
import urllib.request
from pathlib import Path
from typing import Any, Self

from cluster.servers.process import LOOPBACK, Daemon, ServerError, free_ports

SETTINGS = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.master.rest.enabled": "false",
    "spark.ui.enabled": "false",
}
"""What keeps an application on loopback."""


def _package() -> Path:
    spec = importlib.util.find_spec("pyspark")
    if not spec or not spec.origin:
        raise ServerError("no Spark: install tests/bench/requirements-hadoop.txt")
    return Path(spec.origin).parent


def spark_environment(scratch: Path, code_cache: Path) -> dict[str, str]:
    """What keeps every process of Spark's on loopback, and its files in `scratch`."""
    # The workers of a local-cluster write under SPARK_HOME.
    home = scratch / "home"
    home.mkdir(parents=True)
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(_package() / name)
    return {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "SPARK_LOCAL_DIRS": str(scratch),
        "SPARK_WORKER_DIR": str(scratch / "work"),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        "PYSPARK_PYTHON": sys.executable,
        "MRHOST_CACHE_DIR": str(code_cache),
    }


class Spark:
    """A master, and workers with a core each. The workers know nothing of any store."""

    def __init__(self, root: Path, code_cache: Path, memory: str = "1g", workers: int = 2) -> None:
        port, self._page, *pages = free_ports(2 + workers)
        self.url, self.root = f"spark://{LOOPBACK}:{port}", root
        self.env = spark_environment(root, code_cache)

        def daemon(name: str, kind: str, page: int, *arguments: str) -> Daemon:
            command = [str(root / "home/bin/spark-class"), f"org.apache.spark.deploy.{kind}"]
            command += ["--host", LOOPBACK, "--webui-port", str(page), *arguments]
            quick = {"SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
            return Daemon(command, root / f"{name}.log", self.env | quick)

        self._master = daemon("master", "master.Master", self._page, "--port", str(port))
        self._workers = [
            daemon(f"worker-{page}", "worker.Worker", page, "-c", "1", "-m", memory, self.url)
            for page in pages
        ]

    def state(self) -> Any:  # noqa: ANN401
        """What the master knows of its workers and applications."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{LOOPBACK}:{self._page}/json/", timeout=10) as page:
            return json.load(page)

    def __enter__(self) -> Self:
        try:
            self._master.start()
            self._master.wait_until(self.state)
            for worker in self._workers:
                worker.start()
            self._master.wait_until(lambda: self.state()["aliveworkers"] == len(self._workers))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for daemon in [*self._workers, self._master]:
            daemon.kill()
