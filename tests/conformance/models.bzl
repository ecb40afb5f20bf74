"""The models of the conformance tests."""

visibility("//tests/...")

# The modules of PyTorch's test/mobile/model_test that call many operators, and return only a count.
OPERATOR_MODULES = [
    "activation_ops",
    "blas_lapack_ops",
    "comparison_ops",
    "convolution_ops",
    "distance_function_ops",
    "dropout_ops",
    "general_quant_ops",
    "linear_ops",
    "loss_function_ops",
    "nn_utils_ops",
    "normalization_ops",
    "other_math_ops",
    "padding_ops",
    "pointwise_ops",
    "pooling_ops",
    "recurrent_ops",
    "reduction_ops",
    "sampling_ops",
    "shuffle_ops",
    "sparse_ops",
    "spectral_ops",
    "tensor_creation_ops",
    "tensor_general_ops",
    "tensor_indexing_ops",
    "tensor_typing_ops",
    "tensor_view_ops",
    "torchscript_builtin_ops",
    "torchscript_collection_ops",
    "transformer_ops",
    "vision_function_ops",
]

# All of its modules that PyTorch can save without Vulkan.
MODULES = OPERATOR_MODULES + [
    "android_api_module",
    "fused_quant_ops",
    "mobilenet_v2",
    "resnet18",
    "static_quant_ops",
]

_UPGRADED = [
    "scalar_float",
    "scalar_inplace_float",
    "scalar_inplace_int",
    "scalar_int",
    "scalar_reciprocal_float",
    "scalar_reciprocal_int",
    "scalar_scalar",
    "tensor",
    "tensor_inplace",
    "tensor_out",
]

# The files in PyTorch's test folder that its own lite interpreter can run.
STORED = [
    "cpp/jit/script_module_v4.ptl",
    "cpp/jit/script_module_v6.ptl",
    "cpp/lite_interpreter_runtime/light_model.ptl",
    "cpp/lite_interpreter_runtime/sequence.ptl",
    "cpp/lite_interpreter_runtime/to_be_profiled_module.ptl",
    "jit/fixtures/test_versioned_div_tensor_example_v7.ptl",
    "jit/fixtures/test_versioned_gelu_out_v9.ptl",
    "jit/fixtures/test_versioned_gelu_v9.ptl",
    "jit/fixtures/test_versioned_random_func_v10.ptl",
    "jit/fixtures/test_versioned_random_out_v10.ptl",
    "jit/fixtures/test_versioned_random_v10.ptl",
] + [
    "cpp/jit/upgrader_models/test_versioned_div_{}_v2.{}".format(name, extension)
    for name in _UPGRADED
    for extension in ["ptl", "ptl.ff"]
]

# The build refuses these, and says to save them again.
SAVED_AGAIN = [
    "jit/fixtures/test_versioned_linspace_out_v7.ptl",
    "jit/fixtures/test_versioned_linspace_v7.ptl",
    "jit/fixtures/test_versioned_logspace_out_v8.ptl",
    "jit/fixtures/test_versioned_logspace_v8.ptl",
]

# Files in tests/python/models/fixtures/old.
OLD_RELEASES = [
    "{}_{}".format(kind, ending)
    for kind in ["int8", "prepacked", "scripted"]
    for ending in ["1_9.ptl", "1_13.ptl", "1_13.ff"]
]
