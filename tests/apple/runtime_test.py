"""A real traced runtime for iOS, beside the one for linux_arm64 that :model_test runs."""

import os
import plistlib
import re
import subprocess
import sys
import unittest
from pathlib import Path

import llvm

from ptmobile.binary import qualified_name, read_link_map, read_objects
from ptmobile.report.library import read_library

TEMP = Path(os.environ["TEST_TMPDIR"])
XCFRAMEWORK = Path("framework/Models/Models.xcframework")
BUNDLE = XCFRAMEWORK / "ios-arm64/Models.framework"
LIBRARY, UNSTRIPPED = BUNDLE / "Models", Path("framework/ios_arm64.dylib")
IOS_MAP, LINUX_MAP = Path("framework/ios_arm64.map"), Path("linux/link.map")
MOBILENET = "tests/models/mobilenet_v2/model.ptl"
TRACE = "tests/selective/mobilenet_v2_traced_trace.yaml"
PT = "import sys; from ptmobile.cli.main import main; sys.exit(main())"
SCHEMA = re.compile(r"\w+::[\w.]+(?=\(.*\) -> )")
# The function that runs one file's static initialisers.
INITIALISER = re.compile(r"_GLOBAL__sub_I_(\S+)")
REGISTERS = re.compile(r"^operators_|Register|^(core|c10_core|detail|torch_csrc_jit_mobile)\.cpp")


def pt(*arguments):
    command = [sys.executable, "-c", PT, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def schemas(path):
    (item,) = read_objects(path)
    return {match[0] for match in map(SCHEMA.match, item.strings()) if match}


def initialisers(path):
    (item,) = read_objects(path)
    return {match[1] for match in map(INITIALISER.match, item.local_names()) if match}


def sealed(link_map):
    """The functions that were never compiled, and that code in the library refers to."""
    pieces = [x for x in read_link_map(link_map) if re.match(r"seal\.(pic\.)?o", x.object)]
    return {qualified_name(x.symbol) for x in pieces if x.symbol.startswith("_ZN")}


class Library(unittest.TestCase):
    def test_the_system_has_all_that_it_asks_for(self):
        (library,) = read_objects(LIBRARY)
        self.assertEqual(set(library.needed()), llvm.SYSTEM.keys())
        undefined = llvm.names(LIBRARY, "--undefined-only")
        self.assertEqual(undefined.difference(*llvm.SYSTEM.values()), set())
        self.assertLess({"_malloc", "___cxa_throw"}, undefined)
        self.assertIn("TWOLEVEL", llvm.load_commands(LIBRARY))

    def test_it_exports_exactly_the_c_api(self):
        header = Path("runtime/ptmobile.h").read_text()
        declared = re.findall(r"^PTMOBILE_API [^(]*\b(ptmobile_\w+)\(", header, re.M)
        self.assertEqual(llvm.exports(LIBRARY), {f"_{name}" for name in declared})

    def test_a_c_client_links_with_no_flag_but_the_framework(self):
        flags = ["-Wall", "-Werror", f"-F{BUNDLE.parent}", "-framework", "Models"]
        llvm.clang("ios_arm64", "tests/apple/client.c", *flags, "-o", TEMP / "client")
        self.assertIn("@rpath/Models.framework/Models", llvm.load_commands(TEMP / "client"))

    def test_the_runner_of_model_tests_links_against_the_cxx_api(self):
        (runner,) = read_objects(Path("ios_runner/runner"))
        self.assertIn("@rpath/libmobilenet_v2_traced.dylib", runner.needed())

    def test_its_platform_and_names(self):
        commands = llvm.load_commands(LIBRARY)
        self.assertRegex(commands, r"ARM64 ALL \S+ DYLIB .* APP_EXTENSION_SAFE")
        self.assertRegex(commands, r"platform ios sdk \S+ minos 14\.0 ")
        self.assertRegex(commands, r"LC_ID_DYLIB cmdsize \d+ name @rpath/Models.framework/Models ")
        info = plistlib.loads((BUNDLE / "Info.plist").read_bytes())
        keys = ("CFBundleExecutable", "CFBundleIdentifier", "CFBundleVersion", "MinimumOSVersion")
        self.assertEqual(
            [info[key] for key in keys], ["Models", "com.example.models", "1.2.3", "14.0"]
        )

    def test_the_privacy_manifest_names_what_it_calls(self):
        manifest = plistlib.loads((BUNDLE / "PrivacyInfo.xcprivacy").read_bytes())
        (entry,) = manifest["NSPrivacyAccessedAPITypes"]
        self.assertTrue(entry["NSPrivacyAccessedAPIType"].endswith("FileTimestamp"))
        undefined = llvm.names(LIBRARY, "--undefined-only")
        self.assertIn("_fstat", undefined)
        self.assertFalse({"_mach_absolute_time", "_statfs", "_statvfs", "_fstatfs"} & undefined)


class BesideLinux(unittest.TestCase):
    def test_the_same_selection(self):
        self.assertEqual(
            Path("framework/ios_arm64.yaml").read_text(), Path("linux/selection.yaml").read_text()
        )
        self.assertEqual(
            read_library(LIBRARY).contents, read_library(Path("linux/stripped")).contents
        )

    def test_the_same_registrations(self):
        wanted = schemas(Path("linux/stripped"))
        self.assertIn("prepacked::conv2d_clamp_run", wanted)
        self.assertEqual(schemas(LIBRARY), wanted)
        # With libstdc++, every file that includes <iostream> has an initialiser.
        registering = set(filter(REGISTERS.search, initialisers(Path("linux/unstripped"))))
        self.assertIn("native_xnnpack_RegisterOpContextClass.cpp", registering)
        self.assertLessEqual(registering, initialisers(UNSTRIPPED))

    def test_a_static_link_keeps_the_registrations(self):
        program = Path("ios_program/static_client")
        self.assertEqual(schemas(program), schemas(LIBRARY))
        self.assertEqual(initialisers(program), initialisers(UNSTRIPPED))

    def test_apples_paths_need_nothing_that_the_index_left_out(self):
        on_ios = sealed(IOS_MAP)
        self.assertTrue(any(name.startswith("at::_ops::") for name in on_ios))
        self.assertEqual(on_ios - sealed(LINUX_MAP), set())

    def test_the_size(self):
        ios, linux = LIBRARY.stat().st_size, Path("linux/stripped").stat().st_size
        print(f"{ios:,} bytes for iOS, and {linux:,} for linux_arm64")
        self.assertAlmostEqual(ios / linux, 1, delta=0.2)


class Tools(unittest.TestCase):
    def test_pt_diff(self):
        for shipped in (LIBRARY, BUNDLE, XCFRAMEWORK, "framework/Models.xcframework.zip"):
            fits = pt("diff", shipped, MOBILENET, "--trace", TRACE)
            self.assertEqual(fits.returncode, 0, fits.stdout + fits.stderr)
        refused = pt("diff", XCFRAMEWORK, "tests/models/lstm/model.ptl")
        self.assertEqual(refused.returncode, 1)
        self.assertIn("aten::lstm.input", refused.stdout)

    def test_the_report(self):
        self.assertIn("XNNPACK", Path("framework/ios_arm64.html").read_text())
        result = pt("report", "--json", LIBRARY, "--link-map", IOS_MAP)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("XNNPACK", result.stdout)


if __name__ == "__main__":
    unittest.main()
