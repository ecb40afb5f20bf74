"""Analyses a target in another configuration, and gathers the actions of all that it is made of."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts")

visibility("private")

_ActionsInfo = provider(
    doc = "The actions of a target and of its parts.",
    fields = {"targets": "A list of structs, each with a target's `name` and its `actions`."},
)

_SubjectInfo = provider(
    doc = "What a test looks at.",
    fields = {"parts": "As `targets` of _ActionsInfo.", "target": "The target itself."},
)

_PARTS = ["_core", "_selected", "deps", "plan", "prelude", "registries", "runner", "tracer", "traces"]

def _gather_impl(target, ctx):
    targets = [struct(name = target.label.name, actions = target.actions)]
    for name in _PARTS:
        value = getattr(ctx.rule.attr, name, None) or []
        for part in value if type(value) == "list" else [value]:
            if _ActionsInfo in part and not part.label.workspace_name:
                targets += part[_ActionsInfo].targets
    return [_ActionsInfo(targets = targets)]

_gather = aspect(implementation = _gather_impl, attr_aspects = _PARTS)

_COPTS = "//command_line_option:copt"
_MODE = "//command_line_option:compilation_mode"
_PLATFORMS = "//command_line_option:platforms"
_SANITIZERS = "//toolchains/private:sanitizers"
_TOOLCHAINS = "//command_line_option:extra_toolchains"
_SETTINGS = [_COPTS, _MODE, _PLATFORMS, _SANITIZERS, _TOOLCHAINS, "//rules:dispatch", "//rules:qnnpack", "//rules:xnnpack"]

def _configure_impl(_, attr):
    return {
        _COPTS: attr.copts,
        _MODE: attr.mode,
        _PLATFORMS: [attr.platform],
        _SANITIZERS: attr.sanitizers,
        _TOOLCHAINS: ["//tests/analysis/toolchains:all"],
        "//rules:dispatch": attr.dispatch,
        "//rules:qnnpack": attr.qnnpack,
        "//rules:xnnpack": attr.xnnpack,
    }

_configure = transition(implementation = _configure_impl, inputs = [], outputs = _SETTINGS)

def _subject_impl(ctx):
    target = ctx.attr.target[0]
    return [_SubjectInfo(parts = target[_ActionsInfo].targets, target = target)]

_subject = rule(
    implementation = _subject_impl,
    attrs = {
        "copts": attr.string_list(),
        "dispatch": attr.string(default = "dynamic"),
        "mode": attr.string(default = "fastbuild"),
        "platform": attr.string(default = "@bazel_tools//tools:host_platform"),
        "qnnpack": attr.bool(default = True),
        "sanitizers": attr.bool(),
        "target": attr.label(aspects = [_gather], cfg = _configure),
        "xnnpack": attr.bool(default = True),
    },
)

def check_test(check):
    """A test rule that calls `check(env, subject, expected)`."""

    def implementation(ctx):
        env = analysistest.begin(ctx)
        check(env, analysistest.target_under_test(env)[_SubjectInfo], ctx.attr.expected)
        return analysistest.end(env)

    return implementation

CHECK_ATTRS = {"expected": attr.string_list()}

def analyse(name, test, target, expected = [], tags = ["fast"], **configuration):
    """Declares a test of a target. The command line's settings do not reach it.

    Args:
      name: the test's name.
      test: a rule made with `check_test`.
      target: what it tests.
      expected: passed to the check.
      tags: the test's.
      **configuration: `platform`, `mode`, `copts`, `sanitizers`, `dispatch`, `xnnpack` and `qnnpack`.
    """
    _subject(name = name + "_subject", testonly = True, tags = ["manual"], target = target, **configuration)
    test(name = name, size = "small", expected = expected, tags = tags, target_under_test = name + "_subject")

def actions(subject, mnemonic, owner = None):
    """The distinct actions of one kind: all, or those of the part with the name `owner`."""
    return {
        action.outputs.to_list()[0]: action
        for part in subject.parts
        for action in part.actions
        if action.mnemonic == mnemonic and owner in [None, part.name]
    }.values()

def only(items):
    """The one item."""
    if len(items) != 1:
        fail("Expected exactly one of {}.".format(items))
    return items[0]

def names(files):
    """The sorted last names of a depset of files."""
    return sorted([file.basename for file in files.to_list()])

def assert_holds(env, words, wanted):
    """Asserts that a list has each of `wanted`, but for those that start with `!`, which it lacks."""
    for word in wanted:
        absent = word.startswith("!")
        asserts.equals(env, not absent, word.removeprefix("!") in words, "{} in {}".format(word, words))
