"""The installer, against files and a server of the test's own."""

import hashlib
import http.server
import io
import json
import os
import platform
import signal
import subprocess
import sys
import tarfile
import threading

import pytest

from bootstrap import bazel, cache, conda, debian, download, host, pins
from ptmobile.catalog.platforms import OTHER_HOSTS
from ptmobile.errors import InputError

CONTENT = b"pinned bytes"
SHA256 = hashlib.sha256(CONTENT).hexdigest()

# Stops halfway through an install, until it reads a line.
INSTALLER = """
import sys
from bootstrap import cache
from bootstrap import host

def fill(folder):
    (folder / "first").write_text(sys.argv[1])
    print("halfway", flush=True)
    sys.stdin.readline()
    (folder / "second").write_text(sys.argv[1])

sys.exit(host.run_entry_point(lambda: print(cache.install_once("tool", 1, fill))))
"""


@pytest.fixture(autouse=True)
def user_cache(tmp_path, monkeypatch):
    folder = tmp_path / "user cache"
    monkeypatch.setenv("PT_MOBILE_CACHE", str(folder))
    return folder


class Mirror(http.server.HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), MirrorHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.requests = []
        self.cut_short = 0


class MirrorHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path)
        if content is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(
            content[:3] if len(self.server.requests) <= self.server.cut_short else content
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Mirror() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def start_installer(name):
    return subprocess.Popen(
        [sys.executable, "-c", INSTALLER, name],
        env={**os.environ, "PYTHONPATH": str(pins.PROJECT / "tools")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell that starts tests in the background has them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def installed():
    return cache.install_once("tool", 1, lambda _: pytest.fail("installed twice"))


def test_the_cache_follows_the_settings(tmp_path, monkeypatch, user_cache):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache.root() == user_cache
    monkeypatch.delenv("PT_MOBILE_CACHE")
    assert cache.root() == tmp_path / "rules_pytorch_mobile"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_install_is_made_anew(stop):
    first = start_installer("a")
    assert first.stdout.readline() == "halfway\n"
    first.send_signal(stop)
    assert "Traceback" not in first.communicate()[1]
    assert first.returncode == (host.EXIT_INTERRUPTED if stop == signal.SIGINT else -stop)

    start_installer("b").communicate("\n")
    assert [(installed() / name).read_text() for name in ("first", "second")] == ["b", "b"]


def test_two_at_once_install_once():
    first = start_installer("a")
    assert first.stdout.readline() == "halfway\n"
    second = start_installer("b")
    assert "Waiting for another process" in second.stderr.readline()
    first.communicate("\n")
    assert second.communicate()[0] == f"{installed()}\n"
    assert (installed() / "second").read_text() == "a"


def test_a_moved_cache_is_installed_again(tmp_path, monkeypatch, user_cache):
    filled = []
    cache.install_once("tool", 1, filled.append)
    monkeypatch.setenv("PT_MOBILE_CACHE", str(user_cache.rename(tmp_path / "moved")))
    cache.install_once("tool", 1, filled.append)
    assert len(set(filled)) == 2


def test_a_cache_that_cannot_be_written_is_one_message(user_cache):
    user_cache.touch()
    with pytest.raises(InputError, match="set PT_MOBILE_CACHE"):
        installed()


@pytest.mark.parametrize(
    ("system", "machine", "libc", "found"),
    [
        ("Darwin", "arm64", None, "Darwin on arm64"),
        ("Linux", "aarch64", "glibc 2.39", "Linux on aarch64 with glibc 2.39"),
        ("Linux", "x86_64", "glibc 2.31", "Linux on x86_64 with glibc 2.31"),
        ("Linux", "x86_64", None, "Linux on x86_64 without glibc"),
    ],
)
def test_an_unsupported_host_is_told_so(monkeypatch, capsys, system, machine, libc, found):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(os, "confstr", lambda _: libc)
    assert host.run_entry_point(lambda: pytest.fail("ran anyway")) == 2
    assert f"{found} is not supported" in capsys.readouterr().err


@pytest.mark.parametrize("name", OTHER_HOSTS)
def test_another_host_runs_the_users_bazel(monkeypatch, user_cache, tmp_path, name):
    system, machine = OTHER_HOSTS[name]["uname"]
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setenv(conda.SETTING, "file:///channel")
    monkeypatch.setenv("PATH", f"{pins.PROJECT / 'tools'}:{tmp_path}")
    monkeypatch.delenv("BAZEL_REAL", raising=False)
    assert host.other_host() == name
    assert {f"{x}_{name}" for x in ("python", "rattler", "torch")} <= pins.read("hosts").keys()
    assert host.run_entry_point(lambda: 7, any_host=True) == 7
    with pytest.raises(InputError, match="install Bazelisk"):
        bazel.command()

    (tmp_path / "bazelisk").touch(0o755)
    program, option = bazel.command()
    assert program == str(tmp_path / "bazelisk")
    with open(option.removeprefix("--bazelrc=")) as file:
        assert "--disk_cache" in (text := file.read()) and "--override_module" not in text


def test_a_file_is_downloaded_once(mirror):
    mirror.files["/pool/a"] = CONTENT
    for _ in range(2):
        assert download.fetch("pool/a", SHA256, [mirror.url], "SETTING").read_bytes() == CONTENT
    assert mirror.requests == ["/pool/a"]


def test_a_damaged_copy_is_replaced(mirror):
    mirror.files["/a"] = CONTENT
    download.fetch("a", SHA256, [mirror.url], "SETTING").write_bytes(b"damaged")
    assert download.fetch("a", SHA256, [mirror.url], "SETTING").read_bytes() == CONTENT


def test_a_download_that_is_cut_short_is_tried_again(mirror):
    mirror.files["/a"] = CONTENT
    mirror.cut_short = 2
    assert download.fetch("a", SHA256, [mirror.url], "SETTING").read_bytes() == CONTENT


def test_a_bad_checksum_is_refused_and_leaves_nothing(mirror, user_cache):
    mirror.files["/a"] = b"other bytes"
    with pytest.raises(InputError, match=f"but the pin is {SHA256}"):
        download.fetch("a", SHA256, [mirror.url], "SETTING")
    assert list((user_cache / "downloads").iterdir()) == []


def test_a_pin_that_has_gone_is_named(mirror):
    with pytest.raises(InputError, match=r"(?s)a_1\.deb.*has gone.*set SETTING"):
        download.fetch("pool/a_1.deb", SHA256, [mirror.url], "SETTING")


def test_a_later_mirror_serves_what_has_gone_from_the_first(mirror):
    mirror.files["/old/a"] = CONTENT
    mirrors = [f"{mirror.url}/new/", f"{mirror.url}/old"]
    assert download.fetch("a", SHA256, mirrors, "SETTING").read_bytes() == CONTENT
    assert mirror.requests == ["/new/a", "/old/a"]


def test_the_order_of_debian_mirrors(tmp_path, monkeypatch):
    archive, snapshot = (pins.read("debian")[name] for name in ("archive", "snapshot"))
    monkeypatch.delenv(debian.SETTING, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert debian.mirrors() == [archive, snapshot]

    apt = tmp_path / "apt-get"
    apt.write_text(
        "#!/bin/sh\necho http://a.test/debian-security/ http://a.test/debian/ "
        "http://a.test/debian/ http://b.test/ubuntu/\n"
    )
    apt.chmod(0o755)
    assert debian.mirrors() == ["http://a.test/debian/", snapshot]

    monkeypatch.setenv(debian.SETTING, "file:///one,file:///two")
    assert debian.mirrors() == ["file:///one", "file:///two"]


def test_one_folder_of_a_debian_package_is_unpacked(mirror, monkeypatch, tmp_path):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:xz") as archive:
        for name in ("./usr/share/m/sub/BUILD", "./usr/share/more/README"):
            member = tarfile.TarInfo(name)
            member.size = len(CONTENT)
            archive.addfile(member, io.BytesIO(CONTENT))
        for name, to in (("near", "BUILD"), ("far", "../../more/README")):
            member = tarfile.TarInfo(f"./usr/share/m/sub/{name}")
            member.type, member.linkname = tarfile.SYMTYPE, to
            archive.addfile(member)
    members = {"debian-binary": b"2.0\n", "control.tar.xz": b"odd", "data.tar.xz": data.getvalue()}
    package = b"!<arch>\n" + b"".join(
        f"{name:<48}{len(body):<10}`\n".encode() + body + b"\n" * (len(body) % 2)
        for name, body in members.items()
    )
    mirror.files["/m.deb"] = package
    monkeypatch.setenv(debian.SETTING, mirror.url)
    pin = {"path": "m.deb", "sha256": hashlib.sha256(package).hexdigest(), "folder": "usr/share/m"}
    target = tmp_path / "m"
    debian.install(pin, target)
    assert {f: f.read_bytes() for f in target.rglob("*") if f.is_file()} == {
        target / "sub/BUILD": CONTENT
    }
    debian.install(pin, target, links=True)
    assert sorted(os.listdir(target / "sub")) == ["BUILD", "near"]
    assert (target / "sub/near").read_bytes() == CONTENT


@pytest.mark.parametrize("arguments", [["--output_base=/a b", "run", "--", "", "x 'y' *"], []])
def test_arguments_reach_bazel_intact_and_after_ours(monkeypatch, arguments):
    calls = []
    monkeypatch.setattr(bazel, "command", lambda: ["bazel", "--ours"])
    monkeypatch.setattr(os, "execv", lambda _, command: calls.append(command))
    bazel.run(arguments)
    bazel.run(["--version"])
    assert calls == [["bazel", "--ours", *arguments], ["bazel", "--version"]]


def test_the_channel_setting_needs_no_install(monkeypatch, user_cache):
    monkeypatch.setenv(conda.SETTING, "file:///channel/")
    assert conda.channel() == "file:///channel"
    assert not user_cache.exists()


@pytest.mark.parametrize("name", ["conda", "debian", "python", "sources"])
def test_pins_name_no_mirror(name):
    table = pins.read(name)
    table.pop("archive", None)
    table.pop("snapshot", None)
    assert "://" not in json.dumps(table)


def test_each_patch_is_applied_and_starts_with_its_reason():
    folder = pins.TABLES / "pytorch/patches"
    listed = {folder / patch for patch in pins.read("pytorch/sources")["pytorch"]["patches"]}
    listed |= {folder / f"java/{x}.patch" for x in ("additions", "plain_jni")}
    assert listed == set(folder.rglob("*.patch"))
    assert not [patch for patch in listed if patch.read_text().startswith(("---", "diff", "\n"))]
