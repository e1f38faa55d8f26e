"""Real servers on loopback, for the tests and the benchmark."""

from cluster.servers.hdfs import Hdfs
from cluster.servers.process import ServerError, clean_environment
from cluster.servers.s3 import S3

__all__ = ["S3", "Hdfs", "ServerError", "clean_environment"]
