"""Tests of the server through other programs: a browser, schemathesis and a TLS proxy."""
