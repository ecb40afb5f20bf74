#include "runtime/fast/blocks.h"

namespace ptmobile::fast {
namespace {

// Every row of a block passes over all its columns, so those must stay in a core's second cache.
constexpr size_t kColumnBytes = 128 << 10;
// Every block of columns passes over the same rows, so those should stay in the last.
constexpr size_t kRowBytes = 2 << 20;

}  // namespace

void ForBlocks(const Products& products, c10::function_ref<void(const Block&)> run) {
  const auto& [config, groups, rows, columns, row_bytes, column_bytes, depth, packs, backwards] =
      products;
  if (rows == 0) return;
  const size_t mr = config.mr, nr = config.nr;
  const size_t row_tiles = DivideUp(rows, mr), column_tiles = DivideUp(columns, nr);
  size_t down = DivideUp(row_tiles, std::max<size_t>(16, kRowBytes / (row_bytes * mr)));
  size_t across = DivideUp(column_tiles, std::max<size_t>(1, kColumnBytes / (column_bytes * nr)));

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

}  // namespace ptmobile::fast
