"""Runs a program while a repository is fetched."""

visibility("//tests/apple")

def execute(repository_ctx, arguments, **kwargs):
    """Runs a program in the repository's folder, and fails with its output if it does."""
    result = repository_ctx.execute(arguments, **kwargs)
    if result.return_code:
        fail("{} failed:\n{}{}".format(arguments[0], result.stdout, result.stderr))
