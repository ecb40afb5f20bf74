#include "runtime/fast/blocks.h"

namespace ptmobile::fast {
namespace {

// Every row of a block passes over all its columns, so those should stay in a core's first cache,
// and must stay in its second.
constexpr size_t kColumnBytes = 32 << 10, kMostColumnBytes = 128 << 10;
// Every block of columns passes over the same rows, so those should stay in the second cache, and
// must stay in the last.
constexpr size_t kRowBytes = 256 << 10, kMostRowBytes = 2 << 20;

}  // namespace

void ForBlocks(const Products& products, c10::function_ref<void(const Block&)> run) {
  const auto& [config, groups, rows, columns, row_bytes, column_bytes, depth, packs, backwards,
               sets_up_rows] = products;
  if (rows == 0) return;
  const size_t mr = config.mr, nr = config.nr;
  const size_t row_tiles = DivideUp(rows, mr), column_tiles = DivideUp(columns, nr);
  const size_t height = packs ? kMostRowBytes : kRowBytes;
  const size_t width = packs || sets_up_rows || row_tiles == 1 ? kMostColumnBytes : kColumnBytes;
  size_t down = DivideUp(row_tiles, std::max<size_t>(16, height / (row_bytes * mr)));
  size_t across = DivideUp(column_tiles, std::max<size_t>(1, width / (column_bytes * nr)));

  // Threads share out the larger operand, so that each reads only its part of it.
  const size_t wanted = TaskCount(uint64_t{groups} * RoundUp(rows, mr) * columns * depth);
  const size_t each = DivideUp(wanted, groups);
  const bool by_rows = !packs && uint64_t{rows} * row_bytes > uint64_t{columns} * column_bytes;
  if (by_rows) down = std::min(row_tiles, RoundUp(down, each));
  across = std::min(column_tiles, RoundUp(across, DivideUp(each, down)));
  down = std::min(row_tiles, std::max(down, DivideUp(each, across)));

  const Products& p = products;
  const size_t count = groups * down * across;
  RunTasks(count, wanted > 1, [&](size_t task) {
    if (p.backwards && wanted == 1) task = count - 1 - task;
    const size_t at = task % (down * across);
    const uint64_t y = by_rows ? at / across : at % down, x = by_rows ? at % across : at / down;
    const auto row = [&](uint64_t y) {
      return std::min<size_t>(p.rows, row_tiles * y / down * mr);
    };
    const auto column = [&](uint64_t x) {
      return std::min<size_t>(p.columns, column_tiles * x / across * nr);
    };
    run({task / (down * across), row(y), row(y + 1), column(x), column(x + 1)});
  });
}

void NextWeights::FetchShare() {
  const size_t count = std::min(share_, lines_);
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(next_ + i * kLineBytes, /*write=*/0, /*locality=*/2);
  }
  next_ += count * kLineBytes;
  lines_ -= count;
}

}  // namespace ptmobile::fast
