"""Running the binary, with no settings but those that a test gives it."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cluster.servers import clean_environment
from cluster.servers.process import LOOPBACK

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MRHOST", ROOT / "target/release/mrhost")).resolve()

Finished = subprocess.CompletedProcess[bytes]


@dataclass(frozen=True)
class Mrhost:
    code_cache: Path

    def start(self, *arguments: object, env: Mapping[str, str] = {}) -> subprocess.Popen[bytes]:
        """Its standard input stays open until `finish`."""
        words = [str(argument) for argument in arguments]
        if any("s3://" in word or "s3a://" in word for word in words):
            # Without these it would ask the cloud's metadata address, or Amazon.
            assert env["AWS_ACCESS_KEY_ID"] and env["AWS_SECRET_ACCESS_KEY"]
            assert env["AWS_ENDPOINT_URL"].partition("://")[2].startswith(f"{LOOPBACK}:")
            # Nor would a process that it starts, if those did not reach it.
            fallbacks = ("AWS_ENDPOINT", "AWS_METADATA_ENDPOINT")
            env = dict.fromkeys(fallbacks, env["AWS_ENDPOINT_URL"]) | dict(env)
        return subprocess.Popen(
            [BINARY, *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=clean_environment() | {"MRHOST_CACHE_DIR": str(self.code_cache)} | dict(env),
        )

    def __call__(self, *arguments: object, env: Mapping[str, str] = {}) -> Finished:
        return finish(self.start(*arguments, env=env))


def finish(process: subprocess.Popen[bytes], last_input: bytes = b"") -> Finished:
    try:
        stdout, stderr = process.communicate(last_input or None, timeout=240)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def rows(finished: Finished) -> bytes:
    """The output of a run that must have succeeded."""
    assert finished.returncode == 0, finished.stderr.decode()
    return finished.stdout


def fails(finished: Finished, status: int, *words: str, warning: str | None = None) -> None:
    """Checks that a run ended with one line that holds these words, after this warning or none."""
    said = finished.stderr.decode().splitlines()
    assert finished.returncode == status, said
    assert len(said) == 1 + bool(warning) and all(word in said[-1] for word in words), said
    assert not warning or warning in said[0], said


def files_of(directory: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def feed(process: subprocess.Popen[bytes], data: bytes) -> None:
    """More than a pipe holds has been read by the time this returns, so the job is under way."""
    assert process.stdin
    process.stdin.write(data)
    process.stdin.flush()


def wait_until(is_so: Callable[[], object]) -> None:
    deadline = time.monotonic() + 240
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)
