#include "tests/qnnpack/layers.h"

#include <ATen/EmptyTensor.h>

#include <algorithm>
#include <cmath>

#include "tests/qnnpack/comparison.h"

namespace ptmobile::testing {
namespace {

constexpr int kCalls = 8;
constexpr double kWeightScale = 1.0 / 256;  // The largest.
constexpr double kInputScale = 1.0 / 32;

at::Tensor Noise(const Sizes& sizes) {
  return Floats(sizes, [](int64_t) { return Between(-500, 500) / 1000.0; });
}

at::Tensor Longs(const Sizes& values) {
  at::Tensor result(at::detail::empty_cpu({static_cast<int64_t>(values.size())}, at::kLong));
  std::copy(values.begin(), values.end(), result.data_ptr<int64_t>());
  return result;
}

// With a scale for each channel, some are as small as an observer makes them for a dead channel.
at::Tensor Weight(const Sizes& sizes, bool per_channel) {
  const int64_t zero = OneIn(4) ? 20 : 0;
  if (!per_channel) {
    return Call("aten::quantize_per_tensor",
                {Noise(sizes), kWeightScale, Between(-zero, zero), at::kQInt8});
  }
  const at::Tensor scales =
      Floats({sizes[0]}, [](int64_t) { return kWeightScale / Between(1, 3); });
  const at::Tensor values = Noise(sizes);
  if (OneIn(4)) {
    scales.data_ptr<float>()[0] = 1e-9;
    std::fill_n(values.data_ptr<float>(), values.numel() / sizes[0], 0);
  }
  return Call("aten::quantize_per_channel",
              {values, scales, Longs(Several(sizes[0], -zero, zero)), 0, at::kQInt8});
}

// Numbers that span the grid, so that a dynamic layer chooses it and rounds none of them.
at::Tensor Spanning(const Sizes& sizes, const Grid& grid) {
  return Floats(sizes, [&](int64_t i) {
    return ((i < 2 ? 255 * i : Between(0, 255)) - grid.zero_point) * grid.scale;
  });
}

Grid DynamicGrid() { return {at::kQUInt8, kInputScale * Between(1, 4), Between(0, 255)}; }

// Changes the rank or one size, which may or may not leave a shape that the layer takes.
Sizes Disturbed(Sizes sizes) {
  if (OneIn(3)) {
    sizes.erase(sizes.begin());
  } else if (OneIn(4)) {
    sizes.insert(sizes.begin(), 2);
  } else {
    sizes[Between(0, sizes.size() - 1)] = Between(0, 2);
  }
  return sizes;
}

// Changes one thing at a time too, since a layer may notice only some changes.
struct Grids {
  Grid input = AnyGrid(AnyDtype(), kInputScale);
  Grid output = AnyGrid(input.dtype, 4 * input.scale);

  void Change() {
    const Grid other = AnyGrid(input.dtype, kInputScale);
    if (OneIn(4)) input.scale = other.scale;
    if (OneIn(4)) input.zero_point = other.zero_point;
    if (OneIn(4)) output.scale = 4 * other.scale;
    if (OneIn(4)) output.zero_point = other.zero_point;
    if (OneIn(8)) *this = Grids();
  }

  // The bias is rounded to a step of the sum. A dead channel's is as exact as a float.
  Tolerance tolerance() const { return {0.55, input.scale * kWeightScale + 1e-3 * output.scale}; }
};

void ExpectRefusalOfNonFinite(const std::string& name, const Sizes& sizes,
                              const c10::IValue& packed) {
  const float bad = OneIn(2) ? NAN : INFINITY;
  std::string error;
  try {
    Call(name, {Floats(sizes, [&](int64_t i) { return i ? 1 : bad; }), packed});
  } catch (const c10::Error& thrown) {
    error = thrown.what_without_backtrace();
  }
  Expect(error.find("NaN or infinity") != error.npos, name + " names NaN and infinity: " + error);
}

void CompareUnpacked(const std::string& name, const c10::IValue& packed, const at::Tensor& weight) {
  Compare(name, {packed}, [&] { return weight; }, {0, 1e-7});
}

}  // namespace

void CompareConvolution() {
  const int64_t rank = Between(1, 3);
  const bool transposed = OneIn(3), depthwise = OneIn(3), pointwise = !depthwise && OneIn(4);
  const int64_t groups = depthwise ? Between(2, 19) : Between(1, 2);
  const int64_t inputs = depthwise ? 1 : Between(1, 11), outputs = depthwise ? 1 : Between(1, 11);
  const Sizes kernel = depthwise ? Sizes(rank, rank == 2 && OneIn(2) ? 5 : 3)
                                 : Several(rank, 1, pointwise ? 1 : 3);
  const Sizes stride = Several(rank, 1, pointwise ? 1 : 4), dilation = Several(rank, 1, 2);
  const Sizes padding = Several(rank, 0, pointwise ? 0 : transposed ? 1 : 2);
  Sizes extra(rank), shape = kernel;
  for (int64_t i = 0; i < rank; ++i) extra[i] = Between(0, std::max(stride[i], dilation[i]) - 1);
  shape.insert(shape.begin(), {groups * (transposed ? inputs : outputs),  //
                               transposed ? outputs : inputs});
  const at::Tensor weight = Weight(shape, !transposed && OneIn(2));
  const c10::IValue bias = OneIn(4) ? c10::IValue() : Noise({groups * outputs});

  const std::string stem = c10::str(transposed ? "conv_transpose" : "conv", rank, "d");
  const std::string name = "quantized::" + stem;
  Arguments settings = {weight, bias, stride, padding, dilation, groups};
  if (transposed) settings.insert(settings.begin() + 4, extra);
  const c10::IValue packed = CallForAll(name + "_prepack", settings).front();
  const auto plain = [&](const at::Tensor& x) {
    if (!transposed) {
      return CallPlain("aten::" + stem, {x, weight, bias, stride, padding, dilation, groups});
    }
    return CallPlain("aten::" + stem + (rank > 1 ? ".input" : ""),
                     {x, weight, bias, stride, padding, extra, groups, dilation});
  };

  Grids grids;
  for (int call = 0; call < kCalls; ++call, grids.Change()) {
    Sizes sizes = {Between(1, 2), groups * inputs};
    for (int64_t i = 0; i < rank; ++i) {
      sizes.push_back((transposed ? 3 : dilation[i] * (kernel[i] - 1) + 1) + Between(0, 5 - rank));
    }
    if (OneIn(16)) ExpectRefusalOfNonFinite(name + "_dynamic", sizes, packed);
    if (OneIn(4)) {
      const Grid grid = DynamicGrid();  // The result is rounded to it too.
      sizes[0] = 2;                     // It takes two numbers to span it.
      const at::Tensor x = Spanning(sizes, grid);
      const double least = -grid.zero_point * grid.scale, most = least + 255 * grid.scale;
      Compare(name + "_dynamic", {x, packed},
              [&] { return CallPlain("aten::clamp", {plain(x), least, most}); },
              {0, 0.55 * grid.scale});
      continue;
    }
    const at::Tensor x = Quantized(OneIn(4) ? Disturbed(sizes) : sizes, grids.input);
    const bool relu = !transposed && OneIn(3);
    Compare(name + (relu ? "_relu" : "") + (rank > 1 && !transposed ? ".new" : ""),
            {x, packed, grids.output.scale, grids.output.zero_point},
            [&] { return relu ? CallPlain("aten::relu", {plain(x)}) : plain(x); },
            grids.tolerance());
  }
  CompareUnpacked(name + "_unpack", packed, weight);
}

void CompareLinear() {
  const int64_t inputs = Between(1, 35), outputs = Between(1, 19);
  const at::Tensor weight = Weight({outputs, inputs}, OneIn(2));
  const c10::IValue bias = OneIn(4) ? c10::IValue() : Noise({outputs});
  const c10::IValue packed = CallForAll("quantized::linear_prepack", {weight, bias}).front();
  Grids grids;
  for (int call = 0; call < kCalls; ++call, grids.Change()) {
    Sizes sizes = Several(Between(0, 3), 1, 5);
    sizes.push_back(inputs);
    if (OneIn(16)) ExpectRefusalOfNonFinite("quantized::linear_dynamic", sizes, packed);
    if (OneIn(4)) sizes = Disturbed(sizes);
    const bool relu = OneIn(3), dynamic = OneIn(3);
    const at::Tensor x = dynamic ? Spanning(sizes, DynamicGrid()) : Quantized(sizes, grids.input);
    const auto plain = [&] {
      const at::Tensor y = CallPlain("aten::linear", {x, weight, bias});
      return relu ? CallPlain("aten::relu", {y}) : y;
    };
    const std::string name = relu ? "quantized::linear_relu" : "quantized::linear";
    if (dynamic) {
      Compare(name + "_dynamic", {x, packed}, plain, {0, 1e-4});
    } else {
      Compare(name, {x, packed, grids.output.scale, grids.output.zero_point}, plain,
              grids.tolerance());
    }
  }
  CompareUnpacked("quantized::linear_unpack", packed, weight);
}

void CompareSparseLinear() {
  const int64_t inputs = 4 * Between(2, 5), outputs = Between(1, 19);
  const at::Tensor weight = Weight({outputs, inputs}, false), bias = Noise({outputs});
  const c10::IValue packed = CallForAll("sparse::qlinear_prepack", {weight, bias, 1, 4}).front();
  for (int call = 0; call < kCalls; ++call) {
    const at::Tensor x = Spanning({Between(1, 9), inputs + OneIn(6)}, DynamicGrid());
    Compare("sparse::qlinear_dynamic", {x, packed},
            [&] { return CallPlain("aten::linear", {x, weight, bias}); }, {0, 1e-4});
  }
}

void CompareRecurrentCell() {
  const int64_t inputs = Between(1, 11), width = Between(1, 11);
  const at::Tensor input_weight = Weight({3 * width, inputs}, OneIn(2));
  const at::Tensor state_weight = Weight({3 * width, width}, OneIn(2));
  const at::Tensor bias = Noise({3 * width});
  const auto pack = [&](const at::Tensor& weight) {
    return CallForAll("quantized::linear_prepack", {weight, bias}).front();
  };
  const c10::IValue packed_input = pack(input_weight), packed_state = pack(state_weight);
  for (int call = 0; call < kCalls; ++call) {
    const int64_t batch = Between(1, 3);
    const at::Tensor x = Spanning({batch, inputs + OneIn(6)}, DynamicGrid());
    const at::Tensor state = Spanning({batch, width}, DynamicGrid());
    Compare("quantized::quantized_gru_cell_dynamic",
            {x, state, packed_input, packed_state, bias, bias},
            [&] {
              return CallPlain("aten::gru_cell",
                               {x, state, input_weight, state_weight, bias, bias});
            },
            {0, 1e-3});
  }
}

void CompareEmbeddingBag() {
  const int64_t rows = Between(1, 9), width = Between(1, 9);
  const at::Tensor table = Noise({rows, width});
  const at::Tensor packed = Call("quantized::embedding_bag_byte_prepack", {table});
  for (int call = 0; call < kCalls; ++call) {
    const int64_t bags = Between(0, 3), length = Between(0, 3), count = bags * length;
    const Sizes ids = Several(count, 0, rows - 1 + OneIn(6));
    Sizes offsets(bags);
    for (int64_t bag = 0; bag < bags; ++bag) offsets[bag] = bag * length;
    const at::Tensor factors = Noise({count - (count > 0 && OneIn(8))});
    const auto sum = [&](int64_t i) {
      float total = 0;
      for (int64_t at = offsets[i / width]; at < offsets[i / width] + length; ++at) {
        TORCH_CHECK(ids[at] < rows && at < factors.numel());
        total +=
            factors.data_ptr<float>()[at] * table.data_ptr<float>()[ids[at] * width + i % width];
      }
      return total;
    };
    Compare("quantized::embedding_bag_byte_rowwise_offsets",
            {packed, Longs(ids), Longs(offsets), false, 0, false, factors},
            [&] { return Floats({bags, width}, sum); }, {0, length / 1000.0});
  }
}

}  // namespace ptmobile::testing
