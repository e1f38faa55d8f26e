"""A work in Spark's DataFrame API, for spark-submit. It takes the work, an input and an output."""

import sys

from pyspark.sql import SparkSession, functions


def main(work: str, source: str, target: str) -> None:
    session = SparkSession.builder.getOrCreate()
    lines = session.read.text(source)
    if work == "sort":
        rows = lines.orderBy("value")
    else:
        # The input has single spaces, which spares Spark a regular expression. Nor need it sort.
        words = lines.select(functions.explode(functions.split("value", " ")).alias("word"))
        counts = words.where("word != ''").groupBy("word").count()
        rows = counts.select(functions.concat_ws("\t", "word", "count"))
    rows.write.text(target)
    session.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
