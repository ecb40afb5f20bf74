include_all_operators: false
include_all_non_op_selectives: false
debug_info:
- class=xnnpack.Conv2dOpContext
- class=xnnpack.LinearOpContext
- dispatch=dynamic
- qnnpack=true
- quantized=false
- rules_pytorch_mobile_selection=1
- xnnpack=true
operators:
  aten::_copy_from:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::copy_
  aten::_local_scalar_dense:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::item
  aten::_to_copy:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::to.dtype
  aten::adaptive_avg_pool2d:
    is_root_operator: true
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::add.Tensor:
    is_root_operator: true
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::as_strided:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::select.int
  aten::as_strided_:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::clone:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::flatten.using_ints
  aten::contiguous:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::copy_:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::dense_dim:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::zeros_like
  aten::dequantize.self:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::item
  aten::div_.Scalar:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::mean.dim
  aten::div_.Tensor:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::div_.Scalar
  aten::empty.memory_format:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::empty_like:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::empty_quantized:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::_to_copy
  aten::empty_strided:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::fill_.Scalar:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::empty.memory_format
  aten::flatten.using_ints:
    is_root_operator: true
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::item:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::select.int
  aten::mean.dim:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::adaptive_avg_pool2d
  aten::qscheme:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::copy_
  aten::resize_:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::resize_as_:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::select.int:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::set_.source_Storage:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - the runtime itself
  aten::set_.source_Storage_storage_offset:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::slice.Tensor:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::select.int
  aten::sparse_dim:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::zeros_like
  aten::sum:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::item
  aten::sum.IntList_out:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::mean.dim
  aten::sum.dim_IntList:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::sum
  aten::to.dtype:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::unsqueeze:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  aten::view:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::flatten.using_ints
  aten::zero_:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::copy_
  aten::zeros_like:
    is_root_operator: false
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - called by aten::_to_copy
  prepacked::conv2d_clamp_run:
    is_root_operator: true
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
  prepacked::linear_clamp_run:
    is_root_operator: true
    is_used_for_training: false
    include_all_overloads: false
    debug_info:
    - tests/models/mobilenet_v2/model.ptl
kernel_metadata:
  _local_scalar_dense_cpu:
  - Float
  - Long
  add_stub:
  - Float
  conj_cpu:
  - Float
  - Long
  copy_:
  - Float
  - Long
  copy_kernel:
  - Float
  - Long
  div_cpu:
  - Float
  div_cpu_reduced_float: []
  fill_cpu:
  - Float
  - Long
  neg_conj_cpu:
  - Float
  - Long
  neg_cpu:
  - Float
  - Long
  sum_cpu:
  - Float
  - Long
custom_classes:
- Conv2dOpContext
- LinearOpContext
build_features: []
