"""Installs and starts real servers on loopback: nginx, and BuildGrid with BuildBox workers."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from driver import run

from bootstrap import cache, debian, pins, pip

_HOST = "127.0.0.1"
_START_SECONDS = 300

_NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log access.log;
  client_body_temp_path temporary;
  fastcgi_temp_path temporary;
  proxy_temp_path temporary;
  scgi_temp_path temporary;
  uwsgi_temp_path temporary;
  server {{
    listen {address};
    root files;
    location /cache/ {{
      dav_methods PUT;
      create_full_put_path on;
      client_max_body_size 1G;
    }}
  }}
}}
"""

_BUILDGRID = """
server:
  - !channel
    address: "{address}"
    insecure-mode: true
authorization:
  method: none
monitoring:
  enabled: false
# It refuses a call that finds no thread free, and Bazel starts a hundred on each connection.
thread-pool-size: 1000
# With no address, it makes a temporary SQLite database.
connections:
  - !sql-connection &sql
    connection-string: ""
    connection-timeout: 60
storages:
  - !disk-storage &storage
    path: {folder}/cas
caches:
  - !lru-action-cache &actions
    storage: *storage
    max-cached-refs: 10000
    cache-failed-actions: false
schedulers:
  - !sql-scheduler &scheduler
    sql: *sql
    storage: *storage
    action-cache: *actions
    poll-interval: 0.25
    assigners:
      - !priority-age-assigner
        count: 1
        interval: 0.25
instances:
  - name: ""
    services:
      - !action-cache
        cache: *actions
      - !execution
        scheduler: *scheduler
      - !cas
        storage: *storage
      - !bytestream
        storage: *storage
"""


def _debian_program(group, name):
    """The command for a program of debian.json. It runs on its own C library, so on any host."""
    packages = pins.read("debian")["programs"][group]

    def fill(folder):
        for pin in packages:
            debian.install(pin | {"folder": "usr"}, folder, links=True)

    folder = cache.install_once(group, packages, fill)
    libraries = folder / "lib/x86_64-linux-gnu"
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, folder / name]


def _buildgrid():
    wheels = pins.read("python")["buildgrid"]["packages"]

    def fill(folder):
        run(sys.executable, "-m", "venv", folder)
        pip.install(str(folder / "bin/python"), wheels)

    return cache.install_once("buildgrid", [wheels, sys.executable], fill) / "bin/bgd"


def _free_address():
    with socket.create_server((_HOST, 0)) as reserved:
        return f"{_HOST}:{reserved.getsockname()[1]}"


def _answers(address):
    with socket.socket() as client:
        return client.connect_ex((_HOST, int(address.partition(":")[2]))) == 0


@contextmanager
def _serving(command, log, address=None):
    """Runs a server until the block ends, and waits for it to listen at `address`."""
    environment = os.environ | {"TMPDIR": str(log.parent)}
    with log.open("ab") as output:
        server = subprocess.Popen(
            command,
            cwd=log.parent,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while address and not _answers(address):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Nginx:
    """Serves `files` at `url`. Under /cache/ it takes uploads by WebDAV."""

    def __init__(self, folder):
        self._folder, self._address, self._running = folder, _free_address(), ExitStack()
        self.url, self.files = f"http://{self._address}", folder / "files"
        self.files.mkdir(parents=True, exist_ok=True)
        (folder / "nginx.conf").write_text(_NGINX.format(address=self._address))

    def __enter__(self):
        options = ["-p", self._folder, "-c", "nginx.conf", "-e", "stderr"]
        command = [*_debian_program("nginx", "sbin/nginx"), *options]
        self._running.enter_context(_serving(command, self._folder / "nginx.log", self._address))
        return self

    def __exit__(self, *_):
        self._running.close()

    @contextmanager
    def down(self):
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def requests(self):
        return (self._folder / "access.log").read_text()


@contextmanager
def build_farm(folder):
    """Runs BuildGrid and a BuildBox worker for each core, and gives the address for Bazel."""
    grid, blobs = _free_address(), _free_address()
    (folder / "grid.yml").write_text(_BUILDGRID.format(address=grid, folder=folder))
    runner = folder / "runner"
    words = map(str, _debian_program("buildbox", "bin/buildbox-run-hosttools"))
    runner.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    runner.chmod(0o755)

    server = [_buildgrid(), "server", "start", "grid.yml"]
    # It keeps the workers' copy of the inputs, and lays out each action's folder.
    casd = _debian_program("buildbox", "bin/buildbox-casd")
    casd += [f"--cas-remote=http://{grid}", f"--bind={blobs}", folder / "casd"]
    worker = _debian_program("buildbox", "bin/buildbox-worker")
    worker += [f"--bots-remote=http://{grid}", f"--cas-remote=http://{blobs}"]
    worker += [f"--buildbox-run={runner}", "--runner-arg=--staging-mode=copy-or-link"]
    with ExitStack() as running:
        running.enter_context(_serving(server, folder / "grid.log", grid))
        running.enter_context(_serving(casd, folder / "casd.log", blobs))
        for name in (f"worker{number}" for number in range(len(os.sched_getaffinity(0)))):
            running.enter_context(_serving([*worker, name], folder / f"{name}.log"))
        yield f"grpc://{grid}"
