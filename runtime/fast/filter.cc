#include "runtime/fast/filter.h"

#include <algorithm>

namespace ptmobile::fast {
namespace {

// No sum or product of a few such numbers overflows.
constexpr int64_t kLargestSetting = 1 << 20;
// A depthwise pass has a table of pointers for so many pixels of a row.
constexpr int64_t kStrip = 128;
// For a pixel of fewer channels, a microkernel spends as long on each tap's pointers as on the tap.
constexpr int64_t kFewChannels = 8;

// The weights at some places of the kernel, in the order that XNNPACK packs. A negative place
// stands for zeros.
template <class Element>
void GatherAs(const Geometry& geometry, const at::Tensor& weight, const std::vector<Pair>& places,
              Element* out) {
  const auto* const data = static_cast<const Element*>(weight.const_data_ptr());
  at::DimVector strides(weight.strides());
  strides.resize(4);
  const int64_t depth = geometry.inputs / geometry.groups,
                width = geometry.outputs / geometry.groups;
  const int64_t step = strides[geometry.transposed ? 0 : 1];
  for (int64_t output = 0; output < geometry.outputs; ++output) {
    const int64_t start = geometry.transposed
                              ? output / width * depth * strides[0] + output % width * strides[1]
                              : output * strides[0];
    for (const auto& [y, x] : places) {
      const int64_t at = start + y * strides[2] + x * strides[3];
      for (int64_t i = 0; i < depth; ++i) *out++ = y < 0 ? 0 : data[at + i * step];
    }
  }
}

c10::DataPtr Gather(const Geometry& geometry, const at::Tensor& weight,
                    const std::vector<Pair>& places) {
  const size_t count = geometry.outputs * places.size() * (geometry.inputs / geometry.groups);
  c10::DataPtr out = internal::AllocateAligned(count * weight.itemsize());
  if (weight.itemsize() == 1) {
    GatherAs(geometry, weight, places, static_cast<int8_t*>(out.get()));
  } else {
    GatherAs(geometry, weight, places, static_cast<float*>(out.get()));
  }
  return out;
}

// Whether a row of the kernel reads elements that follow one another.
bool ReadsRuns(const Geometry& g) { return !g.transposed && g.groups == 1 && g.dilation[1] == 1; }

// The least and the greatest offsets of some taps.
std::pair<Pair, Pair> Extent(const std::vector<Pair>& taps) {
  Pair least = taps[0], most = taps[0];
  for (const Pair& tap : taps) {
    for (int dim : {0, 1}) {
      least[dim] = std::min(least[dim], tap[dim]);
      most[dim] = std::max(most[dim], tap[dim]);
    }
  }
  return {least, most};
}

}  // namespace

// Its arguments are copies, which no write to the table can change.
C10_NOINLINE void FindTaps(Pixels in, int64_t image, Pair place, c10::ArrayRef<Pair> taps,
                           const void* outside, const void** table, size_t step) {
  const uintptr_t origin =
      reinterpret_cast<uintptr_t>(in.data) + in.Offset(image, place[0], place[1]);
  const size_t row_bytes = in.size[1] * in.bytes;
  for (const auto [y, x] : taps) {
    const auto* const pixel = reinterpret_cast<const void*>(origin + y * row_bytes + x * in.bytes);
    *table = in.Has(place[0] + y, place[1] + x) ? pixel : outside;
    table += step;
  }
}

bool Geometry::IsValid() const {
  const auto within = [](int64_t least, int64_t value) {
    return value >= least && value <= kLargestSetting;
  };
  bool valid =
      groups > 0 && inputs > 0 && outputs > 0 && inputs % groups == 0 && outputs % groups == 0;
  for (int dim : {0, 1}) {
    valid = valid && kernel[dim] > 0 && within(1, stride[dim]) && within(0, padding[dim]) &&
            within(1, dilation[dim]) && output_padding[dim] >= 0 &&
            output_padding[dim] < std::max(stride[dim], dilation[dim]);
  }
  return valid && (!transposed || stride[0] * stride[1] <= kLargestSetting);
}

std::optional<std::array<int64_t, 4>> Geometry::ResultOf(at::IntArrayRef sizes) const {
  if (sizes.size() != 4 || sizes[1] != inputs) return std::nullopt;
  std::array<int64_t, 4> result = {sizes[0], outputs};
  for (int dim : {0, 1}) {
    const int64_t size = sizes[dim + 2], reach = dilation[dim] * (kernel[dim] - 1) + 1;
    const int64_t room = size + 2 * padding[dim] - reach;
    result[dim + 2] =
        transposed ? (size - 1) * stride[dim] - 2 * padding[dim] + reach + output_padding[dim]
                   : (room < 0 ? 0 : room / stride[dim] + 1);
    if (result[dim + 2] <= 0 || (size == 0 && sizes[0] != 0)) return std::nullopt;
  }
  return result;
}

Filter::Filter(const Geometry& geometry, const at::Tensor& weight, const Arithmetics& arithmetics)
    : geometry_(geometry), gemm_(*arithmetics.gemm), element_bytes_(arithmetics.element_bytes) {
  if (geometry.IsDepthwise()) {
    AddDepthwisePasses(weight, arithmetics);
    return;
  }
  if (geometry.inputs <= kFewChannels && geometry.padding[1] < geometry.kernel[1] &&
      ReadsRuns(geometry)) {
    margin_ = std::exchange(geometry_.padding[1], 0);
  }
  const Pair passes = geometry.transposed ? geometry.stride : Pair{1, 1};
  for (int64_t y = 0; y < passes[0]; ++y) {
    for (int64_t x = 0; x < passes[1]; ++x) AddPass({y, x}, weight, arithmetics);
  }
}

void Filter::AddPass(Pair first, const at::Tensor& weight, const Arithmetics& arithmetics) {
  const Geometry& g = geometry_;
  Pass& pass = passes_.emplace_back();
  pass.first = first;
  // With no padding at the sides, such a run is one tap.
  const bool in_rows = ReadsRuns(g) && g.padding[1] == 0;
  pass.depth = g.inputs / g.groups * (in_rows ? g.kernel[1] : 1);
  std::vector<Pair> places;
  for (int64_t y = 0; y < g.kernel[0]; ++y) {
    for (int64_t x = 0; x < g.kernel[1]; ++x) {
      Pair tap = {y * g.dilation[0] - g.padding[0], x * g.dilation[1] - g.padding[1]};
      if (g.transposed) {
        tap = {first[0] - tap[0], first[1] - tap[1]};
        if (tap[0] % g.stride[0] != 0 || tap[1] % g.stride[1] != 0) continue;
        tap = {tap[0] / g.stride[0], tap[1] / g.stride[1]};
      }
      places.push_back({y, x});
      if (!in_rows || x == 0) pass.taps.push_back(tap);
    }
  }
  if (places.empty()) {  // These pixels get only the bias, from a tap that is never in the image.
    places.push_back({-1, -1});
    pass.taps.push_back({INT32_MIN, 0});
  }

  const c10::DataPtr gathered = Gather(g, weight, places);
  const size_t taps = pass.taps.size(), width = g.outputs / g.groups;
  pass.column_bytes =
      taps * PackedDepth(gemm_, pass.depth) * element_bytes_ + arithmetics.extra_bytes;
  const size_t group_bytes = RoundUp(width, gemm_.nr) * pass.column_bytes;
  pass.packed = WeightMemory(g.groups * group_bytes);
  for (int64_t group = 0; group < g.groups; ++group) {
    const size_t output = group * width;
    const char* in =
        static_cast<char*>(gathered.get()) + output * taps * pass.depth * element_bytes_;
    arithmetics.PackColumns({in, output, width, taps, pass.depth, /*with_bias=*/true},
                            static_cast<char*>(pass.packed.get()) + group * group_bytes);
  }
}

void Filter::AddDepthwisePasses(const at::Tensor& weight, const Arithmetics& arithmetics) {
  const Geometry& g = geometry_;
  const int64_t taps = g.kernel[0] * g.kernel[1], most = arithmetics.depthwise.back().primary_tile;
  for (int64_t first = 0; first < taps; first += most) {
    Pass& pass = passes_.emplace_back();
    std::vector<Pair> places;
    for (int64_t tap = first; tap < std::min(taps, first + most); ++tap) {
      const int64_t y = tap / g.kernel[1], x = tap % g.kernel[1];
      places.push_back({y, x});
      pass.taps.push_back({y * g.dilation[0] - g.padding[0], x * g.dilation[1] - g.padding[1]});
    }
    pass.depthwise = arithmetics.depthwise.begin();
    while (pass.depthwise->primary_tile < places.size()) ++pass.depthwise;
    pass.column_bytes = pass.depthwise->primary_tile * element_bytes_ + arithmetics.extra_bytes;
    pass.packed =
        WeightMemory(RoundUp(g.outputs, pass.depthwise->channel_tile) * pass.column_bytes);
    const c10::DataPtr gathered = Gather(g, weight, places);
    const Weights weights = {gathered.get(),          0, static_cast<size_t>(g.outputs),
                             places.size(),           1,
                             /*with_bias=*/first == 0};
    arithmetics.PackDepthwise(weights, *pass.depthwise, pass.packed.get());
  }
}

void Filter::Run(Images images) const {
  const size_t pixel = geometry_.inputs * element_bytes_, margin = margin_ * pixel;
  const size_t rows = margin == 0 ? 0 : images.count * images.in_size[0];
  const size_t row_bytes = images.in_size[1] * pixel, wide_bytes = row_bytes + 2 * margin;
  const Scratch<char> widened(rows * wide_bytes);
  for (size_t row = 0; row < rows; ++row) {
    char* const out = widened.get() + row * wide_bytes;
    std::memset(out, images.zero, margin);
    std::memcpy(out + margin, static_cast<const char*>(images.in) + row * row_bytes, row_bytes);
    std::memset(out + margin + row_bytes, images.zero, margin);
  }
  if (margin != 0) images.in = widened.get(), images.in_size[1] += 2 * margin_;

  const size_t longest = std::max<size_t>(geometry_.inputs, passes_[0].depth) * element_bytes_;
  const Scratch<char> zeros(longest);
  std::memset(zeros.get(), images.zero, longest);
  if (geometry_.IsDepthwise()) return RunDepthwise(images, zeros.get());
  for (const Pass& pass : passes_) RunPass(pass, images, zeros.get());
}

void Filter::RunPass(const Pass& pass, const Images& images, const void* zeros) const {
  const Geometry& g = geometry_;
  const Pair in_step = g.transposed ? Pair{1, 1} : g.stride;
  const Pair out_step = g.transposed ? g.stride : Pair{1, 1};
  const auto steps = [&](int dim) -> int64_t {
    return (images.out_size[dim] - pass.first[dim] + out_step[dim] - 1) / out_step[dim];
  };
  const int64_t height = steps(0), width = steps(1);
  const size_t rows = images.count * height * width, taps = pass.taps.size();
  const size_t columns = g.outputs / g.groups, depth_bytes = pass.depth * element_bytes_;
  const size_t out_bytes = g.outputs * element_bytes_, panel_bytes = gemm_.nr * element_bytes_;
  const Pixels in = {static_cast<const char*>(images.in), images.in_size,
                     static_cast<size_t>(g.inputs) * element_bytes_};
  const Pixels out = {nullptr, images.out_size, out_bytes};
  const size_t kernel = KernelFor(gemm_, rows), mr = kernel + 1;
  const bool is_product = g.kernel == Pair{1, 1} && g.stride == Pair{1, 1} &&
                          g.padding == Pair{0, 0} && images.in_size == images.out_size;
  const bool skips = out_step != Pair{1, 1};
  const std::pair<Pair, Pair> extent = Extent(pass.taps);

  const auto groups = static_cast<size_t>(g.groups);
  Products products = {gemm_,       groups,           rows, columns,
                       depth_bytes, pass.column_bytes, taps * pass.depth};
  products.sets_up_rows = !is_product;
  ForBlocks(products, [&](const Block& block) {
    const char* const weights =
        static_cast<const char*>(pass.packed.get()) +
        (block.group * RoundUp(columns, gemm_.nr) + block.column) * pass.column_bytes;
    const size_t channel = block.group * (g.inputs / g.groups) * element_bytes_;
    char* const results =
        static_cast<char*>(images.out) + (block.group * columns + block.column) * element_bytes_;
    NextWeights next(block, columns, weights, pass.column_bytes, mr);
    if (is_product) {
      const auto multiply = gemm_.minmax.gemm[kernel].function[CoreKind()];
      for (size_t row = block.row; row < block.end_row; row += mr) {
        next.FetchShare();
        multiply(std::min(mr, block.end_row - row), block.width(), depth_bytes,
                 in.data + row * in.bytes + channel, in.bytes, weights, results + row * out_bytes,
                 out_bytes, panel_bytes, images.params);
      }
      return;
    }

    // The microkernel reads through a table of pointers, to which it adds an offset. So the table
    // of a tile that is well inside a row of the image serves each such tile that follows.
    const auto multiply = gemm_.minmax.igemm[kernel].function[CoreKind()];
    const Scratch<const void*> table(taps * mr);
    std::optional<size_t> table_origin;
    for (size_t row = block.row, count; row < block.end_row; row += count) {
      int64_t image = row / (height * width), y = row / width % height, x = row % width;
      count = std::min(mr, block.end_row - row);
      if (skips) count = std::min<size_t>(count, width - x);
      char* const result = results + out.Offset(image, pass.first[0] + y * out_step[0],
                                                pass.first[1] + x * out_step[1]);
      const int64_t top = y * in_step[0], left = x * in_step[1], last = x + mr - 1;
      const size_t origin = in.Offset(image, top, left);
      const bool inside = count == mr && last < width &&
                          in.Has(top + extent.first[0], left + extent.first[1]) &&
                          in.Has(top + extent.second[0], last * in_step[1] + extent.second[1]);
      if (!inside || !table_origin) {
        for (size_t i = 0; i < mr; ++i) {
          FindTaps(in, image, {y * in_step[0], x * in_step[1]}, pass.taps, zeros, table.get() + i,
                   mr);
          if (i + 1 >= count || ++x < width) continue;
          x = 0;
          if (++y == height) y = 0, ++image;
        }
        table_origin = inside ? std::optional(origin) : std::nullopt;
      }
      next.FetchShare();
      multiply(count, block.width(), depth_bytes, taps * mr * sizeof(void*), table.get(), weights,
               result, out_step[1] * out_bytes, panel_bytes,
               channel + (inside ? origin - *table_origin : 0), zeros, images.params);
    }
  });
}

void Filter::RunDepthwise(const Images& images, const void* zeros) const {
  const Geometry& g = geometry_;
  const size_t channels = g.inputs;
  const Pixels in = {static_cast<const char*>(images.in), images.in_size,
                     channels * element_bytes_};
  const int64_t height = images.out_size[0], width = images.out_size[1];
  const int64_t strips = DivideUp(width, kStrip), strip = DivideUp(width, strips);
  const int64_t reach = g.dilation[0] * (g.kernel[0] - 1), rows = images.count * height;
  // Only float comes in several passes. They are summed first, and clamped then.
  const bool in_one = passes_.size() == 1;
  const xnn_f32_minmax_params unbounded = {{-kInfinity, kInfinity}};
  size_t pointers = 0;
  for (const Pass& pass : passes_) pointers += pass.depthwise->primary_tile;

  ForRanges(strips * rows, 2 * strip * channels * pointers, [&](int64_t begin, int64_t end) {
    const Scratch<const void*> tables(strip * pointers);
    const Scratch<float> part(in_one ? 0 : strip * channels);
    // A row with all its taps between the top and the bottom shares its table with the next.
    std::optional<size_t> table_origin;
    for (int64_t item = begin; item < end; ++item) {
      const int64_t image = item % rows / height, y = item % height, left = item / rows * strip;
      const int64_t count = std::min(strip, width - left), top = y * g.stride[0];
      if (count <= 0) break;
      const bool inside = top >= g.padding[0] && top - g.padding[0] + reach < in.size[0];
      const bool shared = inside && table_origin && item % rows != 0;
      const size_t origin = in.Offset(image, top, 0);
      if (!shared) table_origin = inside ? std::optional(origin) : std::nullopt;
      char* const result = static_cast<char*>(images.out) + (item % rows * width + left) * in.bytes;
      auto* const sums = reinterpret_cast<float*>(result);

      const void** table = tables.get();
      for (const Pass& pass : passes_) {
        const size_t tile = pass.depthwise->primary_tile;
        for (int64_t i = 0; !shared && i < count; ++i) {
          const void** entry = table + i * tile;
          FindTaps(in, image, {top, (left + i) * g.stride[1]}, pass.taps, zeros, entry, 1);
          std::fill(entry + pass.taps.size(), entry + tile, zeros);
        }
        const bool is_first = table == tables.get();
        pass.depthwise->minmax.unipass(channels, count, table, pass.packed.get(),
                                       is_first ? sums : part.get(), tile * sizeof(void*), 0,
                                       shared ? origin - *table_origin : 0, zeros,
                                       in_one ? images.params : &unbounded);
        for (size_t i = 0; !is_first && i < count * channels; ++i) sums[i] += part.get()[i];
        table += strip * tile;
      }
      if (in_one) continue;
      const auto bounds = static_cast<const xnn_f32_minmax_params*>(images.params)->scalar;
      for (size_t i = 0; i < count * channels; ++i) {
        sums[i] = std::min(std::max(sums[i], bounds.min), bounds.max);
      }
    }
  });
}

}  // namespace ptmobile::fast
