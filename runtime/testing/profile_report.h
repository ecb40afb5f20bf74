// Writes what a profiler measured: for people, as JSON, and as a trace. See docs/profiling.md.
#pragma once

#include <string>
#include <vector>

#include "runtime/testing/profile.h"

namespace ptmobile::testing {

struct CaseProfile {
  int number = 0;
  std::string method;
  std::string origin;
  double first_call_ms = 0;
  Profile profile;
};

struct ModelProfile {
  std::string model;
  int threads = 0;
  double load_ms = 0;
  long added_kb = 0;
  long peak_kb = 0;
  std::vector<CaseProfile> cases;
};

void PrintProfile(const ModelProfile& model);

std::string ProfileJson(const ModelProfile& model);

// One call of each case, in Chrome's trace event format, which Perfetto opens.
std::string ProfileTrace(const ModelProfile& model);

}  // namespace ptmobile::testing
