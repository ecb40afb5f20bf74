"""The rules of rules_pytorch_mobile."""

load("//rules/private:library.bzl", _pt_selective_library = "pt_selective_library")
load("//rules/private:mobile_model.bzl", _pt_mobile_model = "pt_mobile_model")
load("//rules/private:model_test.bzl", _pt_model_test = "pt_model_test")
load("//rules/private:registry.bzl", _pt_op_registry = "pt_op_registry")
load("//rules/private:size_test.bzl", _pt_size_test = "pt_size_test")
load("//rules/private:trace.bzl", _pt_model_trace = "pt_model_trace")

pt_mobile_model = _pt_mobile_model
pt_model_test = _pt_model_test
pt_model_trace = _pt_model_trace
pt_op_registry = _pt_op_registry
pt_selective_library = _pt_selective_library
pt_size_test = _pt_size_test
