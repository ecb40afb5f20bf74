"""Runs the linters and the tests, as `tools/test`."""
