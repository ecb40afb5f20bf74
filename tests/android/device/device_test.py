"""pt_model_test and pt_model_benchmark, with a stand-in for adb that runs their real programs."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

MODEL_TEST, BENCHMARK, EMULATOR = (Path(name).absolute() for name in sys.argv[1:4])
STAND_IN = Path(__file__).with_name("stand_in_adb.py").absolute()
TOOL = Path("tools/ptandroid/run_on_device.py").absolute()
PROPERTIES = {
    "ro.build.version.sdk": "34",
    "ro.product.cpu.abilist": "arm64-v8a,armeabi-v7a",
    "ro.product.model": "Phone 9",
}


def emulator():
    paths = [str(Path(name).absolute()) for name in json.loads(EMULATOR.read_text())]
    return paths and [paths[0], "-L", paths[1]]


class DeviceTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.storage, self.here = self.root / "tmp", self.root / "my files"
        adb = self.root / "sdk/platform-tools/adb"
        for folder in (self.storage, self.here, adb.parent):
            folder.mkdir(parents=True)
        adb.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(STAND_IN)])} "$@"\n')
        adb.chmod(0o755)
        self.environment = os.environ | {
            "ADB": str(adb),
            "ANDROID_SERIAL": "",
            "BUILD_WORKING_DIRECTORY": str(self.here),
            "STAND_IN": str(self.root),
        }
        self.attach()

    def attach(self, **changes):
        state = {"devices": {"A1": "device"}, "properties": PROPERTIES, "emulator": emulator()}
        (self.root / "state.json").write_text(json.dumps(state | changes))

    def start(self, *command, **settings):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, env=self.environment | settings, **pipes)

    def call(self, status, *command, **settings):
        process = self.start(*command, **settings)
        output = process.communicate()[0]
        self.assertEqual(process.returncode, status, output)
        self.assertNotIn("Traceback", output)
        return output

    def refusal(self, *command, **settings):
        output = self.call(2, *(command or [MODEL_TEST]), **settings)
        self.assertEqual(output.count("Fix:"), 1, output)
        return output

    def script(self, text, *options):
        """The command that runs a shell script on the device."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir=".")))
        program = f"./{folder.name}/it's a $program"
        Path(program).write_text(f"#!/bin/sh\n{text}\n")
        flags = ["--abi=arm64-v8a", "--api-level=21", f"--file={program}", *options]
        return [sys.executable, "-P", TOOL, *flags, "--", program]

    def assert_nothing_is_left(self):
        self.assertEqual(list(self.storage.iterdir()), [])

    def test_a_model_passes_or_fails_on_old_and_new_devices(self):
        for legacy in (False, True):
            self.attach(legacy=legacy)
            output = self.call(0, MODEL_TEST)
            self.assertIn("Running on Phone 9 (A1, arm64-v8a, API level 34)\n", output)
            self.assertTrue(output.endswith("matches\n2 passed, 0 failed\n"), output)
            self.assertIn("2 failed", self.call(1, MODEL_TEST, "--expect-error", "never")[-12:])
            self.assert_nothing_is_left()

    def test_a_benchmark_writes_its_files_on_this_machine(self):
        output = self.call(0, BENCHMARK, "--runs=2", "--json", "a b.json", "--trace=trace.json")
        self.assertIn(f"Wrote {self.here}/a b.json\n", output)
        self.assertIn("prepacked::conv2d_clamp_run", output)
        self.assertEqual(sorted(x.name for x in self.here.iterdir()), ["a b.json", "trace.json"])
        self.assertIn("cases", json.loads((self.here / "a b.json").read_text()))
        self.assertIn("cannot be written", self.refusal(BENCHMARK, "--json=absent/a.json"))
        self.assert_nothing_is_left()

    def test_adb_is_found_in_the_sdk_or_named_as_missing(self):
        self.call(0, *self.script("true"), ADB="", ANDROID_HOME=str(self.root / "sdk"))
        nowhere = dict.fromkeys(["ADB", "ANDROID_HOME", "ANDROID_SDK_ROOT"], "")
        output = self.refusal(*self.script("true"), PATH=str(self.here), **nowhere)
        self.assertIn("platform tools", output)
        self.assertIn("not a program", self.refusal(ADB=str(self.here / "adb")))

    def test_a_device_that_is_absent_or_not_ready(self):
        for devices, text in [
            ({}, "no Android device is attached"),
            ({"A1": "unauthorized"}, "allow this computer"),
            ({"A1": "offline"}, "not ready: offline"),
            ({"A1": "no permissions (are your udev rules wrong?)"}, "add a udev rule"),
        ]:
            self.attach(devices=devices)
            self.assertIn(text, self.refusal())

    def test_several_devices_need_a_serial(self):
        self.attach(devices={"A1": "offline", "emulator-5554": "device"})
        self.assertIn("set ANDROID_SERIAL to one of A1, emulator-5554", self.refusal())
        self.assertIn("is B2, which is not attached", self.refusal(ANDROID_SERIAL="B2"))
        self.assertIn("(emulator-5554,", self.call(0, MODEL_TEST, ANDROID_SERIAL="emulator-5554"))

    def test_a_device_that_cannot_run_the_program(self):
        self.attach(properties=PROPERTIES | {"ro.product.cpu.abilist": "x86_64,x86"})
        self.assertIn("is for arm64-v8a, and the device runs x86_64,x86", self.refusal())
        self.attach(properties=PROPERTIES | {"ro.build.version.sdk": "19"})
        self.assertIn("and the device has 19", self.refusal())
        self.attach(full=True)
        self.assertIn("No space left on device", self.refusal())
        self.assert_nothing_is_left()

    def test_a_connection_that_is_lost_in_a_run_is_no_pass(self):
        self.attach(lose_at="begun")
        self.assertIn("was lost", self.refusal(*self.script("echo begun; exec sleep 600")))
        self.assert_nothing_is_left()

    def test_what_a_lost_copy_leaves_goes_with_the_next_run(self):
        (self.storage / "ptmobile-00000000-1").mkdir()  # Another machine's.
        self.attach(lose_at="run.sh")
        self.assertIn("was lost", self.refusal())
        self.assertEqual(len(list(self.storage.iterdir())), 2)
        self.attach()
        self.call(0, MODEL_TEST)
        self.assertEqual([x.name for x in self.storage.iterdir()], ["ptmobile-00000000-1"])

    def test_a_run_that_is_ended_stops_its_program_and_not_another_run(self):
        process = self.start(*self.script("echo $$; exec sleep 600"))
        process.stdout.readline()
        program = Path("/proc") / process.stdout.readline().strip()
        self.call(0, *self.script("true"))
        self.assertEqual(len(list(self.storage.iterdir())), 1)
        process.terminate()
        process.communicate()
        self.assert_nothing_is_left()
        while program.exists():  # The test's own time limit ends a wait in vain.
            time.sleep(0.01)

    def test_a_crash_is_named(self):
        self.assertIn("signal 11 ended", self.call(139, *self.script("kill -SEGV $$")))
        self.assert_nothing_is_left()

    def test_arguments_and_settings_stay_text(self):
        text = "a 'b' \"$(echo c)\" `d`; *"
        command = self.script('printf "%s|%s" "$1" "$SETTING"', f"--env=SETTING={text}")
        self.assertTrue(self.call(0, *command, text).endswith(f"\n{text}|{text}\n"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
