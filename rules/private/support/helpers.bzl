"""The attributes of the targets that a macro makes beside the one that the user named."""

visibility("//rules/...")

_INHERITED = ["compatible_with", "exec_compatible_with", "exec_properties", "features", "target_compatible_with", "testonly"]

def helper_attrs(kwargs, **overrides):
    """Private and `manual`, and built wherever the named target is."""
    inherited = {name: kwargs[name] for name in _INHERITED if name in kwargs}
    return inherited | {"tags": ["manual"], "visibility": ["//visibility:private"]} | overrides
