# A virtual file system for clang, in which each file below the working directory has a relative
# name. Clang 21 and 22 record absolute names in a precompiled header, and would copy them into
# dependency files, where Bazel refuses them.
{version: 0, roots: [{name: /proc/self/cwd, type: directory-remap, external-contents: .}]}
