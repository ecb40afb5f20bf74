workspace(name = "rules_pytorch_mobile")

load("//rules:repositories.bzl", "pt_repositories")

pt_repositories()

register_toolchains("//toolchains:host_clang")
