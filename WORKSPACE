workspace(name = "rules_pytorch_mobile")

load("//app:stb.bzl", "stb")
load("//app:weights.bzl", "hub_model")
load("//rules:repositories.bzl", "pt_repositories")

pt_repositories()

register_toolchains("//toolchains:host_clang")

# The example's weights and image decoder. Only MODULE.bazel has the repositories of the tests.
hub_model(
    name = "pt_app_weights",
    files = {"model.safetensors": "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e"},
    model = "timm/mobilenetv2_100.ra_in1k",
    revision = "ef6d3f2abb93e4818ee74e184112cca37d36d33e",
    setting = "PT_APP_WEIGHTS",
)

stb(
    name = "pt_app_stb",
)
