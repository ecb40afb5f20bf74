import json
import shutil
from typing import NamedTuple

import pytest
from pt_support import MODELS

from ptmobile.cli.main import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refuses(self, text):
        """Whether it gave one message that holds the text, and nothing else."""
        one = self.err.startswith("error: ") and self.err.count("\n") == 2
        return self.code == 2 and not self.out and one and text in self.err


@pytest.fixture
def pt(capsys, monkeypatch, tmp_path):
    """Runs the command in a folder that holds the model fixtures."""
    shutil.copytree(MODELS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run
