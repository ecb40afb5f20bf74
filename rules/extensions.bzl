"""The module extension that declares the pinned sources and toolchains."""

load("//rules/private/repositories:extension.bzl", _pt = "pt")

visibility("public")

pt = _pt
