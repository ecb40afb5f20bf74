"""How to link and strip ELF, the format of Linux and Android. link.bzl explains each field."""

visibility("private")

def _runtime_flags(cc):
    return ["-Wl,--gc-sections", "-ldl", "-lm"] + (["-llog"] if cc.android else [])

def _library_flags(cc, file_name, exports, link_map):
    flags = [
        "--build-id=sha1",
        "--version-script=" + exports.path,
        "-Bsymbolic",
        "-Map=" + link_map.path,
        "-O2",
        "-soname=" + file_name,
    ]

    # A sanitizer's functions are in the program that loads the library.
    flags += [] if cc.sanitized else ["-z,defs"]
    if cc.android:
        flags += ["-z,max-page-size=16384", "-z,common-page-size=16384", "--no-rosegment", "--icf=safe"]
    elif cc.compact_link:
        flags += ["--icf=safe", "-z,pack-relative-relocs"]
    return ["-Wl," + flag for flag in flags]

ELF = struct(
    name = "elf",
    exports_file = "exports.lds",
    library_file = "lib{}.so",
    library_flags = _library_flags,
    runtime_flags = _runtime_flags,
    strip_flags = ["--strip-all"],
)
