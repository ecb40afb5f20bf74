"""The one file that imports py-rattler. A process of its own: JSON in, JSON out."""

from __future__ import annotations

import asyncio
import json
import os
import sys
from pathlib import Path

import rattler

# The oldest systems to solve for. They are fixed, so that pins do not depend on who made them.
_SYSTEMS = {"linux": {"__glibc": "2.28", "__linux": "4.18"}, "osx": {"__osx": "12.0"}}


async def _channel() -> str:
    return str(rattler.Channel("conda-forge").base_url)


async def _install(files: list[dict[str, str]], prefix: str, scratch: str) -> None:
    records = []
    for entry in files:
        file = Path(entry["file"])
        stem = file.name.removesuffix(".conda").removesuffix(".tar.bz2")
        name, version, build = stem.rsplit("-", 2)
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, entry["path"].split("/")[0]
        )
        records.append(
            rattler.RepoDataRecord(package, file.name, file.as_uri(), file.parent.as_uri())
        )
    await rattler.install(
        records, prefix, cache_dir=Path(scratch), execute_link_scripts=False, show_progress=False
    )


async def _solve(channel: str, specs: list[str], subdir: str) -> list[dict[str, str]]:
    host = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in (_SYSTEMS[subdir.split("-")[0]] | {"__unix": "0"}).items()
    ]
    records = await rattler.solve(
        [channel], specs, platforms=[subdir, "noarch"], virtual_packages=host
    )
    return [
        {
            "name": record.name.normalized,
            "path": f"{record.subdir}/{record.file_name}",
            "sha256": record.sha256.hex(),
        }
        for record in records
    ]


def _main(command: str) -> int:
    arguments = json.load(sys.stdin)
    result: object
    try:
        if command == "install":
            result = asyncio.run(_install(**arguments))
        elif command == "solve":
            result = asyncio.run(_solve(**arguments))
        else:
            result = asyncio.run(_channel())
    except Exception as error:  # rattler's exceptions share no other base class.
        print(error, file=sys.stderr, flush=True)
        return 1
    print(json.dumps(result), flush=True)
    return 0


if __name__ == "__main__":
    # Rattler's threads can still call into Python while the interpreter shuts down.
    os._exit(_main(sys.argv[1]))
