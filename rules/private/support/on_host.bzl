"""The configuration of a program that runs on the build machine, such as a tracer."""

visibility("//rules/...")

_HOST = "//command_line_option:host_platform"
_PLATFORMS = "//command_line_option:platforms"
_FLAGS = ["//command_line_option:" + name for name in ["conlyopt", "copt", "cxxopt", "linkopt"]]

def _is_for_the_device(flag):
    machine = flag.startswith(("-m", "--sysroot=", "--target=")) and flag != "-mllvm"
    return machine or flag in ["-landroid", "-llog"] or "--fix-cortex" in flag

def _on_host_impl(settings, _):
    cross = settings[_PLATFORMS] not in [[], [settings[_HOST]]]

    # The other flags stay, since the user's custom operators may need them.
    flags = {name: [flag for flag in settings[name] if not (cross and _is_for_the_device(flag))] for name in _FLAGS}
    return flags | {_PLATFORMS: [settings[_HOST]]}

# Unlike cfg = "exec", this changes nothing when the target is the host, so the tracer is then made
# of the very objects that an untraced runtime is.
on_host = transition(
    implementation = _on_host_impl,
    inputs = [_HOST, _PLATFORMS] + _FLAGS,
    outputs = [_PLATFORMS] + _FLAGS,
)
