"""Runs a program where its platform says: on an attached Android device, or else on this machine."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//rules/private/support:launcher.bzl", "launch", "launch_on_target")
load("//toolchains:platforms.bzl", "platforms_of")
load(":ndk.bzl", "OLDEST_API_LEVEL")

visibility(["//rules/...", "//tests/..."])

# For the attribute `abi`. It is empty for any platform but Android.
TARGET_ABI = select(
    {Label(":is_" + cpu): entry["abi"] for cpu, entry in platforms_of("android").items()} |
    {"//conditions:default": ""},
)

DEVICE_ATTRS = {
    "abi": attr.string(),
    "_api_level": attr.label(default = "//toolchains:android_api_level"),
    "_run_on_device": attr.label(cfg = "target", default = "//tools/ptandroid:run_on_device", executable = True),
}

# How adb is found, and how it finds its server, its keys and the device.
_ADB_SETTINGS = [
    "ADB",
    "ADB_SERVER_SOCKET",
    "ADB_VENDOR_KEYS",
    "ANDROID_ADB_SERVER_ADDRESS",
    "ANDROID_ADB_SERVER_PORT",
    "ANDROID_HOME",
    "ANDROID_SDK_ROOT",
    "ANDROID_SERIAL",
    "HOME",
    "PATH",
]

def launch_anywhere(ctx, command, files, program, env = {}, output_flags = []):
    """Makes the executable of a rule that has DEVICE_ATTRS and EMULATOR_TOOLCHAINS.

    Args:
      ctx: the rule's context.
      command: its words. A File stands for its path in the runfiles.
      files: a list of more files that it needs.
      program: the target of the program.
      env: the program's environment.
      output_flags: the program's flags that name a file for it to write.

    Returns:
      A DefaultInfo.
    """
    if not ctx.attr.abi:
        return launch_on_target(ctx, command, files, [program])
    named = [word for word in command if type(word) == "File"]
    copied = depset(named + files, transitive = [program[DefaultInfo].default_runfiles.files])
    level = ctx.attr._api_level[BuildSettingInfo].value or OLDEST_API_LEVEL

    # `bazel run` does not tell the tool where the runfiles are.
    words = ["env", "RUNFILES_DIR=..", ctx.executable._run_on_device]
    words += ["--abi", ctx.attr.abi, "--api-level", str(level)]
    words += [word for file in copied.to_list() for word in ["--file", file]]
    words += ["--env={}={}".format(*entry) for entry in env.items()]
    words += ["--output-flag=" + flag for flag in output_flags]
    return launch(ctx, words + ["--"] + command, depset(), [ctx.attr._run_on_device])

def test_environment(ctx, env):
    """The other providers of a test that `launch_anywhere` starts."""
    if not ctx.attr.abi:
        return [RunEnvironmentInfo(environment = env)]
    return [
        RunEnvironmentInfo(inherited_environment = _ADB_SETTINGS),
        testing.ExecutionInfo({"no-remote": "", "no-sandbox": ""}),
    ]
