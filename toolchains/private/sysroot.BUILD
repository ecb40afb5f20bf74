"""Debian's cross packages for one processor: everything is under usr/<triple> and usr/lib."""

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = glob(
        ["usr/*/include/**"],
        # Each file costs every compile a link in its sandbox, so drivers and extensions stay out.
        exclude = ["usr/*/include/{}/**".format(folder) for folder in [
            "c++/12/decimal",
            "c++/12/ext/pb_ds",
            "c++/12/parallel",
            "c++/12/tr2",
            "drm",
            "finclude",
            "linux/netfilter*",
            "linux/tc_*",
            "misc",
            "mtd",
            "rdma",
            "scsi",
            "sound",
            "video",
            "xen",
        ]],
    ),
)

# What a program loads when it runs.
filegroup(
    name = "runtime",
    srcs = glob(["usr/*/lib*/*.so.*"]),
)

filegroup(
    name = "libraries",
    srcs = [":runtime"] + glob([
        "usr/*/lib/*.a",
        "usr/*/lib/*.o",
        "usr/*/lib/*.so",
        "usr/lib/gcc-cross/*/12/crt*.o",
        "usr/lib/gcc-cross/*/12/libatomic.a",
        "usr/lib/gcc-cross/*/12/libgcc*",
        "usr/lib/gcc-cross/*/12/libstdc++*",
    ]),
)
