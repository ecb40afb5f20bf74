"""The one list of repositories, for MODULE.bazel and WORKSPACE alike."""

load("//toolchains:platforms.bzl", "HOST", "OTHER_HOSTS", "platforms_of")
load(":android_ndk.bzl", "android_ndk")
load(":apple_sdks.bzl", "apple_sdks")
load(":conda.bzl", "conda_clang", "conda_jdk", "conda_python", "conda_sanitizers")
load(":debian.bzl", "debian_packages")
load(":local_jdk.bzl", "local_jdk")
load(":pytorch_java.bzl", "pytorch_java")
load(":requirements.bzl", "declare_requirements")
load(":source.bzl", "pinned_source")

visibility("private")

_SOURCES = {
    Label("//third_party:sources.json"): ["cpuinfo", "flatbuffers", "fmt", "fp16", "fxdiv", "psimd", "pthreadpool"],
    Label("//third_party/pytorch:sources.json"): ["pytorch", "torchvision", "xnnpack"],
}

# buildifier: disable=unnamed-macro
def declare_repositories(locks):
    """Declares every `pt_*` repository.

    Args:
      locks: the Labels of the requirements files that `pt_export` may use.
    """
    declare_requirements(locks)
    for table, sources in _SOURCES.items():
        for source in sources:
            pinned_source(name = "pt_" + source, pin = source, table = table)
    pytorch_java(name = "pt_pytorch_java")
    conda_clang(name = "pt_clang", pin = "clang")
    conda_sanitizers(name = "pt_sanitizers", pin = "sanitizers")
    conda_jdk(name = "pt_jdk", pin = "jdk")
    local_jdk(name = "pt_local_jdk")
    for host in [HOST] + OTHER_HOSTS.keys():
        suffix = "" if host == HOST else "_" + host
        conda_python(name = "pt_python" + suffix, host = host, pin = "python")
        conda_python(
            name = "pt_torch" + suffix,
            host = host,
            pin = "torch",
            precompile_imports = ["torch.utils.mobile_optimizer", "torchvision", "safetensors.torch"],
        )
    for cpu in platforms_of("linux"):
        debian_packages(
            name = "pt_sysroot_" + cpu,
            pin = "sysroot_" + cpu,
            build_file = Label("//toolchains/private:sysroot.BUILD"),
        )
    debian_packages(
        name = "pt_qemu",
        pin = "qemu",
        build_file = Label("//toolchains/private:qemu.BUILD"),
        only = [entry["qemu"] for entry in platforms_of("linux").values() if "qemu" in entry],
    )
    debian_packages(name = "pt_junit", pin = "junit", build_file = Label("//third_party:junit.BUILD"))
    android_ndk(name = "pt_android_ndk")
    apple_sdks(name = "pt_apple_sdks")
