// Compares each quantized operator with the float one, on generated shapes, strides and scales.

#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "tests/qnnpack/comparison.h"
#include "tests/qnnpack/layers.h"

namespace ptmobile::testing {
namespace {

constexpr int kRounds = 400;
constexpr double kScale = 1.0 / 32;

Sizes AnySizes(int64_t rank) {
  Sizes sizes = Several(rank, 1, 6);
  if (rank > 1 && OneIn(3)) sizes[1] = Between(7, 35);  // Enough channels for the vector loops.
  if (rank > 0 && OneIn(12)) sizes[Between(0, rank - 1)] = 0;
  return sizes;
}

at::Tensor AnyTensor(int64_t rank) {
  return Quantized(AnySizes(rank), AnyGrid(AnyDtype(), kScale));
}

// For an operator that takes both quantized and float tensors.
void CompareWithItself(const std::string& name, const Arguments& arguments, double steps = 0.51) {
  Compare(name, arguments, [&] { return CallPlain(name, arguments); }, {steps});
}

void CompareActivations() {
  const at::Tensor x = AnyTensor(Between(0, 5));
  CompareWithItself("aten::relu", {x}, 0);
  for (const char* name : {"aten::sigmoid", "aten::hardsigmoid", "aten::tanh"}) {
    CompareWithItself(name, {x});
  }
  const double low = Between(-40, 10) / 10.0, high = OneIn(8) ? HUGE_VAL : Between(-10, 40) / 10.0;
  CompareWithItself("aten::hardtanh", {x, std::min(low, high), high});
  CompareWithItself("aten::clamp", {x, OneIn(4) ? c10::IValue() : low, high});
  CompareWithItself("aten::clamp", {x, low});

  Grid out = AnyGrid(x.scalar_type(), kScale);
  Compare("quantized::hardswish", {x, out.scale, out.zero_point},
          [&] { return CallPlain("aten::hardswish", {x}); });
  if (!OneIn(4)) out = {out.dtype, 1.0 / 256, out.lowest()};  // The only grid that QNNPACK takes.
  Compare("quantized::sigmoid", {x, out.scale, out.zero_point},
          [&] { return CallPlain("aten::sigmoid", {x}); });
  const int64_t dim = Between(-x.dim(), x.dim());
  Compare("quantized::softmax", {x, dim, out.scale, out.zero_point},
          [&] { return CallPlain("aten::softmax.int", {x, dim}); });
}

void CompareLongSoftmax() {
  const at::Tensor x =
      Call("aten::quantize_per_tensor", {Floats({2, 1024}, [](int64_t) { return 1; }), kScale, 0,
                                         at::kQUInt8});
  Compare("quantized::softmax", {x, 1, 1.0 / 256, 0},
          [&] { return CallPlain("aten::softmax.int", {x, 1}); });
}

void CompareArithmetic() {
  at::Tensor a = AnyTensor(Between(0, 5));
  Sizes sizes = a.sizes().vec();
  if (!sizes.empty() && OneIn(2)) {  // Mostly a shape that broadcasts.
    sizes[Between(0, a.dim() - 1)] = OneIn(4) ? 2 : 1;
    sizes.erase(sizes.begin(), sizes.begin() + Between(0, 1));
  }
  at::Tensor b = Quantized(sizes, AnyGrid(a.scalar_type(), kScale));
  if (OneIn(2)) std::swap(a, b);
  const Grid out = AnyGrid(a.scalar_type(), 2 * kScale);
  const double rounding = 1e-4 * std::max(a.q_scale(), b.q_scale());  // Of a fixed-point factor.
  for (const std::string name : {"add", "mul"}) {
    const auto plain = [&] { return CallPlain("aten::" + name + ".Tensor", {a, b}); };
    const Arguments arguments = {a, b, out.scale, out.zero_point};
    const Tolerance tolerance = {0.55, name == "add" ? 5 * rounding : 0};
    Compare("quantized::" + name, arguments, plain, tolerance);
    Compare("quantized::" + name + "_relu", arguments,
            [&] { return CallPlain("aten::relu", {plain()}); }, tolerance);
  }
}

void ComparePools() {
  const int64_t rank = Between(1, 3);
  const at::Tensor x = AnyTensor(rank + (OneIn(12) ? 3 : OneIn(4) ? 1 : 2));
  const Sizes kernel = Several(rank, 1, 4 - rank / 2), stride = Several(OneIn(4) ? 0 : rank, 1, 3);
  Sizes padding(rank), dilation = Several(rank, 1, 1 + OneIn(3));
  for (int64_t i = 0; i < rank; ++i) {
    padding[i] = Between(0, kernel[i] / 2);
    // Such a window could hold nothing but padding.
    if (x.size(i - rank) == 1) dilation[i] = 1;
  }
  const bool ceil_mode = OneIn(3);
  CompareWithItself(c10::str("aten::max_pool", rank, "d"),
                    {x, kernel, stride, padding, dilation, ceil_mode}, 0);
  if (rank == 1) return;
  // Unlike every other pool, the float avg_pool3d refuses a kernel that needs the padding to fit.
  Sizes window = kernel;
  for (int64_t i = 0; rank == 3 && i < rank; ++i) {
    window[i] = std::clamp<int64_t>(x.size(i - rank), 1, kernel[i]);
    padding[i] = std::min(padding[i], window[i] / 2);
  }
  CompareWithItself(c10::str("aten::avg_pool", rank, "d"),
                    {x, window, stride, padding, ceil_mode, OneIn(2),
                     OneIn(4) ? c10::IValue(Between(1, 9)) : c10::IValue()});
  if (x.numel() > 0 && x.dim() <= rank + 2) {
    CompareWithItself(c10::str("aten::adaptive_avg_pool", rank, "d"), {x, Several(rank, 1, 3)});
  }
}

void CompareMeanAndShuffle() {
  const at::Tensor x = AnyTensor(OneIn(2) ? 4 : Between(2, 5));
  const Sizes dims = OneIn(2) ? Sizes{x.dim() - 2, x.dim() - 1} : Several(1, -2, 1);
  if (x.numel() > 0 || (x.size(0) == 0 && x.dim() == 4 && dims.size() == 2)) {  // Else it is NaN.
    CompareWithItself("aten::mean.dim", {x, dims, OneIn(2)});
  }
  const int64_t groups = OneIn(3) ? x.size(1) : Between(1, 3);
  CompareWithItself("aten::channel_shuffle", {x, groups}, 0);
}

void CompareQuantizingInfinity() {
  const at::Tensor x = Floats({19}, [](int64_t i) { return i % 2 ? INFINITY : -INFINITY; });
  Compare("aten::quantize_per_tensor", {x, kScale, 100, at::kQUInt8}, [&] { return x; });
}

// The largest products that a layer can meet. Two of them do not fit in 16 bits.
void CompareExtremeProducts() {
  const at::Tensor least = Floats({8, 32}, [](int64_t) { return -128.f; });
  const at::Tensor weight = Call("aten::quantize_per_tensor", {least, 1.0, 0, at::kQInt8});
  const c10::IValue none;
  const c10::IValue packed = CallForAll("quantized::linear_prepack", {weight, none}).front();
  const at::Tensor x = Floats({4, 32}, [](int64_t i) { return i == 0 ? 255.f : 0.f; });
  Compare("quantized::linear_dynamic", {x, packed},
          [&] { return CallPlain("aten::linear", {x, weight, none}); }, {0, 1e-2});
}

}  // namespace
}  // namespace ptmobile::testing

int main() {
  using namespace ptmobile::testing;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const c10::InferenceMode inference;
  at::set_num_threads(1);
  for (int round = 0; round < kRounds; ++round) {
    CompareConvolution();
    CompareLinear();
    CompareSparseLinear();
    CompareRecurrentCell();
    CompareEmbeddingBag();
    CompareActivations();
    CompareArithmetic();
    ComparePools();
    CompareMeanAndShuffle();
  }
  CompareExtremeProducts();
  CompareLongSoftmax();
  CompareQuantizingInfinity();
  return Verdict();
}
