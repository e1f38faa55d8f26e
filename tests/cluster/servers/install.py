"""Fetching Hadoop and SeaweedFS into target/, once."""

import hashlib
import shutil
import subprocess
import time
from pathlib import Path

from cluster.servers.process import ServerError

INSTALLED = Path(__file__).resolve().parents[3] / "target" / "cluster"
# From 4.12 to 4.20 it keeps a core busy while it is idle.
SEAWEEDFS = "seaweedfs=4.09"


def require(program: str, package: str) -> str:
    if path := shutil.which(program):
        return path
    raise ServerError(f"the cluster tests need `{program}`: install {package}")


def _install(directory: Path, command: list[str]) -> None:
    """A download may fail once for no lasting reason."""
    for pause in (0, 5, 30):
        time.sleep(pause)
        shutil.rmtree(directory, ignore_errors=True)
        directory.parent.mkdir(parents=True, exist_ok=True)
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if result.returncode == 0:
            return (directory / ".whole").touch()
    raise ServerError(f"{' '.join(command)} failed:\n{(result.stdout + result.stderr)[-3000:]}")


def hadoop_jars() -> Path:
    require("java", "a JDK of version 17 or later, such as Debian's default-jdk-headless")
    pom = Path(__file__).with_name("pom.xml")
    jars = INSTALLED / f"hadoop-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"
    if not (jars / ".whole").exists():
        maven = [require("mvn", "Maven, such as Debian's maven"), "-q", "-B", "-U", "-f", str(pom)]
        _install(jars, [*maven, "dependency:copy-dependencies", f"-DoutputDirectory={jars}"])
    return jars


def weed() -> Path:
    prefix = INSTALLED / SEAWEEDFS.replace("=", "-")
    if not (prefix / ".whole").exists():
        micromamba = require("micromamba", "micromamba, which fetches SeaweedFS from conda-forge")
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        _install(prefix, [micromamba, "create", *options, "--prefix", str(prefix), SEAWEEDFS])
    return prefix / "bin" / "weed"
