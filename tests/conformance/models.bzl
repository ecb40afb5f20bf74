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
