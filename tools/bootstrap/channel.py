"""Prints the base URL of conda-forge, for repository rules under a plain `bazel`."""

import sys

from bootstrap import conda, host

if __name__ == "__main__":
    sys.exit(host.run_entry_point(lambda: print(conda.channel()), any_host=True))
