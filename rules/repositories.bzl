"""The set-up for a WORKSPACE file. MODULE.bazel needs only a `bazel_dep`."""

load("//rules/private/repositories:workspace.bzl", _pt_repositories = "pt_repositories")

visibility("public")

pt_repositories = _pt_repositories
