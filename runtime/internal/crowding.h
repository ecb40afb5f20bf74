// Keeps work on one thread while other programs hold the cores. Private.
//
// Every parallel loop ends by waiting for each worker, so a worker that the system has put aside
// stalls the call for a whole time slice. Each stall adds to a debt that time pays off, and while
// the debt is high no worker is used.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace ptmobile::internal {

using Clock = std::chrono::steady_clock;

inline std::atomic<Clock::rep> debt_is_paid_at{0};

inline void NoteStall(Clock::duration stall) {
  constexpr int kInterest = 50;  // So stalls take about a fiftieth of the time.
  constexpr Clock::duration kLongest = std::chrono::milliseconds(10);
  const Clock::rep from = std::max(debt_is_paid_at.load(), Clock::now().time_since_epoch().count());
  debt_is_paid_at = from + kInterest * std::min(stall, kLongest).count();
}

inline bool IsCrowded() {
  constexpr Clock::duration kForgiven = std::chrono::milliseconds(500);
  return debt_is_paid_at.load() > (Clock::now() + kForgiven).time_since_epoch().count();
}

}  // namespace ptmobile::internal
