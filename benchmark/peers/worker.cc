// Runs our runtime for the race. tools/dev/benchmark/peers/race.py describes what a worker reads
// and prints.
//
//   --model F --cases F --threads N --max-error X
//
// Every case is checked first. After that, one call runs the last case of each method.

#include <cstdio>
#include <ctime>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/model.h"
#include "runtime/testing/cases.h"
#include "runtime/testing/command_line.h"
#include "runtime/testing/measuring.h"

namespace ptmobile::testing {
namespace {

constexpr int kWarmUpCalls = 2;

int Main(int argc, char** argv) {
  const Flags flags(argc, argv, {"--model", "--cases", "--threads", "--max-error"});
  Model::SetThreadCount(flags.Count("--threads", 1));
  std::vector<Case> cases = ReadCaseFile(flags.One("--cases"));
  const AddedMemory memory;
  const Model model = Model::FromFile(flags.One("--model"));
  cases = GatherCases(model, std::move(cases));

  Tolerance tolerance;
  tolerance.max_error = flags.Number("--max-error");
  std::map<std::string, const Case*> last;
  for (const Case& test : cases) {
    if (!test.expected) throw std::runtime_error(test.origin + " has no expected result");
    if (const auto mismatch = CheckResult(test, model.Call(test.method, test.args), tolerance)) {
      throw std::runtime_error(test.method + " on " + test.origin + ": " + *mismatch);
    }
    last[test.method] = &test;
  }
  const auto call = [&](int count) {
    for (int i = 0; i < count; ++i) {
      for (const auto& [method, test] : last) model.Call(method, test->args);
    }
  };
  call(kWarmUpCalls);
  std::printf("{\"added_kb\": %ld}\n", memory.PeakKb());

  for (int count = 0; std::fflush(stdout) == 0 && std::scanf("%d", &count) == 1;) {
    const Clock::time_point start = Clock::now();
    const std::clock_t cpu_start = std::clock();
    call(count);
    const double cpu_ms = 1000.0 * static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
    std::printf("{\"wall_ms\": %.4f, \"cpu_ms\": %.4f}\n", MillisecondsSince(start), cpu_ms);
  }
  return 0;
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
