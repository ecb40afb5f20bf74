"""The `reading` section measures the real step on an enlarged model."""

from dev.benchmark import reading, tables, units
from dev.benchmark.results import Results
from ptmobile.models import read_model


def test_the_model_has_the_size_and_is_still_a_model(tmp_path):
    reading.enlarge(tmp_path / "model.ptl", 3)
    assert 3_000_000 < (tmp_path / "model.ptl").stat().st_size < 3_100_000
    assert read_model(tmp_path / "model.ptl").methods == ("count", "forward")


def test_every_figure_is_measured_and_the_model_is_deleted(tmp_path):
    results = Results(tmp_path / "results.json", "a machine")
    reading.measure(results, tmp_path, megabytes=1)
    assert units.NOT_RUN not in tables.BLOCKS["reading"](results)
    assert [path.name for path in tmp_path.iterdir()] == ["results.json"]
