"""PyTorch's Java API, patched. It is apart from @pt_pytorch so that an edit unpacks nothing again."""

visibility("private")

_FOLDERS = [
    "android/pytorch_android/src/main/java/org/pytorch",
    "android/pytorch_android_torchvision/src/main/java/org/pytorch/torchvision",
]

# runtime/android has classes of these names.
_REPLACED = ["LiteNativePeer.java", "NativePeer.java"]

_BUILD = 'filegroup(name = "sources", srcs = glob(["**/*.java"]), visibility = ["//visibility:public"])\n'

def _pytorch_java_impl(repository_ctx):
    root = repository_ctx.path(Label("@pt_pytorch//:version.txt")).dirname
    for folder in _FOLDERS:
        for file in root.get_child(folder).readdir():
            if file.basename not in _REPLACED:
                repository_ctx.template(folder + "/" + file.basename, file, executable = False)
    for name in ["plain_jni", "additions"]:
        repository_ctx.patch(Label("//third_party/pytorch:patches/java/{}.patch".format(name)), strip = 1)
    repository_ctx.file("BUILD.bazel", _BUILD, executable = False)

pytorch_java = repository_rule(
    implementation = _pytorch_java_impl,
    doc = "Copies the Java API out of the pinned source, and patches it.",
)
