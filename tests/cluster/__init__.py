"""Tests against real HDFS and S3 servers, which `make test-cluster` installs and starts."""
