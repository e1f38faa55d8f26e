"""Runs mrhost's tasks on Spark. It carries bytes, and looks inside none of them.

Its arguments are a socket and the binary. Each order on the socket is two frames: a round as JSON,
and that round's brief. The answers are the results of its tasks, and then IDLE or FAILED.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import queue
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import IO, Any

from pyspark import RDD, Accumulator, Broadcast, SparkConf, SparkContext, SparkFiles, __version__
from pyspark.accumulators import AddingAccumulatorParam
from pyspark.serializers import NoOpSerializer

RESULT, IDLE, FAILED, EXPOSED = 0xFFFFFFFF, 0, 1, 2
LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
DEFAULTS = {
    "spark.log.level": "WARN",
    # The JVMs only copy blocks, and start much sooner without their optimizing compiler.
    "spark.executor.defaultJavaOptions": "-XX:TieredStopAtLevel=1",
    # A reduce task's blocks are everywhere, so no machine is worth waiting for.
    "spark.shuffle.reduceLocality.enabled": "false",
    # Blocks come compressed, and with a checksum.
    "spark.shuffle.checksum.enabled": "false",
    "spark.shuffle.compress": "false",
    "spark.shuffle.spill.compress": "false",
    # Java's serializer would otherwise hold on to each partition's last hundred blocks.
    "spark.serializer.objectStreamReset": "1",
    # Results are passed on as they come, so their total is of no concern.
    "spark.driver.maxResultSize": "0",
    # Larger pieces of the shuffle wait on disk, and not on an executor's heap.
    "spark.network.maxRemoteBlockSizeFetchToMem": "48m",
}


def read_frames(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    while len(header := stream.read(8)) == 8:
        tag, size = struct.unpack("<II", header)
        yield tag, stream.read(size)


def write_frame(stream: IO[bytes], tag: int, payload: bytes) -> None:
    stream.write(struct.pack("<II", tag, len(payload)))
    stream.write(payload)
    stream.flush()


@dataclass
class Step:
    """What an executor does for each task of one step."""

    name: str
    brief: Broadcast[bytes]
    results: Accumulator[Any]
    environment: dict[str, str | None]
    hadoop_settings: str | None = field(default_factory=lambda: os.environ.get("HADOOP_CONF_DIR"))
    """The driver's, for an executor that has none: a cluster keeps them at one path everywhere."""

    def __call__(self, number: int, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Yields each block after its partition, as Spark's shuffle takes them."""
        scratch = os.environ.get("SPARK_LOCAL_DIRS", tempfile.gettempdir()).split(",")
        wanted = {**os.environ, "TMPDIR": scratch[number % len(scratch)], **self.environment}
        if not wanted.get("HADOOP_CONF_DIR") and not wanted.get("HADOOP_HOME"):
            wanted["HADOOP_CONF_DIR"] = self.hadoop_settings
        with (
            tempfile.TemporaryFile() as complaint,
            subprocess.Popen(
                [SparkFiles.get("mrhost"), "cluster-task", self.name, str(number)],
                env={name: value for name, value in wanted.items() if value is not None},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaint,
            ) as task,
        ):
            assert task.stdin and task.stdout
            try:
                # A task that has failed stops reading.
                with contextlib.suppress(BrokenPipeError), task.stdin:
                    for payload in itertools.chain([self.brief.value], blocks):
                        write_frame(task.stdin, 0, payload)
                for tag, payload in read_frames(task.stdout):
                    if tag == RESULT:
                        self.results.add(payload)
                    else:
                        yield from (struct.pack("!q", tag), payload)
            except BaseException:
                task.kill()
                raise
            if task.wait():
                complaint.seek(0)
                said = complaint.read(2000).decode(errors="replace")
                raise RuntimeError(f"mrhost ended with status {task.returncode}: {said}")


class Relay:
    """An accumulator's value, which passes a task's result on as soon as the task has succeeded."""

    def __init__(self, answers: IO[bytes]) -> None:
        self.answers = answers

    def __iadd__(self, result: bytes) -> Relay:
        if result:
            write_frame(self.answers, RESULT, result)
        return self


def report_executors(context: SparkContext) -> None:
    """Puts in the log what mrhost needs to tell whether a standalone master is gone for good."""
    with contextlib.suppress(Exception):
        log4j = context._jvm.org.apache.logging.log4j
        for name in ("deploy.client", "scheduler.cluster.StandaloneSchedulerBackend"):
            log4j.core.config.Configurator.setLevel(f"org.apache.spark.{name}", log4j.Level.INFO)
        while True:
            time.sleep(5)
            # The driver counts as one.
            if len(context._jsc.statusTracker().getExecutorInfos()) <= 1:
                os.write(2, b"mrhost: no executor\n")


def shuffle(context: SparkContext, mapped: RDD[bytes], partitions: int) -> RDD[bytes]:
    """What RDD.partitionBy does, but for pickling up to a thousand blocks at a time."""
    mapped._bypass_serializer = True
    pairs = context._jvm.PairwiseRDD(mapped._jrdd.rdd()).asJavaPairRDD()
    moved = pairs.partitionBy(context._jvm.PythonPartitioner(partitions, 0))
    return RDD(context._jvm.PythonRDD.valueOfPair(moved), context, NoOpSerializer())


def run(
    context: SparkContext, results: Accumulator[Any], order: dict[str, Any], brief: bytes
) -> None:
    shared = context.broadcast(brief)
    context.setJobDescription(order["name"])
    tasks = context.parallelize([], order["maps"])
    tasks = tasks.mapPartitionsWithIndex(Step("map", shared, results, order["environment"]))
    if order["reduces"]:
        tasks = shuffle(context, tasks, order["reduces"])
        tasks = tasks.mapPartitionsWithIndex(Step("reduce", shared, results, order["environment"]))
    tasks.collect()
    shared.destroy()


def exposes_keys(settings: SparkConf) -> bool:
    """Whether secrets would cross a network unencrypted."""

    def value(name: str) -> str:
        return str(settings.get(f"spark.{name}", "")).strip().lower()

    crypto = value("network.crypto.enabled")
    # Before version 4, Spark ignores this setting.
    has_tls = value("ssl.rpc.enabled") == "true" and int(__version__.partition(".")[0]) >= 4
    encrypted = has_tls or value("authenticate") == crypto == "true"
    is_here = value("master").startswith("local") or value("driver.host") in LOOPBACK
    return value("mrhost.sendsKeys") == "true" and not (encrypted or is_here)


def own_overhead(settings: SparkConf) -> int:
    """The MiB that Spark asks for beside an executor's heap, unless it is told a figure."""
    java: Any = SparkContext._jvm
    heap = settings.get("spark.executor.memory", "1g")
    mebibytes = java.org.apache.spark.network.util.JavaUtils.byteStringAsMb(heap)
    factor = float(settings.get("spark.executor.memoryOverheadFactor", "0.1"))
    return max(384, int(mebibytes * factor))


def main(address: str, binary: str) -> None:
    link = socket.socket(socket.AF_UNIX)
    link.connect(address)
    answers, orders = link.makefile("wb"), queue.Queue[bytes]()
    # Only with the JVM at hand do the settings include the user's.
    SparkContext._ensure_initialized()
    settings = SparkConf()
    if exposes_keys(settings):
        write_frame(answers, EXPOSED, b"")
        return
    for name, value in DEFAULTS.items():
        settings.setIfMissing(name, value)
    # Tasks are processes beside the JVM, for which a container must have room.
    cores = Fraction(settings.get("spark.task.cpus", "1"))
    tasks = max(1, int(settings.get("spark.executor.cores", "1")) // cores)
    overhead = own_overhead(settings) + tasks * (int(settings.get("spark.mrhost.taskMiB")) + 256)
    settings.setIfMissing("spark.executor.memoryOverhead", f"{overhead}m")
    context = SparkContext(conf=settings)

    def listen() -> None:
        """Ends the application when mrhost hangs up, even in the middle of a round."""
        with contextlib.suppress(OSError):
            for _, payload in read_frames(link.makefile("rb")):
                orders.put(payload)
        context._jsc.stop()
        os._exit(0)

    threading.Thread(target=listen).start()
    if context.master.startswith("spark://"):
        threading.Thread(target=report_executors, args=[context], daemon=True).start()
    try:
        context.addFile(binary)
        results = context.accumulator(Relay(answers), AddingAccumulatorParam(b""))
        while True:
            write_frame(answers, IDLE, b"%d" % max(1, context.defaultParallelism // cores))
            run(context, results, json.loads(orders.get()), orders.get())
    except Exception as error:
        with contextlib.suppress(OSError):
            write_frame(answers, FAILED, str(getattr(error, "java_exception", error)).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
