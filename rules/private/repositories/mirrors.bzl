"""Finds the mirrors of Debian and conda-forge, and downloads pinned files from them."""

visibility(["//app", "//tests/apple"])

_DEBIAN_SETTING = "PT_DEBIAN_MIRROR"
_CONDA_SETTING = "PT_CONDA_CHANNEL"

DOWNLOADS = ".downloads"

def read_table(repository_ctx, name):
    """Reads third_party/<name>.json."""
    return json.decode(repository_ctx.read(Label("//third_party:{}.json".format(name))))

def _apt_mirrors(repository_ctx):
    apt = repository_ctx.which("apt-get")
    if not apt:
        return []
    listing = repository_ctx.execute(
        [apt, "indextargets", "--no-release-info", "--format=$(REPO_URI)", "Component: main"],
    ).stdout
    return {
        url: None
        for url in listing.splitlines()
        if url.startswith("http") and url.endswith("/debian/")
    }.keys()

def _debian_mirrors(repository_ctx):
    # tools/bootstrap/debian.py makes the same choice for what it installs.
    chosen = repository_ctx.getenv(_DEBIAN_SETTING, "").replace(",", " ").split(" ")
    table = read_table(repository_ctx, "debian")
    return [url for url in chosen if url] or (
        (_apt_mirrors(repository_ctx) or [table["archive"]]) + [table["snapshot"]]
    )

def _conda_channel(repository_ctx):
    chosen = repository_ctx.getenv(_CONDA_SETTING)
    if chosen:
        return chosen
    repository_ctx.report_progress("Asking py-rattler where conda-forge is")
    tools = repository_ctx.path(Label("//tools/bootstrap:channel.py")).dirname.dirname
    result = repository_ctx.execute(
        ["python3", "-B", "-m", "bootstrap.channel"],
        environment = {"PYTHONPATH": str(tools)},
    )
    if result.return_code:
        fail((
            "Cannot find the address of conda-forge:\n{}\n  Fix: have Python 3.10 or later as " +
            "python3, or pass --repo_env={}=URL with the channel's base URL."
        ).format(result.stderr.strip(), _CONDA_SETTING))
    return result.stdout.strip()

def _download(repository_ctx, pins, mirrors, setting):
    mirrors = [mirror.rstrip("/") for mirror in mirrors]
    files = ["{}/{}".format(DOWNLOADS, pin["path"].split("/")[-1]) for pin in pins]
    pending = [
        repository_ctx.download(
            url = ["{}/{}".format(mirror, pin["path"]) for mirror in mirrors],
            output = file,
            sha256 = pin["sha256"],
            allow_fail = True,
            block = False,
        )
        for pin, file in zip(pins, files)
    ]
    missing = [pin for pin, download in zip(pins, pending) if not download.wait().success]
    if missing:
        fail((
            "{path} with sha256 {sha256} is not at {mirrors}. If the warning above says 404, " +
            "this pinned version has gone from there.\n  Fix: pass --repo_env={setting}=URL " +
            "with a mirror that has it, or --distdir=FOLDER with a copy of the file."
        ).format(mirrors = " or ".join(mirrors), setting = setting, **missing[0]))
    return files

def download_from_debian(repository_ctx, pins):
    """Downloads `pins`, dicts with a `path` and a `sha256`, into DOWNLOADS, and lists the files."""
    return _download(repository_ctx, pins, _debian_mirrors(repository_ctx), _DEBIAN_SETTING)

def download_from_conda(repository_ctx, pins):
    """Downloads `pins`, dicts with a `path` and a `sha256`, into DOWNLOADS, and lists the files."""
    return _download(repository_ctx, pins, [_conda_channel(repository_ctx)], _CONDA_SETTING)
