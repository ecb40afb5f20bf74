// Runs a model, and writes what it used, for the `trace` step of tools/ptmobile/steps.
//
//   --model F --cases F --output F
//
// Each distinct event is three texts that end in a zero byte: its kind, its name and its detail.

#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>

#include "runtime/internal/fast_paths.h"
#include "runtime/internal/hooks.h"
#include "runtime/model.h"
#include "runtime/testing/cases.h"
#include "runtime/testing/command_line.h"
#include "runtime/testing/files.h"

namespace ptmobile::testing {
namespace {

// Never destroyed: the listener outlives main.
std::mutex& mutex = *new std::mutex;
std::set<std::string>& events = *new std::set<std::string>;

std::string KindName(internal::Event event) {
  switch (event) {
    case internal::Event::kRootOperator:
      return "root";
    case internal::Event::kOperator:
      return "call";
    case internal::Event::kKernelDtype:
      return "dtype";
    case internal::Event::kCustomClass:
      return "class";
    case internal::Event::kBuildFeature:
      return "feature";
  }
  return "";
}

int Main(int argc, char** argv) {
  const Flags flags(argc, argv, {"--model", "--cases", "--output"});
  internal::fast_paths_are_off = true;
  internal::listener = [](internal::Event event, const char* name, const char* detail) {
    const std::lock_guard<std::mutex> lock(mutex);
    events.insert(KindName(event) + '\0' + name + '\0' + (detail ? detail : "") + '\0');
  };
  for (int threads : kThreadCounts) {
    Model::SetThreadCount(threads);
    const Model model = Model::FromFile(flags.One("--model"));  // Loading runs kernels too.
    for (Case& test : GatherCases(model, flags.One("--cases"))) {
      try {
        model.Call(test.method, std::move(test.args));
      } catch (const Error& error) {
        throw std::runtime_error("cannot trace " + test.origin + ": " + error.what());
      }
    }
  }
  std::string output;
  for (const std::string& event : events) output += event;
  WriteFile(flags.One("--output"), output);
  return 0;
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
