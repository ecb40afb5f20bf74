"""How to link and strip Mach-O, the format of iOS and macOS. link.bzl explains each field."""

visibility("private")

def _library_flags(cc, file_name, exports, link_map):
    flags = [
        "-exported_symbols_list," + exports.path,
        "-install_name,@rpath/" + file_name,
        "-map," + link_map.path,
    ]

    # Apple's linker folds equal functions without being asked.
    return ["-Wl," + flag for flag in flags + (["--icf=safe"] if cc.compact_link else [])]

MACHO = struct(
    name = "macho",
    exports_file = "exports.txt",
    library_file = "lib{}.dylib",
    library_flags = _library_flags,
    runtime_flags = lambda _: ["-Wl,-dead_strip"],
    strip_flags = ["-S", "-x"],
)
