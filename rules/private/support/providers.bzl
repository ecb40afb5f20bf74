"""What the rules tell each other."""

visibility(["//rules/...", "//tests/..."])

PtRegistryInfo = provider(
    doc = "What a registry and those below it need.",
    fields = {
        "cc_info": "The merged CcInfo of the C++ libraries in their `deps`.",
        "graphs": "A depset of their dependency graphs.",
        "needs": "A depset of files, each a JSON list of needs.",
        "summary": "As `needs`, less those that add nothing. It selects the same, and stays small.",
        "training": "Whether any of them has `training = True`.",
    },
)

PtCasesInfo = provider(
    doc = "The cases that a model carries. They run where a rule is given no `inputs`.",
    fields = {"cases": "A File in the plain form, as `ptconvert.cases.write_cases` writes it."},
)

PtExportedInfo = provider(
    doc = "Marks the folder of archives and eager results that `pt_export` hands to the converter.",
    fields = {"src": "The Python file that they came from, a File."},
)

PtTraceInfo = provider(
    doc = "A trace, and the model that it ran.",
    fields = {
        "model": "The model, a File.",
        "needs": "What the whole model needs, a File.",
        "trace": "The YAML, a File.",
    },
)

PtPlanInfo = provider(
    doc = "What to generate and compile for one runtime.",
    fields = {
        "plan": "A JSON file, or None for no runtime.",
        "sections": 'A list of what it has beside the lite interpreter: "jit" and "training".',
    },
)

PtObjectsInfo = provider(
    doc = "Compiled code that is not yet archived.",
    fields = {"outputs": "CcCompilationOutputs."},
)

PtLibraryInfo = provider(
    doc = "A linked runtime.",
    fields = {
        "exports_api": "Whether the shared library exports the C++ API.",
        "exports_c": "Whether it exports the C API.",
        "link_map": "The linker's map of `unstripped`.",
        "needs": "A depset of the files of needs that it was selected for.",
        "notices": "The licences of what it links: a dict of Files, by the path that each ships under.",
        "platform": "The key of PLATFORMS that it is for. A simulator counts as its device.",
        "selection": "Its selection, as YAML.",
        "stripped": "The shared library as it ships.",
        "unstripped": "The shared library with its symbols.",
    },
)

PtArchiveInfo = provider(
    doc = "An Android archive.",
    fields = {
        "cc_info": "The CcInfo of the same runtime for the target platform, if a test can run there.",
        "libraries": "For each ABI, the shared library as it ships. Empty if there is no NDK.",
        "link_maps": "For each ABI, the linker's map.",
    },
)

PtFrameworkInfo = provider(
    doc = "An Apple framework.",
    fields = {
        "libraries": "For each platform, the shared library as it ships. Empty if an SDK is missing.",
        "link_maps": "For each platform, the linker's map.",
    },
)
