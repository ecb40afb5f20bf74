#include "runtime/testing/measuring.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace ptmobile::testing {

// What getrusage counts memory in.
#ifdef __APPLE__
constexpr long kUnitsPerKb = 1024;
#else
constexpr long kUnitsPerKb = 1;
#endif

double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double Quantile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  const double position = fraction * static_cast<double>(values.size() - 1);
  const size_t below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, values.size() - 1);
  return values[below] + (values[above] - values[below]) * (position - static_cast<double>(below));
}

long StatusKb(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.rfind(field, 0) == 0) return std::atol(line.c_str() + field.size());
  }
  return -1;
}

// getrusage comes second because its peak includes that of the process that started this one.
long PeakKb() {
  const long peak = StatusKb("VmHWM:");
  struct rusage usage;
  return peak < 0 && getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_maxrss / kUnitsPerKb : peak;
}

AddedMemory::AddedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);  // Memory that has been freed would otherwise be used without being counted.
#endif
  std::ofstream("/proc/self/clear_refs") << 5;  // Linux starts the peak again from here.
  before_kb_ = StatusKb("VmRSS:");
  if (before_kb_ < 0) before_kb_ = testing::PeakKb();
}

long AddedMemory::PeakKb() const { return testing::PeakKb() - before_kb_; }

}  // namespace ptmobile::testing
