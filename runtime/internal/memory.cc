#include "runtime/internal/memory.h"

#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <list>
#include <map>
#include <mutex>
#include <new>

namespace ptmobile::internal {
namespace {

#if C10_ASAN_ENABLED
constexpr size_t kLargestBlock = 0;  // The sanitizer guards only what malloc gives.
#else
constexpr size_t kLargestBlock = size_t{256} << 20;
#endif
constexpr size_t kSmallestBlock = 2048;  // malloc reuses smaller ones well.
constexpr size_t kChunkBytes = size_t{32} << 20;
constexpr size_t kMostKept = size_t{256} << 20;
constexpr size_t kLargePage = size_t{2} << 20;
constexpr int kCallsRemembered = 16;
// QNNPACK reads a little before a tensor, and XNNPACK a little after it. This keeps the alignment.
constexpr size_t kMargin = 64;
constexpr size_t kSpareBytes = 16;

constexpr size_t RoundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// Large pages spare the processor many lookups, where the system has them.
void PreferLargePages([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

// Gives the pages back to the system, and keeps their addresses.
void ReleasePages(void* start, size_t bytes) {
#ifdef __APPLE__  // There, pages that are only advised away still count against the app's limit.
  mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
#else
  madvise(start, bytes, MADV_DONTNEED);
#endif
}

// One mapping. Its pages cost nothing until they are written.
struct Chunk {
  char* start;
  size_t size;
  std::map<size_t, size_t> gaps;  // The size of each free range, by its offset.
  size_t used = 0;
  size_t touched = 0;  // No page beyond this offset is resident.
  size_t recent = 0;   // The same, had only the last few calls run.
};

// It stands before each block.
struct Header {
  Chunk* chunk;
  size_t size;
};

// Takes the lowest gap that fits, so a call touches little more than it has alive at its peak.
class Arena {
 public:
  static Arena& Get() {
    static Arena* const arena = new Arena;  // Never destroyed: tensors may outlive main.
    return *arena;
  }

  Header* Take(size_t size) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (Chunk& chunk : chunks_) {
      if (Header* block = TakeFrom(chunk, size)) return block;
    }
    const size_t bytes = RoundUp(size, kChunkBytes);
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    // Not at the start, so that a small model touches only what it needs.
    PreferLargePages(static_cast<char*>(start) + 4 * kLargePage, bytes - 4 * kLargePage);
    chunks_.push_back({static_cast<char*>(start), bytes, {{0, bytes}}});
    return TakeFrom(chunks_.back(), size);
  }

  void Give(Header* block) {
    const std::lock_guard<std::mutex> lock(mutex_);
    Chunk& chunk = *block->chunk;
    chunk.used -= block->size;
    auto gap = chunk.gaps.emplace(reinterpret_cast<char*>(block) - chunk.start, block->size).first;
    JoinNext(chunk, gap);
    if (gap != chunk.gaps.begin()) JoinNext(chunk, std::prev(gap));
    // A result that outlives its model must not leave its pages behind.
    if (idle_) Trim(/*keep_recent=*/false);
  }

  void StartCall() {
    const std::lock_guard<std::mutex> lock(mutex_);
    idle_ = false;
  }

  void EndCall() {
    const std::lock_guard<std::mutex> lock(mutex_);
    size_t kept = 0;
    for (const Chunk& chunk : chunks_) kept += chunk.touched - chunk.used;
    if (kept > kMostKept || ++calls_ == kCallsRemembered) Trim(kept <= kMostKept);
  }

  void Release() {
    const std::lock_guard<std::mutex> lock(mutex_);
    Trim(/*keep_recent=*/false);
    idle_ = !chunks_.empty();
  }

 private:
  using Gap = std::map<size_t, size_t>::iterator;

  static Header* TakeFrom(Chunk& chunk, size_t size) {
    for (Gap gap = chunk.gaps.begin(); gap != chunk.gaps.end(); ++gap) {
      const auto [offset, room] = *gap;
      if (room < size) continue;
      if (room > size) chunk.gaps.emplace(offset + size, room - size);
      chunk.gaps.erase(gap);
      chunk.used += size;
      chunk.touched = std::max(chunk.touched, offset + size);
      chunk.recent = std::max(chunk.recent, offset + size);
      return new (chunk.start + offset) Header{&chunk, size};
    }
    return nullptr;
  }

  static void JoinNext(Chunk& chunk, Gap gap) {
    const Gap next = std::next(gap);
    if (next == chunk.gaps.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    chunk.gaps.erase(next);
  }

  void Trim(bool keep_recent) {
    const size_t page = sysconf(_SC_PAGESIZE);
    calls_ = 0;
    chunks_.remove_if([&](Chunk& chunk) {
      const size_t keep = keep_recent ? chunk.recent : 0;
      if (keep == 0 && chunk.used == 0) return munmap(chunk.start, chunk.size) == 0;
      const size_t resident = RoundUp(chunk.touched, page);
      for (const auto& [offset, size] : chunk.gaps) {
        const size_t from = RoundUp(std::max(offset, keep), page);
        const size_t to = std::min((offset + size) / page * page, resident);
        if (from < to) ReleasePages(chunk.start + from, to - from);
        if (offset + size == chunk.size) chunk.touched = std::max(offset, keep);
      }
      chunk.recent = 0;
      return false;
    });
  }

  std::mutex mutex_;
  std::list<Chunk> chunks_;
  int calls_ = 0;
  bool idle_ = false;  // Nothing was called since a model was unloaded.
};

void GiveBack(void* block) { Arena::Get().Give(static_cast<Header*>(block)); }

void FreeAligned(void* memory) { std::free(memory); }

// Null, if the arena does not serve this size.
c10::DataPtr FromArena(size_t bytes) {
  if (bytes < kSmallestBlock || bytes > kLargestBlock) return {};
  Header* const block = Arena::Get().Take(RoundUp(bytes, kMargin) + 2 * kMargin);
  if (block == nullptr) return {};
  return {reinterpret_cast<char*>(block) + kMargin, block, &GiveBack, c10::kCPU};
}

thread_local int calls_on_this_thread = 0;

class Allocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    c10::DataPtr memory = calls_on_this_thread > 0 ? FromArena(bytes) : c10::DataPtr();
    return memory ? std::move(memory) : c10::GetDefaultMobileCPUAllocator()->allocate(bytes);
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    std::memcpy(to, from, bytes);
  }
};

}  // namespace

ReuseMemory::ReuseMemory() {
  // An allocator that the app has set stays.
  static std::once_flag once;
  std::call_once(once, [] {
    if (c10::GetCPUAllocator() == c10::GetDefaultMobileCPUAllocator()) {
      c10::SetCPUAllocator(new Allocator);
    }
  });
  Arena::Get().StartCall();
  ++calls_on_this_thread;
}

ReuseMemory::~ReuseMemory() {
  if (--calls_on_this_thread == 0) Arena::Get().EndCall();
}

c10::DataPtr AllocateAligned(size_t bytes) {
  void* memory = nullptr;
  const bool is_large = bytes >= kLargePage;
  if (posix_memalign(&memory, is_large ? kLargePage : kMargin, bytes + kSpareBytes) != 0) {
    throw std::bad_alloc();
  }
  if (is_large) PreferLargePages(memory, bytes / kLargePage * kLargePage);
  return {memory, memory, &FreeAligned, c10::kCPU};
}

c10::DataPtr AllocateReused(size_t bytes) {
  c10::DataPtr memory = FromArena(bytes);
  return memory ? std::move(memory) : AllocateAligned(bytes);
}

bool HasSpareBytes(const c10::DataPtr& data) {
  return data.get_deleter() == &GiveBack || data.get_deleter() == &FreeAligned ||
         data.get_deleter() == c10::GetDefaultMobileCPUAllocator()->raw_deleter();
}

void ReleaseReusedMemory() { Arena::Get().Release(); }

}  // namespace ptmobile::internal
