"""SeaweedFS as an S3 server, and a client for it that shares nothing with mrhost's."""

import hashlib
import hmac
import http.client
import json
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self
from urllib.parse import quote
from xml.etree import ElementTree

from cluster.servers.install import weed
from cluster.servers.process import LOOPBACK, Daemon, ServerError, free_ports

BUCKET, REGION = "bucket", "us-east-1"
KEY, READER_KEY, SECRET = "key-of-the-tests", "key-that-only-reads", "secret-of-the-tests"


def _signed_headers(method: str, host: str, path: str, query: str) -> dict[str, str]:
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {"host": host, "x-amz-content-sha256": "UNSIGNED-PAYLOAD", "x-amz-date": now}
    names, scope = ";".join(headers), f"{now[:8]}/{REGION}/s3/aws4_request"
    lines = (f"{name}:{value}" for name, value in headers.items())
    request = "\n".join([method, path, query, *lines, "", names, "UNSIGNED-PAYLOAD"])
    text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    signature = f"AWS4{SECRET}".encode()
    for part in (*scope.split("/"), text):
        signature = hmac.digest(signature, part.encode(), "sha256")
    proof = f"Credential={KEY}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
    return headers | {"authorization": f"AWS4-HMAC-SHA256 {proof}"}


class S3:
    """A server with one bucket, which keeps everything under `root`. Paths start with a slash."""

    def __init__(self, root: Path) -> None:
        self.port, master, volume, filer = free_ports(4)
        self.url, self.endpoint = f"s3://{BUCKET}", f"http://{LOOPBACK}:{self.port}"
        self.env = {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": REGION,
        }
        identities = [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": may}
            for key, may in ((KEY, ["Admin"]), (READER_KEY, ["Read", "List"]))
        ]
        root.mkdir(parents=True, exist_ok=True)
        (root / "identities.json").write_text(json.dumps({"identities": identities}))
        options = {
            "dir": root,
            "ip": LOOPBACK,
            "ip.bind": LOOPBACK,
            "master.telemetry": "false",
            "master.port": master,
            "master.volumeSizeLimitMB": 1024,
            "volume.port": volume,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "filer.port": filer,
            "s3": "true",
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.config": root / "identities.json",
        }
        command = [str(weed()), "server", *(f"-{name}={value}" for name, value in options.items())]
        self.server = Daemon(command, root / "weed.log", {})
        self._ports = (self.port, master, volume, filer)

    def __enter__(self) -> Self:
        try:
            self.server.start()
            self.server.wait_until(lambda: self.request("PUT", "") is not None)
            self.revive()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.server.kill()
        for port in self._ports:
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                socket.unlink()

    def revive(self) -> None:
        """Starts the server if it is not running, and waits until it stores files."""
        self.server.start()
        self.server.wait_until(lambda: self.request("PUT", "/.ready", bytes(9999)) is not None)

    def request(self, method: str, path: str, body: bytes = b"", **parameters: str) -> bytes:
        host, path = f"{LOOPBACK}:{self.port}", quote(f"/{BUCKET}{path}")
        query = "&".join(f"{k}={quote(v, safe='')}" for k, v in sorted(parameters.items()))
        connection = http.client.HTTPConnection(host, timeout=120)
        try:
            headers = _signed_headers(method, host, path, query)
            # SeaweedFS compresses what it takes for text, and is then slow to read, as S3 is not.
            headers |= {"content-type": "application/x-opaque"} if body else {}
            connection.request(method, f"{path}?{query}", body, headers)
            response = connection.getresponse()
            answer = response.read()
        finally:
            connection.close()
        if response.status >= 300:
            raise ServerError(f"{method} {path}: {response.status} {answer[:300]!r}")
        return answer

    def put_file(self, path: str, source: Path) -> None:
        self.request("PUT", path, source.read_bytes())

    def get_file(self, path: str, target: Path) -> None:
        target.write_bytes(self.request("GET", path))

    def put(self, files: Mapping[str, bytes]) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda path: self.request("PUT", path, files[path]), files))

    def _keys(self, directory: str) -> list[str]:
        prefix = f"{directory}/".lstrip("/")
        page = ElementTree.fromstring(self.request("GET", "", prefix=prefix))
        assert page.findtext("{*}IsTruncated") == "false"
        return [(key.text or "").removeprefix(prefix) for key in page.iterfind(".//{*}Key")]

    def names(self, directory: str) -> list[str]:
        """What a directory holds, or nothing if there is none."""
        return sorted({key.partition("/")[0] for key in self._keys(directory)} - {""})

    def read_dir(self, directory: str) -> dict[str, bytes]:
        return {name: self.request("GET", f"{directory}/{name}") for name in self.names(directory)}

    def remove(self, path: str) -> None:
        for file in [f"{path}/{key}" for key in self._keys(path)] or [path]:
            self.request("DELETE", file)

    def uploads(self, directory: str = "") -> list[str]:
        """The paths under a directory of the uploads that are neither completed nor aborted."""
        page = ElementTree.fromstring(self.request("GET", "", uploads=""))
        paths = (f"/{key.text}" for key in page.iterfind("{*}Upload/{*}Key"))
        return sorted(path for path in paths if path.startswith(f"{directory}/"))
