"""A server on loopback, for the tests that use it through other people's programs."""

import itertools
import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import pytest

ROOT = Path(__file__).resolve().parents[2]
MRHOST = ROOT / "target/release/mrhost"
NOSY = ROOT / "target/guests/wasm32-wasip2/release/nosy.wasm"
NUMBERS = itertools.count(1)


@dataclass
class Server:
    url: str
    data: Path
    log: Path

    def call(self, token: str, route: str, body: bytes | None = None) -> Any:  # noqa: ANN401
        """The JSON answer to a GET, or to a POST if there is a body."""
        request = Request(f"{self.url}/v1/{route}", body, {"Authorization": f"Bearer {token}"})
        with urlopen(request) as answer:
            return json.load(answer)

    def add_tenant(self, *quotas: str) -> str:
        """Gives the token of a new tenant."""
        flags = [f"--quota={quota}" for quota in quotas]
        add = [str(MRHOST), "tenant", "add", f"team-{next(NUMBERS)}", f"--data={self.data}"]
        return subprocess.check_output(add + flags, text=True).strip()


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder = tmp_path_factory.mktemp("server")
    os.environ["MRHOST_CACHE_DIR"] = str(ROOT / "target/tmp/cache")
    os.environ["no_proxy"] = "127.0.0.1"
    serve = [str(MRHOST), "serve", f"--data={folder / 'data'}", "--listen=127.0.0.1:0"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout
            url = process.stdout.readline().strip()
            assert url, (folder / "log").read_text()
            yield Server(url, folder / "data", folder / "log")
            assert process.poll() is None, "the server has died"
        finally:
            process.terminate()
