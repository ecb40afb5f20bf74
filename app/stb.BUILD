load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "image",
    includes = ["."],
    textual_hdrs = [
        "stb_image.h",
        "stb_image_resize2.h",
    ],
    visibility = ["//visibility:public"],
)
