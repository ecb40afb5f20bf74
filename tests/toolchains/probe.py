"""Checks the interpreter that runs it. Given a path, it writes a file there if all is well."""

import hashlib
import os
import sys
import zlib
from pathlib import Path

import flatbuffers
import probe_neighbour
import typing_extensions
import yaml

if not __debug__:
    sys.exit("PYTHONOPTIMIZE reached the interpreter")

assert sys.version_info[:2] == (3, 11)
assert sys.flags.no_user_site
assert sys.flags.dont_write_bytecode
assert not sys.flags.hash_randomization
assert yaml.load("a: [1]", yaml.CSafeLoader) == {"a": [1]}
assert flatbuffers.Builder(0).Offset() == 0
assert typing_extensions.get_args(list[int]) == (int,)
assert zlib.crc32(b"123456789") == 0xCBF43926
assert hashlib.sha256(b"abc").hexdigest().startswith("ba7816bf")
# A script's neighbours come from beside its link, not from the folder that the link points into.
assert Path(probe_neighbour.__file__).parent == Path(os.path.abspath(__file__)).parent

for output in sys.argv[1:]:
    Path(output).touch()
