"""An archive against the AAR format. The arguments are it, sources.json and its output groups."""

import io
import json
import re
import struct
import sys
import unittest
import zipfile
from pathlib import Path
from xml.etree import ElementTree

ARCHIVE, LIBRARIES, PYTORCH, *GROUPS = map(Path, sys.argv[1:])
AAR = zipfile.ZipFile(ARCHIVE)
JAR = zipfile.ZipFile(io.BytesIO(AAR.read("classes.jar")))
LIBRARY = "libpytorch_jni_lite.so"
# Each ABI's ELF machine, and what the stand-in was compiled for.
ABIS = {
    "arm64-v8a": (183, "aarch64-linux-android24"),
    "armeabi-v7a": (40, "armv7a-linux-androideabi24"),
    "x86_64": (62, "x86_64-linux-android24"),
}
# From Android's "AAR Format". Its tools leave META-INF out of an app.
MANDATORY = {"AndroidManifest.xml", "classes.jar", "res/", "R.txt"}
OPTIONAL = r"assets/.*|libs/[^/]+\.jar|jni/[^/]+/[^/]+\.so|proguard\.txt|lint\.jar|META-INF/.*"
# The packages that the classes may name. Of java.*, these are as old as API level 21.
PACKAGES = {
    *("org/pytorch", "org/pytorch/torchvision"),
    *("android/content/res", "android/graphics", "android/media"),
    *("java/io", "java/lang", "java/lang/ref", "java/util"),
    *("java/nio", "java/nio/channels", "java/nio/charset"),
}


def classes():
    return {name.removesuffix(".class"): JAR.read(name) for name in JAR.namelist()}


class LayoutTest(unittest.TestCase):
    def test_entries_are_those_of_the_format(self):
        self.assertIsNone(AAR.testzip())
        names = AAR.namelist()
        self.assertLessEqual(MANDATORY | {"proguard.txt"}, set(names))
        others = [x for x in names if x not in MANDATORY and not re.fullmatch(OPTIONAL, x)]
        self.assertEqual(others, [])

    def test_the_manifest_has_a_package_and_min_sdk(self):
        manifest = ElementTree.fromstring(AAR.read("AndroidManifest.xml"))
        self.assertEqual((manifest.tag, manifest.get("package")), ("manifest", "org.pytorch"))
        (sdk,) = manifest.findall("uses-sdk")
        self.assertEqual(sdk.get("{http://schemas.android.com/apk/res/android}minSdkVersion"), "24")

    def test_each_abi_has_one_library_built_for_it_and_for_min_sdk(self):
        libraries = [name for name in AAR.namelist() if name.startswith("jni/")]
        self.assertEqual(libraries, [f"jni/{abi}/{LIBRARY}" for abi in ABIS])
        for abi, (machine, target) in ABIS.items():
            data = AAR.read(f"jni/{abi}/{LIBRARY}")
            self.assertEqual(struct.unpack_from("<H", data, 18), (machine,))
            self.assertIn(target.encode(), data)

    def test_each_abi_has_its_own_file_in_each_output_group(self):
        files = {str(file.relative_to(ARCHIVE.parent)): file.read_bytes() for file in GROUPS}
        self.assertEqual(len(files), 3 * len(ABIS))
        for abi, (_, target) in ABIS.items():
            for name in (f"report/{abi}.html", f"selection/{abi}.yaml", f"symbols/{abi}/{LIBRARY}"):
                self.assertIn(target.encode(), files[f"archive_{name}"])

    def test_the_jar_has_the_api_and_no_class_of_another_library(self):
        api = "LiteModuleLoader PyTorchAndroid Module IValue Tensor torchvision/TensorImageUtils"
        self.assertLessEqual({f"org/pytorch/{name}" for name in api.split()}, classes().keys())
        self.assertEqual([x for x in JAR.namelist() if not x.startswith("org/pytorch/")], [])

    def test_the_classes_suit_an_old_android(self):
        for name, data in classes().items():
            self.assertEqual(struct.unpack_from(">IHH", data), (0xCAFEBABE, 0, 52), name)
            named = re.findall(rb"((?:androidx?|com|javax?|org)(?:/[a-z]+)+)/[A-Z]", data)
            self.assertLessEqual({package.decode() for package in named}, PACKAGES, name)
            self.assertNotIn(b"java/lang/ref/Cleaner", data, name)

    def test_every_keep_rule_names_a_class_in_the_jar(self):
        kept = re.findall(r"(?m)^-keep.* (org\.pytorch\.\S+) ", AAR.read("proguard.txt").decode())
        self.assertIn("org.pytorch.IValue", kept)
        self.assertLessEqual({name.replace(".", "/") for name in kept}, classes().keys())

    def test_every_source_that_a_runtime_links_has_its_licence(self):
        prefix = "META-INF/licenses/"
        notices = {x.removeprefix(prefix): AAR.read(x) for x in AAR.namelist() if prefix in x}
        self.assertEqual(notices.pop("tests/android/layout/COPYING"), b"The app's own licence.")
        self.assertIn(b"Redistribution and use", notices.pop("rules_pytorch_mobile/LICENSE"))
        pinned = json.loads(LIBRARIES.read_bytes()) | json.loads(PYTORCH.read_bytes())
        # The first is for test runners, and the second is linked only when it is asked for.
        linked = pinned.keys() - {"nlohmann", "torchvision"}
        self.assertEqual({name.split("/")[0] for name in notices} - {"android_ndk"}, linked)
        for held in ("qnnpack/LICENSE", "clog/LICENSE", "miniz", "pocketfft", "CREDITS"):
            self.assertTrue([name for name in notices if held in name], held)
        for name, text in notices.items():
            self.assertIn(b"copyright", text.lower(), name)

    def test_nothing_records_when_or_where_it_was_made(self):
        for archive in (AAR, JAR):
            self.assertEqual(archive.namelist(), sorted(archive.namelist()))
            self.assertEqual({x.date_time for x in archive.infolist()}, {(2010, 1, 1, 0, 0, 0)})
        self.assertEqual([name for name, data in classes().items() if b"execroot" in data], [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
