// Runs a function of rows over the tensors of an elementwise operator. PyTorch has by then checked
// the arguments and made the result, so shapes, strides and errors are its own.
#pragma once

#include <ATen/TensorIterator.h>

#include "runtime/fast/support.h"

namespace ptmobile::fast {

// No row is longer, so a few of them fit the nearest cache and the stack.
constexpr size_t kRow = 1024;

struct Row {
  float* get() { return values; }
  alignas(64) float values[kRow + XNN_EXTRA_BYTES / sizeof(float)];
};

// A row of an input, or one number that stands for all its elements.
struct Operand {
  const float* data;
  bool is_number;
};

// Some of PyTorch's iterators outlive the views that they were made from.
enum class Inputs { kAlive, kOnlyData };

// Each gives whether it has done the work. `cost` is that of one element, in multiplications.
bool MapRows(at::TensorIteratorBase& iter, int cost,
             c10::function_ref<void(size_t, const float*, float*)> function);
// At most one operand is a number.
bool MapRowPairs(at::TensorIteratorBase& iter, int cost,
                 c10::function_ref<void(size_t, Operand, Operand, float*)> function,
                 Inputs inputs = Inputs::kAlive);

}  // namespace ptmobile::fast
