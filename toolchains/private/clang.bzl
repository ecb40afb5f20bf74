"""What our C++ toolchains share: clang, and by default lld for ELF, named by relative paths."""

load("@rules_cc//cc:action_names.bzl", "ALL_CC_COMPILE_ACTION_NAMES", "ALL_CC_LINK_ACTION_NAMES", "ALL_CPP_COMPILE_ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "env_entry", "env_set", "feature", "flag_group", "flag_set", "tool_path", "with_feature_set")
load("@rules_cc//cc:defs.bzl", "cc_common", "cc_toolchain")

visibility("private")

_TOOLS = {
    "ar": "bin/llvm-ar",
    "cpp": "bin/clang",
    "gcc": "bin/clang",
    "ld": "bin/ld.lld",
    "nm": "bin/llvm-nm",
    "objcopy": "bin/llvm-objcopy",
    "objdump": "bin/llvm-objdump",
    "strip": "bin/llvm-strip",
}

# For objects that lld links into ELF. It then drops the exception table of a function that it drops.
LLD_FLAGS = ["-fbinutils-version=none"]

_REPRODUCIBLE_FLAGS = [
    "-ffile-compilation-dir=.",
    "-Wno-builtin-macro-redefined",
    "-D__DATE__=\"redacted\"",
    "-D__TIME__=\"redacted\"",
    "-D__TIMESTAMP__=\"redacted\"",
]

def _flags(actions, flags, mode = None):
    return [flag_set(
        actions = actions,
        flag_groups = [flag_group(flags = flags)],
        with_features = [with_feature_set(features = [mode])] if mode else [],
    )] if flags else []

def clang_config(ctx, *, triple, libc, sysroot, target_flags, compile_flags, cxx_flags, link_flags, traits = [], tools = {}, linker_flags = None, include_folders = []):
    """Configures the clang in `bin/` of the calling rule's repository.

    Bazel's built-in features give the rest of each command line. A target's own flags come after
    all of these, and so win.

    Args:
      ctx: the context of a rule in the top package of that repository.
      triple: clang's --target.
      libc: the name of the C library.
      sysroot: its path from the execution root.
      target_flags: for compiles and links.
      compile_flags: for C, C++ and assembly.
      cxx_flags: for C++ alone.
      link_flags: for links.
      traits: features with no flags, by which the rules learn what the toolchain can do.
      tools: paths in place of those in `bin/`, by Bazel's name for each tool.
      linker_flags: what chooses the linker and sets it up, if that is not lld for ELF.
      include_folders: more absolute paths that the compiler finds its own headers in.

    Returns:
      A CcToolchainConfigInfo.
    """
    root = ctx.label.workspace_root
    if linker_flags == None:
        linker_flags = ["-fuse-ld=lld", "--ld-path={}/{}".format(root, _TOOLS["ld"]), "-Wl,--build-id=sha1", "-Wl,-z,relro,-z,now"]

    # Without -no-canonical-prefixes, clang follows its link out of the sandbox to an absolute path.
    common = ["--target=" + triple, "-no-canonical-prefixes"] + target_flags
    features = [feature(name = name, enabled = True) for name in traits] + [
        feature(name = "dbg"),
        feature(name = "opt"),
        feature(name = "supports_pic", enabled = True),
        feature(name = "prefer_pic_for_opt_binaries", enabled = True),
        feature(name = "archive_param_file", enabled = True),
        feature(
            name = "default_compile_flags",
            enabled = True,
            env_sets = [env_set(
                actions = ALL_CC_COMPILE_ACTION_NAMES,
                env_entries = [env_entry(key = "PWD", value = "/proc/self/cwd")],
            )],
            flag_sets = (
                _flags(ALL_CC_COMPILE_ACTION_NAMES, common + _REPRODUCIBLE_FLAGS + compile_flags) +
                _flags(ALL_CPP_COMPILE_ACTION_NAMES, ["-std=c++17"] + cxx_flags) +
                _flags(ALL_CC_COMPILE_ACTION_NAMES, ["-g"], mode = "dbg") +
                _flags(ALL_CC_COMPILE_ACTION_NAMES, ["-O2", "-DNDEBUG"], mode = "opt")
            ),
        ),
        feature(
            name = "default_link_flags",
            enabled = True,
            flag_sets = _flags(ALL_CC_LINK_ACTION_NAMES, common + ["--driver-mode=g++"] + linker_flags + link_flags),
        ),
        # Bazel's own feature of this name would come before the defaults.
        feature(
            name = "user_link_flags",
            enabled = True,
            flag_sets = [flag_set(
                actions = ALL_CC_LINK_ACTION_NAMES,
                flag_groups = [flag_group(
                    expand_if_available = "user_link_flags",
                    flags = ["%{user_link_flags}"],
                    iterate_over = "user_link_flags",
                )],
            )],
        ),
    ]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        abi_libc_version = libc,
        abi_version = triple,
        builtin_sysroot = sysroot,
        compiler = "clang",
        cxx_builtin_include_directories = ["%crosstool_top%/lib/clang", "%sysroot%/usr"] + include_folders,
        features = features,
        host_system_name = "x86_64-linux-gnu",
        target_cpu = triple.split("-")[0],
        target_libc = libc,
        target_system_name = triple,
        tool_paths = [tool_path(name = name, path = path) for name, path in (_TOOLS | tools).items()],
        toolchain_identifier = "rules_pytorch_mobile-" + triple,
    )

def clang_toolchain(name, config, headers, libraries, tools = {}):
    """A cc_toolchain in a package that has `bin/`, `:driver` and `:libraries`.

    Args:
      name: the toolchain's name.
      config: a target made with `clang_config`.
      headers: the files that a compile may read.
      libraries: the files that a link may read.
      tools: as for `clang_config`.
    """
    tools = _TOOLS | tools
    groups = {
        "all": [":{}_{}".format(name, group) for group in ["compiler", "linker", "tools"]],
        "compiler": [":driver"] + headers,
        "linker": [":driver", tools["ld"]] + libraries,
        "none": [],
        "tools": [":libraries"] + [tools[x] for x in ["ar", "nm", "objcopy", "objdump", "strip"]],
    }
    for group, srcs in groups.items():
        native.filegroup(name = "{}_{}".format(name, group), srcs = srcs)
    cc_toolchain(
        name = name,
        all_files = name + "_all",
        ar_files = name + "_tools",
        as_files = name + "_compiler",
        compiler_files = name + "_compiler",
        dwp_files = name + "_none",
        linker_files = name + "_linker",
        objcopy_files = name + "_tools",
        strip_files = name + "_tools",
        supports_param_files = True,
        toolchain_config = config,
    )
