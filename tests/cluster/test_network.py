"""S3 over a network that is slow, or that drops connections."""

import itertools

import pytest

from cluster import samples
from cluster.command import Mrhost, rows
from cluster.relay import Latency, relay
from cluster.servers import S3


@pytest.mark.parametrize("layout", ["{}", "{}/file"], ids=["files", "directories"])
def test_small_files_overlap_their_latencies(
    s3: S3, mrhost: Mrhost, home: str, layout: str
) -> None:
    s3.put({f"{home}/{layout.format(number)}": b"1\n" for number in range(100)})
    latency = Latency(0.2)
    with relay(s3.port, latency) as endpoint:
        env = s3.env | {"AWS_ENDPOINT_URL": endpoint}
        assert rows(mrhost("run", "sum", s3.url + home, "--threads", 1, env=env)) == b"100\n"
    assert latency.most >= 16


def test_connections_that_break_change_nothing(s3: S3, mrhost: Mrhost, home: str) -> None:
    s3.put({f"{home}/in": samples.lines(12)})
    answers, breaks = itertools.count(), []

    def judge(passed: int) -> bool:
        """Breaks the first few before they answer, and then any that has carried 3 MB."""
        breaks.append(next(answers) < 3 or passed > 3e6)
        return not breaks[-1]

    url = s3.url + home
    with relay(s3.port, judge) as endpoint:
        env = s3.env | {"AWS_ENDPOINT_URL": endpoint}
        rows(mrhost("run", "sort", f"{url}/in", "-o", f"{url}/out", env=env))
    assert sum(breaks) > 3
    assert s3.read_dir(f"{home}/out")["part-r-00000"] == samples.sorted_lines(12)
