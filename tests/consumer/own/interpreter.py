import os

print(os.environ.get("INTERPRETER"))
