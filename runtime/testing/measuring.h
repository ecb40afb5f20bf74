// Clocks and memory figures for the programs that time a model. Calls no ATen operator.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace ptmobile::testing {

using Clock = std::chrono::steady_clock;

double MillisecondsSince(Clock::time_point start);

// The value below which `fraction` of the values lie, so 0.5 gives the median. There must be one.
double Quantile(std::vector<double> values, double fraction);

// A figure of /proc/self/status, such as "VmRSS:", or -1 if this system does not give it.
long StatusKb(const std::string& field);

// The most that this process has held in memory.
long PeakKb();

// How far resident memory has risen above what it was when this was made.
class AddedMemory {
 public:
  AddedMemory();
  long PeakKb() const;

 private:
  long before_kb_;
};

}  // namespace ptmobile::testing
