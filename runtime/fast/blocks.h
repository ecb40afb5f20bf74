// Cuts matrix products into blocks that fit a cache, and shares those between threads.
#pragma once

#include <cstring>

#include "runtime/fast/support.h"

namespace ptmobile::fast {

// `groups` products of the same shape. Each multiplies `rows` rows by `columns` packed columns.
struct Products {
  const xnn_gemm_config& config;
  size_t groups, rows, columns;
  size_t row_bytes, column_bytes;
  size_t depth;                // The multiplications for one element of a result.
  bool packs_columns = false;  // Each block does, so it should have many rows.
  // One thread then starts with the last block, which a cache may still hold from the time before.
  bool backwards = false;
  bool sets_up_rows = false;  // Each block does, so it should have many columns.
};

// It starts at a multiple of the microkernel's rows and columns.
struct Block {
  size_t group, row, end_row, column, end_column;

  size_t width() const { return end_column - column; }
};

void ForBlocks(const Products& products, c10::function_ref<void(const Block&)> run);

// Brings the weights that follow a block's into the cache, while the block is multiplied.
class NextWeights {
 public:
  // `weights` are the block's own. The block is multiplied in tiles of `tile_rows`.
  NextWeights(const Block& block, size_t columns, const char* weights, size_t column_bytes,
              size_t tile_rows)
      : next_(weights + block.width() * column_bytes),
        lines_(std::min(block.width(), columns - block.end_column) * column_bytes / kLineBytes),
        share_(ShareOf(lines_, DivideUp(block.end_row - block.row, tile_rows))) {}

  // Call it before each tile.
  void FetchShare();

 private:
  static constexpr size_t kLineBytes = 64;
  static constexpr size_t kMostLines = 64;  // With more under way, the processor stops to wait.

  // A single tile reads each weight once, in order, and the processor foresees that.
  static size_t ShareOf(size_t lines, size_t tiles) {
    return tiles > 1 ? std::min(DivideUp(lines, tiles), kMostLines) : 0;
  }

  const char* next_;
  size_t lines_, share_;
};

// The place in a config's tables of the microkernel for a product of so many rows.
inline size_t KernelFor(const xnn_gemm_config& config, size_t rows) {
  return rows == 1 && config.minmax.gemm[0].function[0] != nullptr &&
                 config.minmax.igemm[0].function[0] != nullptr
             ? 0
             : config.mr - 1;
}

// The depth that packed weights are padded to.
inline size_t PackedDepth(const xnn_gemm_config& config, size_t depth) {
  return RoundUp(depth, size_t{1} << (config.log2_kr + config.log2_sr));
}

// Zeroed memory for weights that outlive a call.
inline c10::DataPtr WeightMemory(size_t bytes) {
  c10::DataPtr memory = internal::AllocateAligned(bytes);
  std::memset(memory.get(), 0, bytes);
  return memory;
}

}  // namespace ptmobile::fast
