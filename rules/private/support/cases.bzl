"""How `inputs` become a runner's arguments."""

visibility("//rules/...")

def case_arguments(inputs):
    """Beside a case file, `.npy` files are what it refers to, and not arguments of their own."""
    return [file for file in inputs if file.extension == "json"] or inputs
