"""Files of a pretrained model, from the model hub."""

# WORKSPACE loads it.
visibility("//")

_HUB = "https://huggingface.co"

def _link(repository_ctx, file, name):
    path = repository_ctx.workspace_root.get_child(name)
    if not path.exists or path.is_dir:
        fail((
            "{} names {}, which is not a file.\n  Fix: give a .safetensors file, by an absolute " +
            "path or by one from the workspace's root."
        ).format(repository_ctx.attr.setting, path))
    repository_ctx.symlink(path, file)

def _download(repository_ctx, file, sha256):
    attr = repository_ctx.attr
    hub = (repository_ctx.getenv("HF_ENDPOINT") or _HUB).rstrip("/")
    url = "{}/{}/resolve/{}/{}".format(hub, attr.model, attr.revision, file)
    if not repository_ctx.download(url, file, sha256 = sha256, allow_fail = True).success:
        option = "--repo_env={}=FILE".format(attr.setting) if attr.setting else "--distdir=FOLDER"
        fail((
            "Cannot download {} with sha256 {}.\n  Fix: set HF_ENDPOINT to a mirror of the hub, " +
            "or pass {} with a copy."
        ).format(url, sha256, option))

def _hub_model_impl(repository_ctx):
    attr = repository_ctx.attr
    chosen = attr.setting and repository_ctx.getenv(attr.setting)
    for file, sha256 in attr.files.items():
        if chosen:
            _link(repository_ctx, file, chosen)
        else:
            _download(repository_ctx, file, sha256)
    repository_ctx.file("BUILD.bazel", "exports_files({})\n".format(attr.files.keys()), executable = False)

hub_model = repository_rule(
    implementation = _hub_model_impl,
    attrs = {
        "files": attr.string_dict(doc = "The name and the sha256 of each file.", mandatory = True),
        "model": attr.string(doc = "Its name on the hub.", mandatory = True),
        "revision": attr.string(doc = "A commit.", mandatory = True),
        "setting": attr.string(doc = "An environment variable that can name a file to use in place of the only one."),
    },
    doc = "Holds a model's files, each under its own name.",
)
