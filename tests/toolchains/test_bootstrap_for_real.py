"""The parts of the installer that need a real JDK or a real old Python."""

import re
import subprocess
from functools import partial
from pathlib import Path

import pytest

from bootstrap import bazel, cache, conda, pins, truststore
from ptmobile.errors import InputError


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_key_store_holds_each_certificate(tmp_path, monkeypatch):
    jdk = Path(bazel.plain()[0]).parents[1] / "lib/jvm/bin"
    store = ["-keystore", tmp_path / "own", "-storepass", "changeit"]
    for name in ("one", "two"):
        subject = ["-alias", name, "-dname", f"CN={name}"]
        output(jdk / "keytool", "-genkeypair", "-keyalg", "EC", *subject, *store)
    # This listing has other text between the certificates, as many a system's bundle does.
    bundle = tmp_path / "bundle.pem"
    bundle.write_text(output(jdk / "keytool", "-list", "-rfc", *store))
    monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
    monkeypatch.setenv("PT_MOBILE_CACHE", str(tmp_path))

    made = ["-keystore", truststore.install(jdk / "java"), "-storepass", "changeit"]
    listing = output(jdk / "keytool", "-J-Duser.language=en", "-list", "-v", *made)
    assert sorted(re.findall(r"Owner: CN=(\w+)", listing)) == ["one", "two"]

    bundle.write_text("nothing")
    with pytest.raises(InputError, match="No certificate data found"):
        truststore.install(jdk / "java")


@pytest.mark.full
def test_a_plain_bazel_finds_conda_forge_on_the_oldest_python_without_pip(tmp_path, monkeypatch):
    monkeypatch.delenv(conda.SETTING, raising=False)
    packages, channel = pins.read("conda")["oldest_python"]["packages"], conda.channel()
    prefix = cache.install_once("oldest-python", packages, partial(conda.install, packages))
    monkeypatch.setenv("PT_MOBILE_CACHE", str(tmp_path))
    monkeypatch.setenv("PYTHONNOUSERSITE", "1")
    python = partial(output, prefix / "bin/python3.10", "-B", cwd=pins.PROJECT / "tools")

    assert python("-m", "bootstrap.channel") == channel + "\n"
    assert list(tmp_path.glob("tools/pip-*/pip-*.whl"))
    # The rest of what tools/bazel does: a file that is there already is checked, and installed.
    path = next(path for path in packages if "/libzlib-" in path)
    install = f"conda.install({ {path: packages[path]} }, Path({str(tmp_path)!r}))"
    python(
        "-c", f"from pathlib import Path; from bootstrap import bazel, conda; {install}; {install}"
    )
    assert (tmp_path / "lib/libz.so.1").exists()
