// Times a model's calls, and each operator in them. Calls no ATen operator.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/internal/fast_paths.h"

namespace ptmobile::testing {

// From the start of one operator to the start of the next, or to the end of the call.
struct Span {
  std::string name;
  double start_ms = 0;
  double ms = 0;
  unsigned outcomes = 0;  // A bit for each internal::Outcome that a fast path reported.
};

// An operator's figures for one call of the model: the median time, and the mean counts.
struct OperatorTime {
  std::string name;
  double ms = 0;
  double calls = 0;
  std::map<internal::Outcome, double> outcomes;  // How many of its calls reported each.
};

struct Profile {
  std::vector<double> latencies_ms;     // Of the calls that were not watched.
  std::vector<OperatorTime> operators;  // The slowest first.
  std::vector<Span> last_call;
};

// Makes `runs` calls or, for 0, as many as take about a second.
std::vector<double> TimeCalls(const std::function<void()>& call, int runs);

// Makes more calls while it watches the operators, and fills in the rest of `profile`.
void WatchOperators(const std::function<void()>& call, Profile& profile);

}  // namespace ptmobile::testing
