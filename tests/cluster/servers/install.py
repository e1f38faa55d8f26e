"""Fetching Hadoop and SeaweedFS into target/, once."""

import hashlib
import shutil
import subprocess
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
    shutil.rmtree(directory, ignore_errors=True)
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise ServerError(f"{' '.join(command)} failed:\n{(result.stdout + result.stderr)[-3000:]}")
    (directory / ".whole").touch()


def hadoop_jars() -> Path:
    require("java", "a JDK of version 17 or later, such as Debian's default-jdk-headless")
    pom = Path(__file__).with_name("pom.xml")
    jars = INSTALLED / f"hadoop-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"
    if not (jars / ".whole").exists():
        maven = [require("mvn", "Maven, such as Debian's maven"), "-q", "-B", "-f", str(pom)]
        _install(jars, [*maven, "dependency:copy-dependencies", f"-DoutputDirectory={jars}"])
    return jars


def weed() -> Path:
    prefix = INSTALLED / SEAWEEDFS.replace("=", "-")
    if not (prefix / ".whole").exists():
        micromamba = require("micromamba", "micromamba, which fetches SeaweedFS from conda-forge")
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        _install(prefix, [micromamba, "create", *options, "--prefix", str(prefix), SEAWEEDFS])
    return prefix / "bin" / "weed"
