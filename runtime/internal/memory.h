// Memory that calls reuse, since fresh pages from the kernel cost more than most operators.
// Private.
#pragma once

#include <c10/core/Allocator.h>

#include <cstddef>

namespace ptmobile::internal {

// While it lives, the tensors that this thread makes take their memory from the arena.
class ReuseMemory {
 public:
  ReuseMemory();
  ReuseMemory(const ReuseMemory&) = delete;
  ReuseMemory& operator=(const ReuseMemory&) = delete;
  ~ReuseMemory();
};

// Memory as XNNPACK needs it: aligned to 64 bytes, and with spare bytes after it.
c10::DataPtr AllocateAligned(size_t bytes);

// The same from the arena, on any thread.
c10::DataPtr AllocateReused(size_t bytes);

// Whether an allocator made this memory, and so left the spare bytes after it that XNNPACK reads.
bool HasSpareBytes(const c10::DataPtr& data);

// Gives the system all that is kept for later calls.
void ReleaseReusedMemory();

}  // namespace ptmobile::internal
