"""Tasks that run twice, as speculative ones do, on each store.

Spark makes a second attempt only on another host, so the stand-in for it makes them here.
"""

from pathlib import Path

import pytest

from cluster.command import ROOT, Mrhost, rows
from cluster.samples import lines, sorted_lines
from cluster.servers import S3, Hdfs


def test_one_attempt_at_each_part_is_kept(
    mrhost: Mrhost, store: Hdfs | S3, home: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    store.put({f"{home}/in": lines(20)})
    run = ["run", "sort", f"{store.url}{home}/in", "--then", "sort", "--reducers", 2]
    flags = ["-o", f"{store.url}{home}/out", "--spark=test", "--spark-conf=spark.test.twice="]
    finished = mrhost(*run, *flags, env={**store.env, "SPARK_HOME": f"{ROOT}/tests/all/cluster"})
    rows(finished)
    assert b"200000 rows out" in finished.stderr
    parts = store.read_dir(f"{home}/out")
    assert list(parts) == ["_SUCCESS", "part-r-00000", "part-r-00001"]
    assert b"".join(parts.values()) == sorted_lines(20)
    assert store.names(home) == ["in", "out"]
    assert not isinstance(store, S3) or store.uploads(home) == []
