// The program of pt_model_benchmark. See docs/profiling.md.
//
//   --model F --cases F [--threads N] [--runs N] [--case N] [--json F] [--trace F]

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "runtime/model.h"
#include "runtime/testing/cases.h"
#include "runtime/testing/command_line.h"
#include "runtime/testing/files.h"
#include "runtime/testing/measuring.h"
#include "runtime/testing/profile_report.h"

namespace ptmobile::testing {
namespace {

constexpr int kWarmUpCalls = 2;

// `bazel run` starts a program in its runfiles, and a user means the folder that they are in.
void Write(std::string path, const std::string& contents) {
  const char* folder = std::getenv("BUILD_WORKING_DIRECTORY");
  if (folder != nullptr && path.rfind('/', 0) != 0) path = folder + ("/" + path);
  WriteFile(path, contents);
  std::printf("Wrote %s\n", path.c_str());
}

std::function<void()> Caller(const Model& model, const Case& test) {
  return [&model, &test] {
    try {
      model.Call(test.method, test.args);
    } catch (const Error& error) {
      throw std::runtime_error("cannot time " + test.origin + ": " + error.what());
    }
  };
}

int Main(int argc, char** argv) {
  const Flags flags(argc, argv,
                    {"--model", "--cases", "--threads", "--runs", "--case", "--json", "--trace"});
  const int runs = flags.Count("--runs", 0);
  const int only = flags.Count("--case", 0);
  const std::string path = flags.One("--model");
  ModelProfile result;
  result.model = path.substr(path.rfind('/') + 1);
  result.threads = flags.Count("--threads", 1);
  Model::SetThreadCount(result.threads);

  std::vector<Case> cases = ReadCaseFile(flags.One("--cases"));
  const AddedMemory memory;
  const Clock::time_point start = Clock::now();
  const Model model = Model::FromFile(path);
  result.load_ms = MillisecondsSince(start);
  cases = GatherCases(model, std::move(cases));
  const int count = static_cast<int>(cases.size());
  if (only > count) {
    throw std::runtime_error("there is no case " + std::to_string(only) +
                             ". Give --case a number up to " + std::to_string(count) + ".");
  }

  // The cases before a chosen one run once, since they may set the model's state for it.
  for (int number = 1; number <= (only > 0 ? only : count); ++number) {
    const Case& test = cases[number - 1];
    const std::function<void()> call = Caller(model, test);
    CaseProfile one{number, test.method, test.origin, TimeCalls(call, 1)[0], {}};
    if (number < only) continue;
    TimeCalls(call, kWarmUpCalls);
    one.profile.latencies_ms = TimeCalls(call, runs);
    result.added_kb = memory.PeakKb();
    result.peak_kb = PeakKb();
    WatchOperators(call, one.profile);
    result.cases.push_back(std::move(one));
  }

  PrintProfile(result);
  std::printf("\n");
  if (flags.Has("--json")) Write(flags.One("--json"), ProfileJson(result));
  if (flags.Has("--trace")) Write(flags.One("--trace"), ProfileTrace(result));
  if (!flags.Has("--json") && !flags.Has("--trace")) {
    std::printf("Add `-- --json=FILE` for these figures, or `--trace=FILE` for Perfetto.\n");
  }
  return 0;
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
