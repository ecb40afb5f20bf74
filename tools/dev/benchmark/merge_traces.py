"""Merges traces with PyTorch's own code: merge_traces.py OUT TRACE...

It runs on the pinned Python, with PyTorch's source on its path.
"""

import functools
import sys
from pathlib import Path

import yaml
from torchgen.selective_build.selector import SelectiveBuilder, combine_selective_builders

if __name__ == "__main__":
    out, *traces = sys.argv[1:]
    selections = [SelectiveBuilder.from_yaml_path(trace) for trace in traces]
    merged = functools.reduce(combine_selective_builders, selections)
    Path(out).write_text(yaml.safe_dump(merged.to_dict()))
