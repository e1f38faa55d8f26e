"""Requests that schemathesis makes from the server's own OpenAPI document."""

import os
import subprocess
import sys
from pathlib import Path

from served.conftest import NOSY, Server

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "ignored_auth",
    "use_after_free",
]


def test_no_request_causes_a_server_error(server: Server, tmp_path: Path) -> None:
    token = server.add_tenant("rate=100000")
    server.call(token, "plugins", NOSY.read_bytes())
    hooks = {
        "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("hooks.py")),
        "SERVER": server.url,
        "TOKEN": token,
        "PYTHONHASHSEED": "0",
    }
    flags = {
        "header": f"Authorization: Bearer {token}",
        "checks": ",".join(CHECKS),
        "seed": "1",
        "max-examples": "50",
        "max-redirects": "0",
        # A request may ask the server to wait for 60 s.
        "request-timeout": "120",
        "generation-database": "none",
        "suppress-health-check": "too_slow,filter_too_much",
    }
    schemathesis = str(Path(sys.executable).with_name("schemathesis"))
    options = [f"--{name}={value}" for name, value in flags.items()]
    run = [schemathesis, "run", f"{server.url}/openapi.json", *options]
    subprocess.run(run, cwd=tmp_path, env=os.environ | hooks, check=True, timeout=1800)
    for job in server.call(token, "jobs?limit=1000")["items"]:
        server.call(token, f"jobs/{job['id']}?wait=60")
    log = server.log.read_text()
    assert '"level":"ERROR"' not in log and "panicked" not in log
    assert log.count('"state":"succeeded"') >= 10
