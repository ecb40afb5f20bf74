"""The example's pretrained weights: from the model hub, or from a file that the user names."""

visibility("private")

_FILE_SETTING = "PT_APP_WEIGHTS"
_HUB = "https://huggingface.co"
_MODEL = "timm/mobilenetv2_100.ra_in1k"
_REVISION = "ef6d3f2abb93e4818ee74e184112cca37d36d33e"
_SHA256 = "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e"
_FILE = "model.safetensors"

def _link(repository_ctx, name):
    path = repository_ctx.workspace_root.get_child(name)
    if not path.exists or path.is_dir:
        fail((
            "{} names {}, which is not a file.\n  Fix: give a .safetensors file, by an absolute " +
            "path or by one from the workspace's root."
        ).format(_FILE_SETTING, path))
    repository_ctx.symlink(path, _FILE)

def _download(repository_ctx):
    hub = (repository_ctx.getenv("HF_ENDPOINT") or _HUB).rstrip("/")
    url = "{}/{}/resolve/{}/{}".format(hub, _MODEL, _REVISION, _FILE)
    if not repository_ctx.download(url, _FILE, sha256 = _SHA256, allow_fail = True).success:
        fail((
            "Cannot download {} with sha256 {}.\n  Fix: set HF_ENDPOINT to a mirror of the hub, " +
            "or pass --repo_env={}=FILE with a copy."
        ).format(url, _SHA256, _FILE_SETTING))

def _mobilenet_weights_impl(repository_ctx):
    chosen = repository_ctx.getenv(_FILE_SETTING)
    if chosen:
        _link(repository_ctx, chosen)
    else:
        _download(repository_ctx)
    repository_ctx.file("BUILD.bazel", "exports_files({})\n".format([_FILE]), executable = False)

mobilenet_weights = repository_rule(
    implementation = _mobilenet_weights_impl,
    doc = "Holds MobileNetV2's weights as `model.safetensors`.",
)
