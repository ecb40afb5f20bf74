"""Runs JUnit classes on a pt_java_library, with the pinned JDK."""

load("//toolchains:python.bzl", "python_test")

visibility("private")

def junit_test(name, classes, files, **kwargs):
    """Declares the test.

    Args:
      name: the test's name.
      classes: the classes to run, in the package `tests`.
      files: a pt_java_library, more jars, and the files that `Data.path` finds.
      **kwargs: the common attributes of tests.
    """
    files = files + ["@pt_junit//:jars"]
    python_test(
        name = name,
        args = ["--java=$(rootpath @pt_jdk//:java)", "--files"] +
               ["$(rootpaths {})".format(file) for file in files] +
               ["--classes"] + ["tests." + each for each in classes],
        data = files + ["@pt_jdk//:files", "@pt_jdk//:java"],
        main = "run_junit.py",
        srcs = ["jvm.py"],
        **kwargs
    )
