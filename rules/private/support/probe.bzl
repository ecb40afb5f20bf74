"""Skips the tests of a target whose SDK is missing, though the target itself is not incompatible.

An incompatible target could not say what to install. So such a test looks at the target in a second
configuration as well, in which it is incompatible. Nothing is built in that one.
"""

load("@pt_android_ndk//:status.bzl", NO_NDK = "PROBLEM")
load("@pt_apple_sdks//:status.bzl", NO_APPLE_SDKS = "PROBLEMS")

visibility("//rules/...")

_PROBING = str(Label(":probing"))

def _with_probe_impl(_, __):
    return {"built": {_PROBING: False}} | ({"probe": {_PROBING: True}} if NO_NDK or NO_APPLE_SDKS else {})

# For the attribute of such a test. Its target is `ctx.split_attr.<name>["built"]`.
with_probe = transition(implementation = _with_probe_impl, inputs = [], outputs = [_PROBING])

def skipped_for_want_of(constraint, kwargs, probing = Label(":is_probing")):
    """Gives the common attributes `kwargs`, changed so that wildcards and tests skip the target.

    `probing` is the setting that matches the second configuration.
    """
    return kwargs | {
        "tags": depset(kwargs.get("tags", []) + ["manual"]).to_list(),
        "target_compatible_with": kwargs.get("target_compatible_with", []) + select({
            probing: [constraint],
            "//conditions:default": [],
        }),
    }

def refuse(ctx, problem, outputs, mnemonic):
    """Declares an action that prints `problem` in place of writing the outputs."""
    ctx.actions.run_shell(
        # Bazel prints a failed command too, but not its environment.
        command = 'printf "%s\\n" "$PROBLEM" >&2; exit 1',
        env = {"PROBLEM": problem},
        outputs = outputs,
        mnemonic = mnemonic,
        progress_message = "Packing %{output}",
    )
