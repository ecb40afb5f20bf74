"""Mach-O in each stage, on small real objects and links for all three platforms."""

import contextlib
import os
import plistlib
import random
import shutil
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

import llvm

from ptmobile.binary import FORMATS, Symbol, qualified_name, read_link_map, read_objects
from ptmobile.builder import folders, result, workspace
from ptmobile.builder.request import Registry, Request
from ptmobile.catalog.index import load_index
from ptmobile.errors import InputError
from ptmobile.link import exports, seal
from ptmobile.needs.scan import scan
from ptmobile.package import kit
from ptmobile.package.tree import Link, read_zip

TEMP = Path(os.environ["TEST_TMPDIR"])
MACHO = FORMATS["macho"]
SAMPLE = """
extern "C" {
int elsewhere();
__attribute__((weak_import)) int perhaps();
__thread int per_thread;
static __attribute__((used)) int private_data = 1;
__attribute__((weak)) int replaceable() { return per_thread + perhaps(); }
__attribute__((visibility("hidden"))) int hidden() { return elsewhere(); }
const char* text() { return "some text"; }
}
"""
RUNTIME = """
#include "runtime/internal/hooks.h"
namespace at::_ops { struct add_Tensor { static void call(); }; }
namespace at::native {
void absent();
template <class T> struct Stub { void (*kernel)(); static void (*DEFAULT)(); };
extern Stub<struct mul_stub_DECLARE_DISPATCH_type> mul_stub;
void unused() { absent(); }
}
namespace c10 { struct Absent { Absent() {} virtual void key(); }; }
void ptmobile::internal::MissingCode(const char*) { __builtin_trap(); }
extern "C" void app_run() {
  at::_ops::add_Tensor::call();
  if (!at::native::mul_stub.kernel) at::native::mul_stub.DEFAULT();
  try { (new c10::Absent)->key(); } catch (const c10::Absent&) {}
}
"""
REGISTERS = """
namespace torch { struct Library { Library(const char*); void _def(const char*) &; }; }
namespace at::_ops { struct add_Tensor { static void call(); }; }
void add() { at::_ops::add_Tensor::call(); }
static torch::Library TORCH_LIBRARY_static_init_mine("mine");
void define() { TORCH_LIBRARY_static_init_mine._def("twice(Tensor x) -> Tensor"); }
"""
API = """
#include <sys/stat.h>
int ptmobile_api_version(void) { struct stat status; return fstat(0, &status); }
const char* ptmobile_last_error(void) { return ""; }
"""


def compiled(name, text, *flags, platform="ios_arm64"):
    (TEMP / name).write_text(text)
    out = (TEMP / name).with_suffix(".o")
    llvm.clang(platform, "-c", "-I.", *flags, TEMP / name, "-o", out)
    return out


def read_all(path):
    return [
        (x.name, [*x.symbols()], [*x.local_names()], [*x.strings()], x.sections(), [*x.needed()])
        for x in read_objects(path)
    ]


class Reading(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sample = compiled("sample.cc", SAMPLE, "-g")

    def refusal(self, data):
        (TEMP / "bad").write_bytes(data)
        with self.assertRaises(InputError) as caught:
            read_all(TEMP / "bad")
        return caught.exception.cause

    def test_symbols_and_strings(self):
        ((_, symbols, private, strings, *_),) = read_all(self.sample)
        self.assertEqual({f"_{x.name}" for x in symbols}, llvm.names(self.sample, "-g"))
        self.assertEqual(
            {x for x in symbols if x.name != "_tlv_bootstrap"},
            {
                Symbol("elsewhere", defined=False, weak=False, visible=True, thread_local=False),
                Symbol("perhaps", defined=False, weak=True, visible=True, thread_local=False),
                Symbol("per_thread", defined=True, weak=False, visible=True, thread_local=True),
                Symbol("replaceable", defined=True, weak=True, visible=True, thread_local=False),
                Symbol("hidden", defined=True, weak=False, visible=False, thread_local=False),
                Symbol("text", defined=True, weak=False, visible=True, thread_local=False),
            },
        )
        self.assertTrue(any("private_data" in name for name in private))
        self.assertIn("some text", strings)
        self.assertNotIn("replaceable", strings)  # It is in the debugging sections alone.

    def test_archives_and_universal_files(self):
        other = compiled("a_name_of_more_than_sixteen_bytes.c", "int other;")
        intel = compiled("intel.c", "int intel;", "--target=x86_64-apple-ios14-simulator")
        for name, members in {"arm.a": [self.sample, other], "intel.a": [intel]}.items():
            llvm.run("llvm-libtool-darwin-19", "-static", "-o", TEMP / name, *members)
        self.assertEqual(read_all(TEMP / "arm.a"), read_all(self.sample) + read_all(other))
        llvm.run("llvm-lipo-19", "-create", TEMP / "intel.a", TEMP / "arm.a", "-output", TEMP / "u")
        self.assertEqual(read_all(TEMP / "u"), read_all(TEMP / "arm.a"))
        llvm.run("llvm-lipo-19", "-create", TEMP / "intel.a", "-output", TEMP / "u")
        self.assertIn("no part for arm64", self.refusal((TEMP / "u").read_bytes()))

    def test_bitcode(self):
        data = compiled("lto.cc", SAMPLE, "-flto").read_bytes()
        self.assertIn("holds a compiler's bitcode", self.refusal(data))

    def test_truncated_and_damaged_files(self):
        data, seeded, read = self.sample.read_bytes(), random.Random(0), 0
        for size in (*range(80), *range(80, len(data), 37)):
            self.assertIn("is a truncated or damaged", self.refusal(data[:size]))
        for _ in range(400):
            damaged = bytearray(data)
            for _ in range(8):
                damaged[seeded.randrange(len(data))] = seeded.randrange(256)
            (TEMP / "damaged.o").write_bytes(damaged)
            with contextlib.suppress(InputError):
                read += len(read_all(TEMP / "damaged.o"))
        self.assertTrue(0 < read < 400)

    def test_scan(self):
        (need,) = scan(load_index(), read_objects(compiled("own.cc", REGISTERS)), "//:own")
        self.assertEqual(list(need.calls), ["aten::add.Tensor"])
        self.assertIn("mine::twice", need.names)


class Linking(unittest.TestCase):
    def test_seal_exports_and_map(self):
        for platform in llvm.APPLE:
            with self.subTest(platform):
                runtime = compiled("runtime.cc", RUNTIME, "-std=c++17", platform=platform)
                objects = list(read_objects(runtime))
                source = seal.seal_source(load_index(), seal.unresolved(objects, []), "{}", MACHO)
                sealed = compiled("seal.cc", source, "-std=c++17", platform=platform)
                wanted = exports.exported(["app_*"], [], objects, [])
                (TEMP / "exports.txt").write_text(MACHO.exports_file(wanted))
                flags = f"-Wl,-dead_strip,-map,{TEMP}/map,-exported_symbols_list,{TEMP}/exports.txt"
                llvm.clang(platform, "-shared", flags, runtime, sealed, "-lc++", "-o", TEMP / "lib")

                self.assertEqual(llvm.exports(TEMP / "lib"), {"_app_run"})
                pieces = read_link_map(TEMP / "map")
                kept = {qualified_name(x.symbol) for x in pieces if x.object == str(sealed)}
                self.assertIn("at::_ops::add_Tensor::call", kept)
                self.assertNotIn("at::native::absent", kept)
                (library,) = read_objects(TEMP / "lib")
                self.assertEqual(library.target.platform, platform)
                sizes = Counter()
                for section in library.sections():
                    sizes[section.name] += section.size
                for piece in pieces:
                    sizes[piece.section] -= piece.size
                self.assertEqual({x for x in sizes if sizes[x]}, {"__LINKEDIT", "local symbols"})

    def test_a_map_in_the_form_of_xcodes_linker(self):
        rows = ["# Path: lib", "# Arch: arm64", "# Object files:", "[  0] linker synthesized"]
        rows += ["[  1] out/libown.lo[2](own.o)", "# Sections:", "# Address\tSize    \tSegment"]
        rows += ["0x00004000\t0x00000030\t__TEXT\t__text", "# Symbols:"]
        rows += ["0x00004000\t0x00000020\t[  1] _app_run", "", "# Dead Stripped Symbols:"]
        rows += ["<<dead>>\t0x00000008\t[  1] _unused"]
        (TEMP / "xcode.map").write_text("\n".join(rows))
        self.assertEqual(
            read_link_map(TEMP / "xcode.map"),
            [("__text", "out/libown.lo", "own.o", "app_run", 32), ("__text", "", "", "", 16)],
        )


def library(platform, *flags, name=None, version=None):
    (TEMP / "api.c").write_text(API)
    inside = "Versions/A/" * (platform == "macos_arm64")
    flags += (f"-Wl,-install_name,@rpath/Kit.framework/{inside}Kit",)
    out = TEMP / f"{name or platform}.dylib"
    llvm.clang(platform, "-shared", TEMP / "api.c", *flags, "-o", out, version=version)
    return out


def pack(out, libraries, *options):
    command = [sys.executable, "-m", "ptmobile.steps", "framework", "--libraries", *libraries]
    command += ["--c-header=runtime/ptmobile.h", "--cxx-header=runtime/ptmobile.hpp"]
    command += ["--name=Kit", "--version=1.0", f"--out={out}", f"--zip={out}.zip", *options]
    return subprocess.run(command, capture_output=True, text=True).stderr


class Framework(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.libraries = [library(name, version="15.1") for name in llvm.APPLE]
        assert not (printed := pack(TEMP / "package", cls.libraries)), printed
        cls.root = TEMP / "package/Kit.xcframework"
        listed = plistlib.loads((cls.root / "Info.plist").read_bytes())["AvailableLibraries"]
        cls.listed = dict(zip(llvm.APPLE, listed, strict=True))

    def test_the_listing(self):
        keys = ("LibraryIdentifier", "SupportedPlatform", "SupportedPlatformVariant", "BinaryPath")
        self.assertEqual(
            [tuple(map(entry.get, keys)) for entry in self.listed.values()],
            [
                ("ios-arm64", "ios", None, "Kit.framework/Kit"),
                ("ios-arm64-simulator", "ios", "simulator", "Kit.framework/Kit"),
                ("macos-arm64", "macos", None, "Kit.framework/Versions/A/Kit"),
            ],
        )
        package = (TEMP / "package/Package.swift").read_text()
        self.assertIn('platforms: [.iOS("15.1"), .macOS("15.1")]', package)
        self.assertIn('.binaryTarget(name: "Kit", path: "Kit.xcframework")', package)

    def test_each_platform_imports_the_module_and_links(self):
        (TEMP / "app.m").write_text("@import Kit;\nint main() { return ptmobile_api_version(); }")
        (TEMP / "app.cc").write_text("#include <Kit/ptmobile.hpp>")
        for platform, entry in self.listed.items():
            folder = f"-F{self.root / entry['LibraryIdentifier']}"
            flags = ["-fmodules", f"-fmodules-cache-path={TEMP}/modules", "-framework", "Kit"]
            llvm.clang(platform, folder, *flags, TEMP / "app.m", "-o", TEMP / "app", version="16")
            (app,) = read_objects(TEMP / "app")
            self.assertIn(f"@rpath/{entry['BinaryPath']}", app.needed())
            llvm.clang(platform, folder, "-std=c++17", "-fsyntax-only", TEMP / "app.cc")

    def test_only_macos_has_versions(self):
        tree = read_zip(TEMP / "package.zip")
        mac = "Kit.xcframework/macos-arm64/Kit.framework/"
        tops = ("Headers", "Kit", "Modules", "Resources")
        links = {mac + top: Link(f"Versions/Current/{top}") for top in tops}
        links[mac + "Versions/Current"] = Link("A")
        self.assertEqual({path: x for path, x in tree.items() if isinstance(x, Link)}, links)
        info = plistlib.loads(tree[mac + "Versions/A/Resources/Info.plist"])
        self.assertEqual(info["LSMinimumSystemVersion"], "15.1")
        self.assertIn(mac + "Versions/A/Resources/PrivacyInfo.xcprivacy", tree)

    def test_pt_build_gives_the_same_package(self):
        request = Request(Registry("Kit"), targets=tuple(llvm.APPLE), framework=True)
        planned, built = workspace.plan(request), TEMP / "workspace/bazel-bin"
        shutil.copytree(TEMP / "package", built / planned.product, symlinks=True)
        shutil.copy(TEMP / "package.zip", built / f"{planned.product}.xcframework.zip")
        selections = {f"{name}.yaml": b"" for name in llvm.APPLE}
        folders.write(built / f"{planned.product}_selection", selections)

        folders.write(TEMP / "out", result.gather(request, planned, built.parent))
        ignored = ["--exclude=.pt-build.json", "--exclude=selection", "--no-dereference"]
        subprocess.run(["diff", "-r", *ignored, TEMP / "package", TEMP / "out"], check=True)
        summary = result.summarise(request, planned, None, TEMP / "out")
        sizes = [library.stat().st_size for library in self.libraries]
        self.assertCountEqual(summary["libraries"].values(), sizes)

    def test_refusals(self):
        ios = self.libraries[0]
        own = library("ios_arm64", name="own")
        for said, libraries, *options in [
            ("are both ios_arm64", [ios, own]),
            ("is not iOS, its simulator or macOS", [llvm.BIN / "llvm-nm"]),
            ("which a framework does not hold", [self.needing_another()]),
            ("is 16.0, but ios_arm64 was built for 15.1", [ios], "--minimum-os", "ios", "16.0"),
            ("is no bundle identifier", [ios], "--bundle-id=a b"),
            ("Apple does not take '1.0-rc'", [ios], "--version=1.0-rc"),
            ("Swift cannot import", [ios], '--name=a"b'),
        ]:
            with self.subTest(said):
                printed = pack(TEMP / "refused", libraries, *options)
                self.assertRegex(printed, f"^error: .*{said}.*\n  Fix: .*\n$")
                self.assertEqual(list(TEMP.glob("refused*")), [])

    def needing_another(self):
        other = TEMP / "libother.dylib"
        flag = "-Wl,-install_name,@rpath/libother.dylib"
        llvm.clang("ios_arm64", "-shared", flag, compiled("other.c", "int other;"), "-o", other)
        return library("ios_arm64", other, name="needy")

    def test_a_kit_is_for_macos_and_not_for_ios(self):
        header = Path("runtime/ptmobile.h")
        texts = kit.describe(Path("libapp.dylib"), "macos_arm64", header)
        self.assertIn('"@rpath/libapp.dylib"', texts["lib/cmake/ptmobile/ptmobileConfig.cmake"])
        with self.assertRaisesRegex(InputError, "use pt_apple_framework"):
            kit.describe(Path("libapp.dylib"), "ios_arm64", header)


if __name__ == "__main__":
    unittest.main()
