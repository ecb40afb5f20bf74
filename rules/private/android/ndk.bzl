"""What becomes of an archive, and of the tests of it, when there is no NDK.

The archive is then `manual`, and building it prints the reason. It is not incompatible, since
pt_model_test can do without the NDK and Bazel would skip that too.
"""

load("@pt_android_ndk//:status.bzl", "API_LEVELS", "PROBLEM")
load("//rules/private/support:probe.bzl", "skipped_for_want_of")

visibility("//rules/...")

HAS_NDK = not PROBLEM

# No NDK that the rules take goes back further.
FIRST_API_LEVEL = 21

# The default of `min_sdk`, and what 0 stands for in the flag `android_api_level`.
OLDEST_API_LEVEL = API_LEVELS[0] if API_LEVELS else FIRST_API_LEVEL

def ndk_attrs(runtime, min_sdk, kwargs):
    """The attributes of an archive that depend on whether there is an NDK that can build it.

    Args:
      runtime: the name of its runtime.
      min_sdk: its API level.
      kwargs: its common attributes.

    Returns:
      Those, and `runtime` or else the `problem`.
    """
    if min_sdk < OLDEST_API_LEVEL:
        # Not a failure of the macro, which would stop the package's targets for the host too.
        return kwargs | {"problem": (
            "min_sdk is {}, and the NDK at ANDROID_NDK_HOME has no libraries for that API level.\n" +
            "  Fix: set min_sdk to {} or more, leave it out, or use an older NDK."
        ).format(min_sdk, OLDEST_API_LEVEL)}
    if not PROBLEM:
        return kwargs | {"runtime": runtime}
    return skipped_for_want_of(Label(":an_ndk_at_ANDROID_NDK_HOME"), kwargs) | {"problem": PROBLEM}
