"""Hadoop in local mode, from the client jars that pyspark ships."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bench.contestants import Arena, RunError, Sample
from bench.engines import CORES

JARS = ("hadoop-client-*.jar", "slf4j-api-*.jar", "jcl-over-slf4j-*.jar")


@dataclass(frozen=True)
class Hadoop:
    classpath: str
    arguments: tuple[str, ...]
    """The name of mrhost's job for the same work, and the input."""
    name: str = "Hadoop"

    @classmethod
    def compiled(cls, arena: Arena, arguments: tuple[str, ...]) -> Self:
        spec = importlib.util.find_spec("pyspark")
        if not spec or not spec.origin:
            raise RunError("no Hadoop jars: install tests/bench/requirements-hadoop.txt")
        jars = [jar for name in JARS for jar in Path(spec.origin).with_name("jars").glob(name)]
        classes = arena.data / ".hadoop-classes"
        classpath = ":".join(map(str, [classes, *jars]))
        source = Path(__file__).resolve().with_name("Works.java")
        arena.clear()
        arena.execute(["javac", "-cp", classpath, "-d", str(classes), str(source)])
        return cls(classpath, arguments)

    def run(self, arena: Arena) -> Sample:
        parts = arena.scratch / "parts"
        command = ["java", "-Xmx4g", "-XX:+UseParallelGC", "-cp", self.classpath, "Works"]
        command += [*self.arguments, str(parts), str(arena.scratch / "hadoop"), str(CORES)]
        return Sample(arena.execute(command), parts / "part-r-00000")
