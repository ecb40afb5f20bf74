# What PyTorch's tracer puts in the trace of every model, whatever the model runs. Read from
# torch/csrc/jit/mobile/model_tracer/TracerRunner.{h,cpp}: its fixed list, its set-up calls, and
# what loading a tensor and consuming a result call.
include_all_non_op_selectives: false
build_features: []
custom_classes: []
kernel_metadata:
  _local_scalar_dense_cpu: [Float]
  copy_: [Bool, Byte, Char, Double, Float, Int, Long, Short]
  copy_kernel: [Bool, Float, Int]
  div_cpu: [Float]
  eq_cpu: [Float]
  fill_cpu: [Float]
operators:
  aten::_local_scalar_dense: &called
    include_all_overloads: false
    is_root_operator: false
    is_used_for_training: false
  aten::_to_copy: *called
  aten::as_strided: *called
  aten::copy_: *called
  aten::div.Scalar: *called
  aten::div.Tensor: *called
  aten::empty.memory_format: *called
  aten::empty_strided: *called
  aten::eq.Tensor: *called
  aten::fill_.Scalar: *called
  aten::item: *called
  aten::narrow: *called
  aten::new_empty_strided: *called
  aten::ones: *called
  aten::resize_: *called
  aten::set_.source_Storage: *called
  aten::set_.source_Storage_storage_offset: *called
  aten::slice.Tensor: *called
  aten::to.dtype: *called
  aten::to.dtype_layout: *called
  aten::zero_: *called
  aten::zeros: *called
