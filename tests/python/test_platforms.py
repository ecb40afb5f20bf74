"""The files that cannot load the table of platforms agree with it."""

import re

from ptmobile.catalog.data import PYTORCH, ROOT
from ptmobile.catalog.platforms import ARCHITECTURES, HOST_ARCHITECTURE, PLATFORMS


def test_each_platform_but_the_host_has_a_config():
    text = (ROOT / "rules/configs.bazelrc").read_text()
    configs = re.findall(r"^build:(\w+) --platforms=\S+//toolchains:\1$", text, re.M)
    assert set(configs) == PLATFORMS.keys() - {f"linux_{HOST_ARCHITECTURE}"}


def test_each_architecture_has_a_sysroot_and_a_graph_in_the_index():
    sysroots = re.findall(r"pt_sysroot_(\w+)", (ROOT / "MODULE.bazel").read_text())
    graphs = [file.stem.removeprefix("backends_") for file in PYTORCH.glob("index/backends_*")]
    assert set(sysroots) == set(graphs) == ARCHITECTURES.keys()
