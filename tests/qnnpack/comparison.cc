#include "tests/qnnpack/comparison.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/quantized/Quantizer.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <optional>
#include <random>

namespace ptmobile::testing {
namespace {

struct Counts {
  int computed = 0;
  int refused = 0;
  int wrong = 0;
};

std::map<std::string, Counts> counts;
int false_claims = 0;

// Contiguous, channels-last or in any order, and sometimes with gaps.
Sizes AnyStrides(const Sizes& sizes) {
  const int64_t rank = sizes.size();
  Sizes order(rank), strides(rank);
  std::iota(order.begin(), order.end(), 0);
  if (rank > 2 && OneIn(2)) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  if (rank > 1 && OneIn(4)) std::swap(order[0], order[Between(1, rank - 1)]);
  int64_t stride = 1;
  for (int64_t i = rank - 1; i >= 0; --i) {
    strides[order[i]] = stride += OneIn(12);
    stride *= std::max<int64_t>(sizes[order[i]], 1);
  }
  return strides;
}

at::Tensor AsDoubles(const at::Tensor& tensor) {
  const at::Tensor dense =
      Call("aten::contiguous",
           {tensor.is_quantized() ? Call("aten::dequantize.self", {tensor}) : tensor});
  if (dense.scalar_type() != at::kFloat) return dense;
  at::Tensor result(at::detail::empty_cpu(dense.sizes(), at::kDouble));
  std::copy_n(dense.data_ptr<float>(), dense.numel(), result.data_ptr<double>());
  return result;
}

std::string Describe(const Arguments& arguments) {
  std::string text;
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor()) {
      const at::Tensor& x = argument.toTensor();
      text += c10::str(" ", x.scalar_type(), x.sizes(), " strides ", x.strides());
      if (x.is_quantized()) text += c10::str(" scale ", x.q_scale(), " zero ", x.q_zero_point());
    } else if (argument.isIntList()) {
      text += c10::str(" ", at::IntArrayRef(argument.toIntVector()));
    } else if (argument.isScalar()) {
      text += c10::str(" ", argument.toScalar().toDouble());
    }
  }
  return text;
}

// What is wrong with the result, or "".
std::string Difference(const at::Tensor& result, const at::Tensor& expected, Tolerance tolerance) {
  if (result.sizes() != expected.sizes()) {
    return c10::str("has the shape ", result.sizes(), ", not ", expected.sizes());
  }
  double least = -HUGE_VAL, most = HUGE_VAL, allowed = tolerance.absolute;
  if (result.is_quantized() && result.qscheme() == at::kPerTensorAffine) {
    const Grid grid{result.scalar_type(), result.q_scale(), result.q_zero_point()};
    least = (grid.lowest() - grid.zero_point) * grid.scale;
    most = least + 255 * grid.scale;
    allowed += tolerance.steps * grid.scale;
  }
  const at::Tensor left = AsDoubles(result), right = AsDoubles(expected);
  for (int64_t i = 0; i < left.numel(); ++i) {
    const double found = left.data_ptr<double>()[i];
    const double wanted = std::clamp(right.data_ptr<double>()[i], least, most);
    if (!(std::abs(found - wanted) <= allowed + 1e-5 * std::abs(wanted))) {
      return c10::str("has ", found, " at ", i, ", not ", wanted);
    }
  }
  return "";
}

std::optional<at::Tensor> Attempt(const std::function<at::Tensor()>& action, std::string& error) {
  try {
    return action();
  } catch (const c10::Error& thrown) {
    error = thrown.what_without_backtrace();
    return std::nullopt;
  }
}

}  // namespace

int64_t Between(int64_t least, int64_t most) {
  static std::mt19937 generator(1);
  return least + static_cast<int64_t>(generator() % (most - least + 1));
}

bool OneIn(int64_t count) { return Between(1, count) == 1; }

Sizes Several(int64_t count, int64_t least, int64_t most) {
  Sizes result(count);
  for (int64_t& value : result) value = Between(least, most);
  return result;
}

at::ScalarType AnyDtype() { return OneIn(3) ? at::kQInt8 : at::kQUInt8; }

Grid AnyGrid(at::ScalarType dtype, double scale) {
  const int64_t tenths = OneIn(8) ? 160 : 20;
  Grid grid{dtype, static_cast<float>(scale * std::exp2(Between(-tenths, tenths) / 10.0)), 0};
  grid.zero_point = grid.lowest() + (OneIn(8) ? 255 * Between(0, 1) : Between(0, 255));
  return grid;
}

at::Tensor Quantized(const Sizes& sizes, const Grid& grid) {
  const Sizes strides = AnyStrides(sizes);
  const int64_t count = at::detail::computeStorageNbytes(sizes, strides, 1);
  at::Tensor result;
  if (count > 0 && OneIn(4)) {
    result = at::from_blob_quantized_per_tensor_affine(
        std::malloc(count), {count}, [](void* data) { std::free(data); }, grid.scale,
        grid.zero_point, at::TensorOptions(grid.dtype));
  } else {
    const at::Tensor zeros = Floats({count}, [](int64_t) { return 0; });
    result = Call("aten::quantize_per_tensor", {zeros, grid.scale, grid.zero_point, grid.dtype});
  }
  std::generate_n(static_cast<uint8_t*>(result.data_ptr()), count, [] { return Between(0, 255); });
  return Call("aten::as_strided", {result, sizes, strides});
}

at::Tensor Floats(const Sizes& sizes, const std::function<float(int64_t)>& value) {
  at::Tensor result(at::detail::empty_cpu(sizes, at::kFloat));
  for (int64_t i = 0; i < result.numel(); ++i) result.data_ptr<float>()[i] = value(i);
  return result;
}

Arguments CallForAll(const std::string& name, Arguments arguments) {
  const size_t dot = name.find('.');
  const std::string overload = dot == name.npos ? "" : name.substr(dot + 1);
  const auto handle =
      c10::Dispatcher::singleton().findSchemaOrThrow(name.substr(0, dot).c_str(), overload.c_str());
  const auto& declared = handle.schema().arguments();
  while (arguments.size() < declared.size()) {
    arguments.push_back(declared[arguments.size()].default_value().value());
  }
  handle.callBoxed(arguments);
  return arguments;
}

at::Tensor Call(const std::string& name, Arguments arguments) {
  return CallForAll(name, std::move(arguments)).front().toTensor();
}

at::Tensor CallPlain(const std::string& name, Arguments arguments) {
  for (c10::IValue& argument : arguments) {
    if (argument.isTensor()) argument = AsDoubles(argument.toTensor());
  }
  return Call(name, std::move(arguments));
}

void Compare(const std::string& name, const Arguments& arguments,
             const std::function<at::Tensor()>& plain, Tolerance tolerance) {
  std::string error, fault;
  const auto expected = Attempt(plain, error);
  const auto result = Attempt([&] { return Call(name, arguments); }, error);
  if (expected && result) {
    fault = Difference(*result, *expected, tolerance);
  } else if (expected || result) {
    fault = (result ? "runs, though the plain kernel says: " : "fails: ") + error;
  }
  Counts& count = counts[name];
  ++(!fault.empty() ? count.wrong : result ? count.computed : count.refused);
  if (!fault.empty() && count.wrong <= 3) {
    std::printf("FAIL %s of%s %s\n", name.c_str(), Describe(arguments).c_str(), fault.c_str());
  }
}

void Expect(bool condition, const std::string& claim) {
  if (condition) return;
  ++false_claims;
  std::printf("FAIL %s\n", claim.c_str());
}

int Verdict() {
  for (const auto& [name, count] : counts) {
    std::printf("%s: %d computed, %d refused, %d wrong\n", name.c_str(), count.computed,
                count.refused, count.wrong);
    Expect(count.wrong == 0 && count.computed > count.refused, name + " agrees, and mostly runs");
  }
  return false_claims == 0 ? 0 : 1;
}

}  // namespace ptmobile::testing
