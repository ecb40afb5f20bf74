// Checks the memory that calls reuse: blocks are sound, pages come back, and what is kept is
// bounded.

#include "runtime/internal/memory.h"

#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "tests/model_api/checks.h"

namespace ptmobile::testing {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

struct Block {
  Block(size_t size, unsigned char value)
      : memory(c10::GetCPUAllocator()->allocate(size)), size(size), value(value) {
    std::memset(memory.get(), value, size);
  }

  bool IsIntact() const {
    const auto* const bytes = static_cast<const unsigned char*>(memory.get());
    return std::all_of(bytes, bytes + size, [&](unsigned char byte) { return byte == value; });
  }

  c10::DataPtr memory;
  size_t size;
  unsigned char value;
};

// Whether the page in the middle of a block that has been freed still takes memory.
bool IsResident(const void* start, size_t size) {
  const uintptr_t page = sysconf(_SC_PAGESIZE);
  const uintptr_t middle = (reinterpret_cast<uintptr_t>(start) + size / 2) / page * page;
  unsigned char state = 0;
  return mincore(reinterpret_cast<void*>(middle), page, &state) == 0 && (state & 1) != 0;
}

const void* CallThatUses(size_t size) {
  const internal::ReuseMemory call;
  return Block(size, 1).memory.get();
}

// Blocks of many sizes outlive their calls, and go in any order.
bool Churn(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Block> blocks;
  bool intact = true;
  for (int calls = 0; calls < 100; ++calls) {
    const internal::ReuseMemory call;
    for (int i = 0; i < 10; ++i) {
      blocks.emplace_back(1 + random() % (size_t{1} << random() % 19), random());
      if (blocks.size() < 20) continue;
      std::swap(blocks[random() % blocks.size()], blocks.back());
      intact = intact && blocks.back().IsIntact();
      blocks.pop_back();
    }
    if (calls % 30 == 0) internal::ReleaseReusedMemory();
  }
  return intact;
}

int Main() {
  const void* const first = CallThatUses(8 * kMiB);
  Check(IsResident(first, 8 * kMiB), "a call's pages are kept");
  Check(CallThatUses(8 * kMiB) == first, "the next call gets them");
  for (int i = 0; i < 32; ++i) CallThatUses(kMiB);
  Check(!IsResident(first, 8 * kMiB), "pages that no recent call needed are given back");

  const void* const second = CallThatUses(8 * kMiB);
  internal::ReleaseReusedMemory();
  Check(!IsResident(second, 8 * kMiB), "all are given back when a model goes");

  const void* large = nullptr;
  {
    const internal::ReuseMemory call;
    const Block one(150 * kMiB, 1), two(150 * kMiB, 2);
    large = one.memory.get();
  }
  Check(!IsResident(large, 150 * kMiB), "no more than the bound is kept");

  bool other = false;
  std::thread thread([&] { other = Churn(1); });
  const bool own = Churn(2);
  thread.join();
  Check(own && other, "no block is overwritten or trimmed while it lives");
  return Verdict();
}

}  // namespace
}  // namespace ptmobile::testing

int main() { return ptmobile::testing::Main(); }
