filegroup(
    name = "runtime",
    srcs = glob(["lib/clang/19/lib/**/libclang_rt.asan*.a*"]),
    visibility = ["//visibility:public"],
)
