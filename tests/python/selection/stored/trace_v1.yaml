include_all_non_op_selectives: false
build_features: []
operators:
  aten::adaptive_avg_pool2d:
    is_used_for_training: false
    is_root_operator: true
    include_all_overloads: false
  aten::add.Tensor:
    is_used_for_training: false
    is_root_operator: true
    include_all_overloads: false
  aten::flatten.using_ints:
    is_used_for_training: false
    is_root_operator: true
    include_all_overloads: false
  prepacked::conv2d_clamp_run:
    is_used_for_training: false
    is_root_operator: true
    include_all_overloads: false
  prepacked::linear_clamp_run:
    is_used_for_training: false
    is_root_operator: true
    include_all_overloads: false
  aten::_to_copy:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::clone:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::contiguous:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::copy_:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::div_.Scalar:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::div_.Tensor:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::empty.memory_format:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::empty_like:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::empty_strided:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::fill_.Scalar:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::mean.dim:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::resize_:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::set_.source_Storage:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::set_.source_Storage_storage_offset:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::sum.IntList_out:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::to.dtype:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
  aten::view:
    is_used_for_training: false
    is_root_operator: false
    include_all_overloads: false
kernel_metadata:
  add_stub:
  - Float
  copy_:
  - Float
  - Long
  copy_kernel:
  - Float
  div_cpu:
  - Float
  fill_cpu:
  - Float
  fill_out:
  - Long
  sum_cpu:
  - Float
custom_classes:
- Conv2dOpContext
- LinearOpContext
