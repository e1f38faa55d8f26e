"""Starting servers, and waiting for them."""

import itertools
import os
import random
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from http.client import HTTPException
from pathlib import Path

LOOPBACK = "127.0.0.1"
# Below the ports that the kernel gives to connections, with room for SeaweedFS's 10,000 above.
PORTS = range(12000, 22000)
_unused = iter(random.SystemRandom().sample(PORTS, len(PORTS)))


class ServerError(Exception):
    """A server could not be installed or started, or refused a request."""


def clean_environment() -> dict[str, str]:
    """This process's variables, without any that could lead a client to another host."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "HADOOP_", "KRB5")) and not name.lower().endswith("_proxy")
    }


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


def free_ports(count: int) -> list[int]:
    """Ports that are free, as are those 10,000 above them. None is given twice."""
    return list(
        itertools.islice((p for p in _unused if _is_free(p) and _is_free(p + 10_000)), count)
    )


class Daemon:
    """A server's process, which can be killed and started again."""

    def __init__(self, command: Sequence[str], log: Path, env: Mapping[str, str]) -> None:
        self._command, self._log, self._env = command, log, clean_environment() | dict(env)
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._process is None:
            with self._log.open("ab") as log:
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=self._env,
                    cwd=self._log.parent,
                )

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def wait_until(self, is_ready: Callable[[], object], seconds: float = 300) -> None:
        """Asks until `is_ready` neither fails nor says no."""
        deadline = time.monotonic() + seconds
        while self._process and self._process.poll() is None and time.monotonic() < deadline:
            try:
                if is_ready():
                    return
            except (OSError, HTTPException, ServerError):
                pass
            time.sleep(0.1)
        raise ServerError(
            f"not ready; {self._log} ends:\n{self._log.read_text(errors='replace')[-3000:]}"
        )
