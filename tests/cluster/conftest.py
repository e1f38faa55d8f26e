"""The servers, which all tests share, and the binary."""

import itertools
import shutil
import socket
from collections.abc import Iterator

import pytest

from cluster.command import Mrhost
from cluster.servers import S3, Hdfs
from cluster.servers.process import LOOPBACK

_numbers = itertools.count()


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Hdfs]:
    """A NameNode and two DataNodes, with small blocks so that small files have several."""
    root = tmp_path_factory.mktemp("hdfs")
    with Hdfs(root, settings={"dfs.blocksize": 2 << 20}) as cluster:
        yield cluster
    shutil.rmtree(root)


@pytest.fixture(scope="session")
def s3(tmp_path_factory: pytest.TempPathFactory) -> Iterator[S3]:
    root = tmp_path_factory.mktemp("s3")
    with S3(root) as server:
        yield server
    shutil.rmtree(root)


@pytest.fixture(params=["hdfs", "s3"])
def store(request: pytest.FixtureRequest) -> Hdfs | S3:
    server: Hdfs | S3 = request.getfixturevalue(request.param)
    return server


@pytest.fixture
def home() -> str:
    """A directory, on any store, that no other test uses."""
    return f"/test-{next(_numbers)}"


@pytest.fixture(scope="session")
def mrhost(tmp_path_factory: pytest.TempPathFactory) -> Mrhost:
    return Mrhost(tmp_path_factory.mktemp("code-cache"))


@pytest.fixture
def closed_port() -> Iterator[str]:
    """An address that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{held.getsockname()[1]}"


@pytest.fixture
def silent_port() -> Iterator[str]:
    """An address that takes connections and never answers."""
    with socket.create_server((LOOPBACK, 0)) as listener:
        yield f"{LOOPBACK}:{listener.getsockname()[1]}"
