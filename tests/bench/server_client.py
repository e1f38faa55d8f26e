"""A server of the benchmark's own, and its tenants."""

import http.client
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from bench.contestants import Arena, RunError

Json = dict[str, Any]


class Tenant:
    """One connection, for one thread at a time."""

    def __init__(self, address: str, token: str) -> None:
        self._connection = http.client.HTTPConnection(address, blocksize=1 << 20)
        self._headers = {"Authorization": f"Bearer {token}"}

    def send(
        self, method: str, path: str, body: bytes | IO[bytes] | None = None
    ) -> http.client.HTTPResponse:
        self._connection.request(method, f"/v1/{path}", body, self._headers)
        response = self._connection.getresponse()
        if response.status >= 400:
            raise RunError(f"{method} {path}: {response.status} {response.read().decode()}")
        return response

    def hang_up(self) -> None:
        """The server ends a connection that is idle for long. The next request opens another."""
        self._connection.close()

    def call(self, method: str, path: str, body: bytes | IO[bytes] | None = None) -> Json:
        answer: Json = json.loads(self.send(method, path, body).read() or "{}")
        return answer

    def upload(self, kind: str, body: bytes | IO[bytes]) -> str:
        return str(self.call("POST", kind, body)["id"])

    def submit(self, request: Json, wait: int = 0) -> Json:
        return self.call("POST", f"jobs?wait={wait}", json.dumps(request).encode())

    def run(self, request: Json) -> Json:
        """The job, once it has succeeded."""
        job = self.submit(request, wait=60)
        while not job["finished"]:
            job = self.call("GET", f"jobs/{job['id']}?wait=60")
        if job["error"]:
            raise RunError(job["error"]["message"])
        return job

    def result(self, job: Json) -> http.client.HTTPResponse:
        return self.send("GET", f"datasets/{job['output']}/content")


@dataclass(frozen=True)
class Server:
    binary: Path
    state: Path
    address: str
    pid: int

    def tenant(self, name: str) -> Tenant:
        """A new one, with the default quotas."""
        command = [str(self.binary), "tenant", "add", name, "--data", str(self.state)]
        return Tenant(self.address, subprocess.check_output(command, text=True).strip())

    def resident_mb(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def serving(binary: Path, arena: Arena) -> Iterator[Server]:
    """A server with every default, whose state and log are on the disk of the inputs."""
    with tempfile.TemporaryDirectory(prefix=".server-", dir=arena.data) as home:
        state, log = Path(home, "state"), Path(home, "log")
        command = [str(binary), "serve", "--data", str(state), "--listen", "127.0.0.1:0"]
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=errors, env=arena.environment(), text=True
            ) as process,
        ):
            try:
                if not (url := process.stdout.readline().strip() if process.stdout else ""):
                    raise RunError(f"the server did not start: {log.read_text()}")
                yield Server(binary, state, url.removeprefix("http://"), process.pid)
            finally:
                process.kill()
