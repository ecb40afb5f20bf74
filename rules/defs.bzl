"""The rules of rules_pytorch_mobile."""

load("//rules/private:library.bzl", _pt_selective_library = "pt_selective_library")
load("//rules/private:mobile_model.bzl", _pt_mobile_model = "pt_mobile_model")
load("//rules/private:model_test.bzl", _pt_model_test = "pt_model_test")
load("//rules/private:registry.bzl", _pt_op_registry = "pt_op_registry")
load("//rules/private:size_test.bzl", _pt_size_test = "pt_size_test")
load("//rules/private:trace.bzl", _pt_model_trace = "pt_model_trace")
load("//rules/private/android:archive.bzl", _pt_android_archive = "pt_android_archive")
load("//rules/private/android:java_library.bzl", _pt_java_library = "pt_java_library")

pt_android_archive = _pt_android_archive
pt_java_library = _pt_java_library
pt_mobile_model = _pt_mobile_model
pt_model_test = _pt_model_test
pt_model_trace = _pt_model_trace
pt_op_registry = _pt_op_registry
pt_selective_library = _pt_selective_library
pt_size_test = _pt_size_test
