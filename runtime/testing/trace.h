// What a model used while it ran.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "runtime/internal/hooks.h"

namespace ptmobile::testing {

// Any thread may use it.
class Trace {
 public:
  void Record(internal::Event event, const char* name, const char* detail);

  // Takes the model's root operators from what the `read` step wrote, to name those that never run.
  void Expect(const std::string& needs_json);

  // In the form that PyTorch's tracer writes. The order of recording does not show.
  std::string ToYaml() const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string> expected_operators_;
  std::set<std::string> root_operators_;
  std::set<std::string> called_operators_;
  std::map<std::string, std::set<std::string>> kernel_dtypes_;
  std::set<std::string> custom_classes_;
  std::set<std::string> build_features_;
};

}  // namespace ptmobile::testing
