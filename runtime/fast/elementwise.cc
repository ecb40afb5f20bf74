#include "runtime/fast/elementwise.h"

#include <array>

namespace ptmobile::fast {
namespace {

using Function = c10::function_ref<void(size_t, const Operand*, float*)>;

// An input goes through a copy if its elements lie apart, or if it has no spare bytes.
bool Map(at::TensorIteratorBase& iter, int cost, Inputs inputs, Function function) {
  const int tensors = iter.ntensors();
  std::array<bool, 3> spare = {};
  for (int i = 0; i < tensors; ++i) {
    if (iter.dtype(i) != at::kFloat) return Decline(Outcome::kDtype);
    spare.at(i) =
        i > 0 && inputs == Inputs::kAlive && iter.numel() > 0 && HasSpareBytes(iter.tensor_base(i));
  }
  Report(Outcome::kFast);

  const auto loop = [&](char** data, const int64_t* strides, int64_t length, int64_t rows) {
    Row copies[3];
    const auto element = [&](int i, int64_t row, int64_t at) {
      return reinterpret_cast<float*>(data[i] + row * strides[tensors + i] + at * strides[i]);
    };
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t at = 0; at < length; at += kRow) {
        const int64_t count = std::min<int64_t>(kRow, length - at);
        Operand operands[2];
        for (int i = 1; i < tensors; ++i) {
          const bool is_number = tensors == 3 && strides[i] == 0 && strides[3 - i] != 0;
          operands[i - 1] = {element(i, row, at), is_number};
          if (is_number || (strides[i] == sizeof(float) && spare[i])) continue;
          if (strides[i] == sizeof(float)) {
            std::copy_n(element(i, row, at), count, copies[i].get());
          } else {
            for (int64_t k = 0; k < count; ++k) copies[i].values[k] = *element(i, row, at + k);
          }
          operands[i - 1].data = copies[i].get();
        }
        const bool apart = strides[0] != sizeof(float);
        function(count, operands, apart ? copies[0].get() : element(0, row, at));
        for (int64_t k = 0; apart && k < count; ++k) *element(0, row, at + k) = copies[0].values[k];
      }
    }
  };
  ForRanges(iter.numel(), cost, [&](int64_t begin, int64_t end) {
    iter.serial_for_each(at::TensorIteratorBase::loop2d_t(loop), {begin, end});
  });
  return true;
}

}  // namespace

bool MapRows(at::TensorIteratorBase& iter, int cost,
             c10::function_ref<void(size_t, const float*, float*)> function) {
  return Map(iter, cost, Inputs::kAlive,
             [&](size_t count, const Operand* in, float* out) { function(count, in->data, out); });
}

bool MapRowPairs(at::TensorIteratorBase& iter, int cost,
                 c10::function_ref<void(size_t, Operand, Operand, float*)> function,
                 Inputs inputs) {
  return Map(iter, cost, inputs, [&](size_t count, const Operand* in, float* out) {
    function(count, in[0], in[1], out);
  });
}

}  // namespace ptmobile::fast
