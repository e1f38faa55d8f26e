"""`--server https://…`, through a proxy that ends TLS and serves the API under a path."""

import http.client
import http.server
import os
import ssl
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest

from served.conftest import MRHOST, Server

CERTIFY = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test"
    " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    " -keyout key.pem -out certificate.pem"
)


@pytest.fixture
def url(server: Server, tmp_path: Path) -> Iterator[str]:
    class Forwarder(http.server.BaseHTTPRequestHandler):
        def forward(self) -> None:
            assert self.path.startswith("/jobs/v1/")
            behind = http.client.HTTPConnection(server.url.removeprefix("http://"))
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            behind.request(self.command, self.path.removeprefix("/jobs"), body, dict(self.headers))
            answer = behind.getresponse()
            content = answer.read()
            self.send_response(answer.status)
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_DELETE = forward  # noqa: N815

    subprocess.run(CERTIFY.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    with http.server.HTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
        threading.Thread(target=proxy.serve_forever).start()
        yield f"https://127.0.0.1:{proxy.server_port}/jobs/"
        proxy.shutdown()


def test_only_a_trusted_certificate_is_accepted(server: Server, url: str, tmp_path: Path) -> None:
    def run(**variables: str) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {"MRHOST_TOKEN": server.add_tenant()} | variables
        command = [str(MRHOST), "run", "sum", "--server", url]
        return subprocess.run(
            command, input="1\n2\n", env=environment, capture_output=True, text=True
        )

    stranger, trusting = run(), run(SSL_CERT_FILE=str(tmp_path / "certificate.pem"))
    assert (stranger.returncode, stranger.stdout) == (1, "")
    assert "certificate" in stranger.stderr
    assert (trusting.returncode, trusting.stdout) == (0, "3\n"), trusting.stderr
