#include "runtime/fast/matrices.h"

namespace ptmobile::fast {
namespace {

const xnn_gemm_config& Gemm() { return Config<xnn_init_f32_gemm_config>(); }

size_t ColumnBytes(size_t depth) { return (PackedDepth(Gemm(), depth) + 1) * sizeof(float); }

// Writes some rows of a matrix side by side.
void CopyRows(const Matrix& matrix, size_t first, size_t count, float* out) {
  const float* const in = matrix.data + first * matrix.row_stride;
  if (matrix.column_stride == 1) {
    for (size_t row = 0; row < count; ++row) {
      std::copy_n(in + row * matrix.row_stride, matrix.columns, out + row * matrix.columns);
    }
    return;
  }
  for (size_t column = 0; column < matrix.columns; ++column) {
    for (size_t row = 0; row < count; ++row) {
      out[row * matrix.columns + column] =
          in[row * matrix.row_stride + column * matrix.column_stride];
    }
  }
}

}  // namespace

PackedMatrix::PackedMatrix(const Matrix& matrix, const float* bias, Lifetime lifetime)
    : depth_(matrix.rows), columns_(matrix.columns), column_bytes_(ColumnBytes(depth_)) {
  const xnn_gemm_config& config = Gemm();
  const size_t nr = config.nr, kr = size_t{1} << config.log2_kr, sr = size_t{1} << config.log2_sr;
  const size_t bytes = RoundUp(columns_, nr) * column_bytes_;
  packed_ =
      lifetime == kLasting ? internal::AllocateAligned(bytes) : internal::AllocateReused(bytes);
  const Matrix turned = {matrix.data, columns_, depth_, matrix.column_stride, matrix.row_stride};
  const bool is_dense = turned.column_stride == 1 && turned.row_stride == depth_;
  const bool by_rows = !is_dense && matrix.column_stride == 1 && kr * sr == 1;

  ForRanges(DivideUp(columns_, nr), nr * depth_ * 16, [&](size_t begin, size_t end) {
    const Scratch<float> dense(is_dense || by_rows ? 0 : nr * depth_);
    for (size_t column = begin * nr; column < end * nr; column += nr) {
      const size_t count = std::min(nr, columns_ - column);
      const float* const biases = bias == nullptr ? nullptr : bias + column;
      auto* out = static_cast<float*>(packed_.get()) + column * column_bytes_ / sizeof(float);
      if (count < nr || depth_ % (kr * sr) != 0) std::memset(out, 0, nr * column_bytes_);
      if (by_rows) {
        // A panel is its biases, and then its part of each row.
        for (size_t i = 0; i < count; ++i) out[i] = biases == nullptr ? 0 : biases[i];
        for (size_t row = 0; row < depth_; ++row) {
          std::copy_n(matrix.data + row * matrix.row_stride + column, count, out += nr);
        }
        continue;
      }
      if (!is_dense) CopyRows(turned, column, count, dense.get());
      const float* const in = is_dense ? matrix.data + column * depth_ : dense.get();
      config.pack_gemm_goi(1, count, depth_, nr, kr, sr, in, biases, nullptr, out, 0, nullptr);
    }
  });
}

void PackedMatrix::Multiply(size_t rows, const float* in, size_t in_stride, float* out,
                            size_t out_stride, Bounds bounds, bool backwards) const {
  ForBlocks(
      {Gemm(), 1, rows, columns_, depth_ * sizeof(float), column_bytes_, depth_,
       /*packs_columns=*/false, backwards},
      [&](const Block& block) { MultiplyBlock(block, in, in_stride, out, out_stride, bounds); });
}

void PackedMatrix::MultiplyBlock(const Block& block, const float* in, size_t in_stride, float* out,
                                 size_t out_stride, Bounds bounds) const {
  const xnn_gemm_config& config = Gemm();
  const xnn_f32_minmax_params params = {{bounds.least, bounds.most}};
  const auto kernel = config.minmax.gemm[KernelFor(config, block.end_row)].function[CoreKind()];
  const char* const weights =
      static_cast<const char*>(packed_.get()) + block.column * column_bytes_;
  NextWeights next(block, columns_, weights, column_bytes_, config.mr);
  for (size_t row = block.row; row < block.end_row; row += config.mr) {
    next.FetchShare();
    kernel(std::min<size_t>(config.mr, block.end_row - row), block.width(), depth_ * sizeof(float),
           in + row * in_stride, in_stride * sizeof(float), weights,
           out + row * out_stride + block.column, out_stride * sizeof(float),
           config.nr * sizeof(float), &params);
  }
}

void MultiplyMatrices(const Matrix& a, const Matrix& b, const float* bias, float* out,
                      size_t out_stride, float alpha, float beta) {
  const size_t depth = a.columns, step = 8 * Gemm().mr;
  // Only the last row may lack spare bytes, but one copy of all is simpler, and costs little.
  const Scratch<float> rows(a.rows * depth);
  ForRanges(DivideUp(a.rows, step), step * depth * 8, [&](size_t begin, size_t end) {
    for (size_t row = begin * step; row < end * step; row += step) {
      CopyRows(a, row, std::min(step, a.rows - row), rows.get() + row * depth);
    }
  });

  const bool is_plain = alpha == 1 && beta == 0;
  const Products products = {Gemm(),
                             1,
                             a.rows,
                             b.columns,
                             depth * sizeof(float),
                             ColumnBytes(depth),
                             depth,
                             /*packs_columns=*/true};
  ForBlocks(products, [&](const Block& block) {
    const size_t width = block.width();
    const Matrix part = {b.data + block.column * b.column_stride, depth, width, b.row_stride,
                         b.column_stride};
    const PackedMatrix packed(part, bias == nullptr ? nullptr : bias + block.column,
                              PackedMatrix::kWithinCall);
    float* const results = out + block.column;
    if (is_plain) {
      return packed.MultiplyBlock({0, block.row, block.end_row, 0, width}, rows.get(), depth,
                                  results, out_stride);
    }
    const Scratch<float> tile(step * width);
    for (size_t row = block.row; row < block.end_row; row += step) {
      const size_t count = std::min(step, block.end_row - row);
      packed.MultiplyBlock({0, 0, count, 0, width}, rows.get() + row * depth, depth, tile.get(),
                           width);
      for (size_t i = 0; i < count; ++i) {
        const float* const from = tile.get() + i * width;
        float* const to = results + (row + i) * out_stride;
        if (beta == 0) std::fill_n(to, width, 0.f);
        for (size_t j = 0; j < width; ++j) to[j] = alpha * from[j] + beta * to[j];
      }
    }
  });
}

}  // namespace ptmobile::fast
