"""Turns what Bazel prints into one line of progress."""

from __future__ import annotations

import re
import shutil
import time
from typing import TextIO

_COUNT = re.compile(r"\[([\d,]+) / ([\d,]+)\] (?:\d+ / \d+ tests[^;]*;\s*)?(?:\[\w+\] )?(\w*)")
_STAGES = ("Compiling", "Converting", "Generating", "Linking", "Testing", "Tracing")
_SECONDS_BETWEEN_LINES = 15


class Progress:
    """A terminal's line is rewritten. A log gets a new line now and then."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._start = self._shown = time.monotonic()
        self._text = "Preparing. The first build downloads a compiler and PyTorch's source"

    def read(self, line: str) -> None:
        if match := _COUNT.match(line):
            done, total, stage = match.groups()
            self._text = f"[{done} / {total}] {stage if stage in _STAGES else 'Building'}"

    def show(self) -> None:
        now = time.monotonic()
        minutes, seconds = divmod(int(now - self._start), 60)
        line = f"{minutes}:{seconds:02} {self._text}"
        if self._stream.isatty():
            self._stream.write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")
        elif now - self._shown >= _SECONDS_BETWEEN_LINES:
            self._stream.write(f"{line}\n")
            self._shown = now
        self._stream.flush()

    def clear(self) -> None:
        if self._stream.isatty():
            self._stream.write("\r\x1b[K")
            self._stream.flush()
