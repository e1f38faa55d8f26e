"""Requests that schemathesis makes from the server's own OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from served.conftest import Server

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
    flags = {
        "header": f"Authorization: Bearer {token}",
        "checks": ",".join(CHECKS),
        "seed": "1",
        "max-examples": "50",
        "max-redirects": "0",
        "generation-database": "none",
        "suppress-health-check": "too_slow,filter_too_much",
    }
    schemathesis = str(Path(sys.executable).with_name("schemathesis"))
    options = [f"--{name}={value}" for name, value in flags.items()]
    run = [schemathesis, "run", f"{server.url}/openapi.json", *options]
    subprocess.run(run, cwd=tmp_path, check=True, timeout=600)
    assert "panicked" not in server.log.read_text()
