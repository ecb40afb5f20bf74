"""The user's Apple SDKs and Xcode's toolchains over them, or messages that say what to install."""

load("//toolchains:platforms.bzl", "apple_platforms")

visibility("private")

_SETTING = "PT_APPLE_SDKS"
_SETTINGS_FILE = "SDKSettings.json"

_BUILD = """\
load("@rules_pytorch_mobile//toolchains/private:apple.bzl", "apple_cc_toolchain", "apple_sdks")

package(default_visibility = ["//visibility:public"])

exports_files(["status.bzl"])

apple_sdks(name = "sdks", files = {files}, folders = {folders}, problems = {problems})

[apple_cc_toolchain(name = name, xcode = {xcode}) for name in {platforms}]
"""

_GET_XCODE = "install Xcode, open it once, and run `sudo xcode-select --switch /Applications/Xcode.app`"
_GET_SDKS = (
    "build on a Mac that has Xcode. On x86-64 Linux, where Apple's licence allows it, set " +
    _SETTING + " to the absolute path of a folder that holds {}.sdk"
)

def _ask(repository_ctx, xcrun, arguments):
    """The path that xcrun prints, or None."""
    result = repository_ctx.execute([xcrun] + arguments) if xcrun else None
    return result.stdout.strip() if result and not result.return_code and result.stdout.startswith("/") else None

def _find(repository_ctx, xcrun, sdk):
    """Gives the SDK's folder, or else None and what is wrong."""
    chosen = repository_ctx.getenv(_SETTING)
    if chosen and not chosen.startswith("/"):
        return None, "{} is {}, which is not an absolute path".format(_SETTING, chosen)
    folder = "{}/{}.sdk".format(chosen.rstrip("/"), sdk) if chosen else _ask(repository_ctx, xcrun, ["--sdk", sdk.lower(), "--show-sdk-path"])
    if not folder:
        return None, ("xcrun does not find it" if xcrun else "this machine has no Xcode")
    settings = repository_ctx.path(folder).get_child(_SETTINGS_FILE)
    repository_ctx.watch(settings)
    return (folder, None) if settings.exists else (None, "{} does not exist".format(settings))

def _apple_sdks_impl(repository_ctx):
    repository_ctx.getenv("DEVELOPER_DIR")  # xcrun follows it.
    xcrun = repository_ctx.which("xcrun")
    clang = _ask(repository_ctx, xcrun, ["--find", "clang"])
    files, folders, problems = {}, {}, {}
    for name, entry in apple_platforms().items():
        sdk = entry["sdk"]
        folder, problem = _find(repository_ctx, xcrun, sdk)
        if xcrun and not clang and not problem:
            problem = "xcrun finds no compiler for it"
        if problem:
            fix = _GET_XCODE if xcrun else _GET_SDKS.format(sdk)
            problems[sdk] = "Building for {} needs Apple's {} SDK, and {}.\n  Fix: {}.".format(name, sdk, problem, fix)
            if xcrun:
                problems[sdk] += " Then run `bazel fetch --force --configure`, so that Bazel looks again."
        else:
            # Actions read the SDK where it is. This one input puts its version into their cache keys.
            repository_ctx.symlink(repository_ctx.path(folder).get_child(_SETTINGS_FILE), sdk + ".json")
            files[sdk + ".json"], folders[sdk] = sdk, folder
    repository_ctx.file("status.bzl", "PROBLEMS = {}\n".format(repr(problems)), executable = False)
    xcode = str(repository_ctx.path(clang).dirname.dirname) if clang else "/usr"
    fields = {"files": files, "folders": folders, "platforms": apple_platforms().keys(), "problems": problems, "xcode": xcode}
    repository_ctx.file("BUILD.bazel", _BUILD.format(**{key: repr(value) for key, value in fields.items()}), executable = False)

apple_sdks = repository_rule(
    implementation = _apple_sdks_impl,
    configure = True,
    doc = "Finds the SDKs in the folder that PT_APPLE_SDKS names, or else with xcrun.",
)
