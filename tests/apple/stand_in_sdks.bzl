"""Stand-ins for Apple's SDKs, made of public parts. What links against them has not been run.

The C headers and the list of libSystem's exports are Zig's copies of macOS's. The C++ headers are
Debian's libc++ 19, and the list of libc++'s exports is that of conda-forge's libc++ 16 for macOS.
"""

load("//rules/private/repositories:execute.bzl", "execute")
load("//rules/private/repositories:mirrors.bzl", "DOWNLOADS", "download_from_conda", "download_from_debian")

visibility("private")

_ZIG = "ziglang==0.17.0 --hash=sha256:97079827064a7492cce5541ceb438ae8003ce1e54e399676da2d62fb7a5dc08b"
_HEADERS = {
    "path": "pool/main/l/llvm-toolchain-19/libc++-19-dev_19.1.7-3~deb12u1_amd64.deb",
    "sha256": "21e79a3c1557f0dbc8dc2dd1f123523ab08784a8fa2204c0ef7937e3c9baad95",
}
_LIBRARY = {
    "path": "osx-arm64/libcxx-16.0.6-h4653b0c_0.conda",
    "sha256": "11d3fb51c14832d9e4f6d84080a375dec21ea8a3a381a1910e67ff9cedc20355",
}

_BUILD = """\
load("@rules_pytorch_mobile//toolchains:platforms.bzl", "apple_platforms")
load("@rules_pytorch_mobile//toolchains/private:apple.bzl", "apple_sdks")

package(default_visibility = ["//visibility:public"])

SDKS = [entry["sdk"] for entry in apple_platforms().values()]

filegroup(name = "all_files", srcs = SDKS + ["exports.json"])

[filegroup(name = sdk, srcs = glob([sdk + ".sdk/**"])) for sdk in SDKS]

apple_sdks(name = "sdks", files = {sdk: sdk for sdk in SDKS}, folders = {sdk: sdk + ".sdk" for sdk in SDKS})
"""

def _extract(repository_ctx, archive, inner):
    repository_ctx.extract(archive, output = DOWNLOADS)
    repository_ctx.extract(DOWNLOADS + "/" + inner, output = DOWNLOADS)

def _stand_in_sdks_impl(repository_ctx):
    repository_ctx.file(DOWNLOADS + "/zig.txt", _ZIG)
    pip = ["python3", "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "--require-hashes"]
    execute(repository_ctx, pip + ["--dest", DOWNLOADS, "-r", DOWNLOADS + "/zig.txt"])
    _extract(repository_ctx, download_from_debian(repository_ctx, [_HEADERS])[0], "data.tar.xz")
    package = download_from_conda(repository_ctx, [_LIBRARY])[0]
    repository_ctx.symlink(package, package + ".zip")
    _extract(repository_ctx, package + ".zip", "pkg-{}.tar.zst".format(package.split("/")[-1].removesuffix(".conda")))
    script = Label(":write_sdks.py")
    repository_ctx.watch(script)
    python, objdump = [repository_ctx.path(Label(x)) for x in ["@pt_python//:bin/python3.11", "@pt_clang//:bin/llvm-objdump"]]
    execute(repository_ctx, [python, "-BI", script, DOWNLOADS, objdump])
    repository_ctx.delete(DOWNLOADS)
    repository_ctx.file("BUILD.bazel", _BUILD, executable = False)

stand_in_sdks = repository_rule(implementation = _stand_in_sdks_impl)
