"""What the rules must declare, checked with nothing built."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts")
load("@rules_cc//cc:defs.bzl", "CcInfo")
load("//rules/private/runtime:cc.bzl", "archive_of")
load("//rules/private/support:providers.bzl", "PtLibraryInfo", "PtRegistryInfo")
load("//third_party:flags.bzl", "OWN_SETS", "TORCH_SETS")
load(":actions.bzl", "CHECK_ATTRS", "actions", "assert_holds", "check_test", "names", "only")

visibility("//tests/analysis/...")

def _registry(env, subject, _):
    target = subject.target
    asserts.equals(env, ["merged.yaml"], names(target[DefaultInfo].files))
    asserts.equals(env, ["merged.yaml"], names(target[OutputGroupInfo].selection))
    asserts.false(env, CcInfo in target, "A registry links no runtime.")
    needs = [file.short_path.removeprefix("tests/analysis/") for file in target[PtRegistryInfo].needs.to_list()]
    wanted = ["left_needs/own.json", "merged_needs/dep_0.json", "merged_needs/own.json", "shared_needs/own.json"]
    asserts.equals(env, wanted, sorted(needs))
    select = only(actions(subject, "PtSelect", "merged"))
    assert_holds(env, select.argv, ["!--final"])
    assert_holds(env, names(select.inputs), ["summarise.json", "!own.json"])

def _models(action):
    return [name for name in names(action.inputs) if name.endswith(".ptl")]

def _reads(env, subject, _):
    """The reads belong to an aspect, so this looks at what takes their outputs."""
    assert_holds(env, names(only(actions(subject, "PtCollect", "shared")).inputs), ["a.ptl.json", "b.ptl.json"])
    readers = [action for part in subject.parts for action in part.actions if action.mnemonic.startswith("Pt") and _models(action)]
    asserts.equals(env, [], readers)

def _shared_reads(env, subject, _):
    collects = actions(subject, "PtCollect")
    asserts.equals(env, 6, len(collects), "Four registries, and those of two tracers.")
    reads = {file.path: file.basename for action in collects for file in action.inputs.to_list()}
    found = sorted([name for name in reads.values() if name.endswith(".ptl.json")])
    asserts.equals(env, ["a.ptl.json", "b.ptl.json", "source.ptl.json"], found)

def _unequal_reads(env, subject, _):
    asserts.equals(env, 3, len({only(read.outputs.to_list()).path: None for read in actions(subject, "PtRead")}))

def _names_and_graphs(env, subject, _):
    select = only([action for action in actions(subject, "PtSelect") if "--final" in action.argv])
    assert_holds(env, select.argv, ["--graph", "tests/analysis/edges.yaml"])
    collect = only(actions(subject, "PtCollect", "left"))
    assert_holds(env, collect.argv, ["--custom-name=my::op"])
    inputs = [file.short_path.removeprefix("tests/analysis/") for file in select.inputs.to_list()]
    assert_holds(env, inputs, ["edges.yaml", "left_needs/own.json"])

def _outputs(env, subject, _):
    target = subject.target
    name, groups = target.label.name, target[OutputGroupInfo]
    asserts.equals(env, ["lib{}.so".format(name)], names(target[DefaultInfo].files))
    asserts.equals(env, [target[PtLibraryInfo].stripped], target[DefaultInfo].files.to_list())
    asserts.equals(env, [name + ".yaml"], names(groups.selection))
    asserts.equals(env, [name + ".html"], names(groups.report))
    asserts.equals(env, [target[PtLibraryInfo].unstripped], groups.symbols.to_list())
    assert_holds(env, only(actions(subject, "PtStrip")).argv, ["--strip-all", target[PtLibraryInfo].unstripped.path])

def _cc_info(env, subject, _):
    info = subject.target[CcInfo]
    inputs = info.linking_context.linker_inputs.to_list()
    libraries = [library for item in inputs for library in item.libraries]
    always = []
    for library in libraries:
        archive = archive_of(library)
        asserts.true(env, archive != None and library.dynamic_library == None, "{} is not just an archive".format(library))
        if archive and library.alwayslink:
            always.append(archive.basename.split(".")[0])
            if always[-1] != "libcustom_ops":
                asserts.false(env, library.objects or library.pic_objects, "--start-lib would drop " + archive.basename)
    asserts.equals(env, "liblibrary_seal", always[0], "Two runtimes must clash in the seal first.")
    telling = [archive_of(library).basename for library in libraries if "/two_pytorch_runtimes_in_one_binary__" in archive_of(library).path]
    asserts.equals(env, ["liblibrary_runtime.lo", "liblibrary_seal.lo"], sorted(telling), "Any clash must name the cure.")
    asserts.equals(env, ["libcustom_ops", "liblibrary_plan", "liblibrary_runtime", "liblibrary_seal", "libpytorch_core"], sorted(always))
    assert_holds(env, [flag for item in inputs for flag in item.user_link_flags], ["-Wl,--gc-sections", "!-llog"])
    assert_holds(env, names(info.compilation_context.headers), ["model.h", "!slice.h", "!selected_mobile_ops.h"])
    asserts.equals(env, [], info.compilation_context.defines.to_list())

def _scans(env, subject, _):
    scans = [action.argv for action in actions(subject, "PtScan")]
    asserts.equals(env, ["//tests/analysis:custom_ops", "//tests/analysis:library"], sorted([
        words[words.index("--source") + 1]
        for words in scans
    ]))
    select = only(actions(subject, "PtSelect", "library_plan"))
    assert_holds(env, select.argv, ["--final"])
    assert_holds(env, names(select.inputs), ["dep_0.json", "own.json", "srcs.json"])

def _last(words, prefix):
    return [word for word in words if word.startswith(prefix)][-1]

def _compile_flags(env, subject, expected):
    """Bazel shows no command for a folder of sources, so this looks at the files beside them."""
    for owner in ["prelude", subject.target.label.name]:
        compiles = actions(subject, "CppCompile", owner)
        asserts.true(env, compiles != [], owner + " compiles nothing")
        for action in compiles:
            assert_holds(env, action.argv, ["-DNDEBUG", "-fPIC", "-fdata-sections", "-ffunction-sections"] + expected)
            asserts.equals(env, "-fvisibility=hidden", _last(action.argv, "-fvisibility="))
            asserts.true(env, _last(action.argv, "-O") in ["-O2", "-Os", "-Oz"], "{} is not optimised".format(action))

def _flags(env, subject, expected):
    """`expected` is the name of the part, and then the flags of its first compile, which is what ships."""
    assert_holds(env, actions(subject, "CppCompile", expected[0])[0].argv, expected[1:])

def _sanitized(env, subject, _):
    """The tracer, its runtime and the traced library."""
    for action in actions(subject, "CppCompile") + actions(subject, "CppLink"):
        assert_holds(env, action.argv, ["-fsanitize=address", "!-Wl,-z,defs"])
    assert_holds(env, names(only(actions(subject, "CppLink", "trace_tracer")).inputs), ["libclang_rt.asan-x86_64.a"])

def _sources(env, subject, _):
    asserts.equals(env, ["merged_sources"], names(subject.target[DefaultInfo].files))
    assert_holds(env, names(only(actions(subject, "PtRegister")).inputs), ["catalog.json", "plan.json", "!derivatives.json"])

def _select(env, subject, expected):
    selects = actions(subject, "PtSelect")
    asserts.equals(env, 4, len(selects), "Three registries and the library each select.")
    for action in selects:
        assert_holds(env, action.argv, expected)
    for action in actions(subject, "PtGenerate", "core"):
        asserts.equals(env, [], [word for word in action.argv if word.startswith(("--dispatch", "--no-"))])

def _backend_sets(env, subject, expected):
    generate = only(actions(subject, "PtGenerate", "selected"))
    torch = [key + ".cpp" for key in TORCH_SETS.keys() + OWN_SETS.keys() + ["operators"]]
    asserts.equals(env, expected[0], generate.argv[generate.argv.index("--architecture") + 1])
    asserts.equals(env, sorted(torch + expected[1:]), names(generate.outputs))

def _link(env, subject, expected):
    link = only(actions(subject, "CppLink", subject.target.label.name))
    assert_holds(env, link.argv, ["-Wl,--build-id=sha1", "-Wl,--gc-sections", "-Wl,-soname=liblibrary.so", "-Wl,-z,defs"] + expected)
    asserts.true(env, _last(link.argv, "-Wl,--version-script=").endswith("/exports.lds"))

def _tracer(env, subject, _):
    architectures = [
        action.argv[action.argv.index("--architecture") + 1]
        for action in actions(subject, "PtGenerate", "selected")
    ]
    asserts.equals(env, ["arm64", "x86_64"], sorted(architectures))
    assert_holds(env, only(actions(subject, "CppLink", "trace_tracer")).argv, ["--target=x86_64-linux-gnu"])
    assert_holds(env, names(only(actions(subject, "PtRunTracer")).inputs), ["a.ptl", "trace.cases", "trace_tracer"])
    assert_holds(env, only(actions(subject, "CppCompile", "trace_runtime")).argv, ["-DUSERS_OWN", "!-mcpu=cortex-a53"])
    assert_holds(env, only(actions(subject, "CppCompile", "traced")).argv, ["-DUSERS_OWN", "-mcpu=cortex-a53"])
    collect = only(actions(subject, "PtCollect", "traced_ops"))
    assert_holds(env, names(collect.inputs), ["a.ptl.json", "trace.yaml"])

def _model_test(env, subject, expected):
    words = [word.strip("'") for word in only(actions(subject, "FileWrite", "model_test")).content.split(" ")]
    programs = [word.split("/")[-1] for word in words[1:words.index("--model")]]
    asserts.equals(env, expected, programs)
    assert_holds(env, names(subject.target[DefaultInfo].default_runfiles.files), ["a.ptl", expected[0], expected[-1]])

def _failure_impl(ctx):
    env = analysistest.begin(ctx)
    asserts.expect_failure(env, ctx.attr.message)
    return analysistest.end(env)

backend_sets_test = analysistest.make(check_test(_backend_sets), attrs = CHECK_ATTRS)
cc_info_test = analysistest.make(check_test(_cc_info), attrs = CHECK_ATTRS)
compile_flags_test = analysistest.make(check_test(_compile_flags), attrs = CHECK_ATTRS)
failure_test = analysistest.make(_failure_impl, attrs = {"message": attr.string()}, expect_failure = True)
flags_test = analysistest.make(check_test(_flags), attrs = CHECK_ATTRS)
link_test = analysistest.make(check_test(_link), attrs = CHECK_ATTRS)
model_test_test = analysistest.make(check_test(_model_test), attrs = CHECK_ATTRS)
names_and_graphs_test = analysistest.make(check_test(_names_and_graphs), attrs = CHECK_ATTRS)
outputs_test = analysistest.make(check_test(_outputs), attrs = CHECK_ATTRS)
reads_test = analysistest.make(check_test(_reads), attrs = CHECK_ATTRS)
registry_test = analysistest.make(check_test(_registry), attrs = CHECK_ATTRS)
sanitized_test = analysistest.make(check_test(_sanitized), attrs = CHECK_ATTRS)
scans_test = analysistest.make(check_test(_scans), attrs = CHECK_ATTRS)
select_test = analysistest.make(check_test(_select), attrs = CHECK_ATTRS)
shared_reads_test = analysistest.make(check_test(_shared_reads), attrs = CHECK_ATTRS)
sources_test = analysistest.make(check_test(_sources), attrs = CHECK_ATTRS)
tracer_test = analysistest.make(check_test(_tracer), attrs = CHECK_ATTRS)
unequal_reads_test = analysistest.make(check_test(_unequal_reads), attrs = CHECK_ATTRS)
