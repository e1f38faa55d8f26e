"""The acceptance cases, with every run sent to a server."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from served.conftest import MRHOST, ROOT, Server

CASES = ROOT / os.environ.get("MRHOST_CASES", "../shared/cases")


@pytest.mark.skipif(not CASES.is_dir(), reason=f"there is no {CASES}")
@pytest.mark.parametrize("file", ["core", "input", "jobs"])
def test_cases_give_the_same_answers(server: Server, tmp_path: Path, file: str) -> None:
    remote = tmp_path / "mrhost"
    remote.write_text(f'#!/bin/sh\nexec {shlex.quote(str(MRHOST))} "$@" --server {server.url}\n')
    remote.chmod(0o755)
    subprocess.run(
        [CASES / "run", "--mrhost", remote, CASES / f"{file}.toml"],
        env=os.environ | {"MRHOST_TOKEN": server.add_tenant()},
        check=True,
    )
