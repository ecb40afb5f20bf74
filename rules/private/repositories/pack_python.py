"""Trims the unpacked conda environment in the current folder, and precompiles it.

Run by that environment's own interpreter. A sandbox pays for each file and an action may not write
bytecode, so the standard library becomes one zip file, and bytecode is made here, free of paths and
dates. The arguments name modules: if there are any, only what they import is precompiled.
"""

from __future__ import annotations

import importlib.util
import marshal
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

_STDLIB = Path("lib/python3.11")
_SITE = _STDLIB / "site-packages"
_EXTENSIONS = _STDLIB / "lib-dynload"

_UNUSED = {
    Path("lib"): "*.a *.bak lib*san.so* libarcher* libitm* libompd* libprotoc* libpython* cmake",
    _STDLIB: (
        "config-* curses dbm distutils ensurepip idlelib lib2to3 pydoc_data sqlite3 test tkinter "
        "turtle* venv"
    ),
    _EXTENSIONS: "_crypt* _curses* _sqlite3* _test* _tkinter* _xx* nis* readline* xx*",
    _SITE: (
        "*.pth torch/include torch/share torch/test numpy/_core/include **/tests **/*.a **/*.pyi "
        "**/BUILD **/BUILD.bazel *.dist-info/RECORD *.dist-info/direct_url.json"
    ),
}
_LIST_IMPORTS = """
import sys
for name in sys.argv[1:]:
    __import__(name)
for module in list(sys.modules.values()):
    print(vars(module).get("__file__") if hasattr(module, "__dict__") else None)
"""
_UNCHECKED_HASH = (1).to_bytes(4, "little")


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _bytecode(source: Path) -> bytes:
    text = source.read_bytes()
    code = compile(text, str(source), "exec", dont_inherit=True)
    header = importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH + importlib.util.source_hash(text)
    return header + marshal.dumps(code)


def _imported_by(modules: list[str]) -> list[Path]:
    listing = subprocess.check_output(
        [sys.executable, "-BPs", "-c", _LIST_IMPORTS, *modules], text=True
    )
    imported = set(listing.splitlines())
    return [file for file in _SITE.rglob("*.py") if str(file.absolute()) in imported]


def _zip_stdlib() -> None:
    entries = [entry for entry in _STDLIB.iterdir() if entry not in (_SITE, _EXTENSIONS)]
    files = [file for entry in entries for file in [entry, *entry.rglob("*")]]
    contents = {}
    for source in sorted(file for file in files if file.suffix == ".py"):
        name = str(source.relative_to(_STDLIB))
        contents[name] = source.read_bytes()
        contents[name + "c"] = _bytecode(source)
    with zipfile.ZipFile("lib/python311.zip", "w") as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    _remove(entries)


def _main(modules: list[str]) -> None:
    for folder, patterns in _UNUSED.items():
        for pattern in patterns.split():
            _remove(folder.glob(pattern))
    sources = _imported_by(modules) if modules else list(_SITE.rglob("*.py"))
    _remove(_STDLIB.rglob("__pycache__"))
    for source in sorted(sources):
        target = Path(importlib.util.cache_from_source(str(source)))
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(_bytecode(source))
    _zip_stdlib()
    _remove(path for path in Path("lib").rglob("*") if not path.exists())


if __name__ == "__main__":
    _main(sys.argv[1:])
