// Runs a model on the runtime that is linked in, and checks its results. See docs/testing.md.
//
//   --model F --cases F [--rtol X] [--atol X] [--max-error X] [--threads N]...
//   [--expect-error TEXT]... [--open F.so]...
//
// --open checks that a library loads. It is for one that exports no way to run a model.

#include <dlfcn.h>

#include <cstdio>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "runtime/model.h"
#include "runtime/testing/cases.h"
#include "runtime/testing/command_line.h"

namespace ptmobile::testing {
namespace {

class Runner {
 public:
  explicit Runner(const Flags& flags)
      : model_path_(flags.One("--model")),
        cases_path_(flags.One("--cases")),
        error_texts_(flags.All("--expect-error")),
        tolerance_{flags.Number("--rtol"), flags.Number("--atol"), flags.Number("--max-error")} {}

  static void Open(const std::string& library) {
    if (dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
      throw std::runtime_error(std::string("the library does not load: ") + dlerror());
    }
    std::printf("%s loads. It exports no C++ API, so the model runs on its archives.\n",
                library.c_str());
  }

  // Runs every case, in order, on a newly loaded model.
  void RunPass(int threads) {
    Model::SetThreadCount(threads);
    threads_ = threads;
    saw_error_ = false;
    try {
      const Model model = Model::FromFile(model_path_);
      for (Case& test : GatherCases(model, cases_path_)) RunCase(model, test);
    } catch (const Error& error) {
      if (error_texts_.empty()) throw;
      ReportError("load", error.what());
    }
    if (!error_texts_.empty() && !saw_error_) {
      Report(false, model_path_, "expected an error, and neither loading nor a call threw one");
    }
  }

  int Finish() const {
    std::printf("%d passed, %d failed\n", passed_, failed_);
    return failed_ == 0 ? 0 : 1;
  }

 private:
  void RunCase(const Model& model, Case& test) {
    const std::string name = test.method + " on " + test.origin;
    try {
      const c10::IValue result = model.Call(test.method, std::move(test.args));
      const std::optional<std::string> mismatch = CheckResult(test, result, tolerance_);
      Report(!mismatch, name,
             mismatch.value_or(test.expected ? "matches" : "ran, with nothing to compare"));
    } catch (const Error& error) {
      ReportError(name, error.what());
    } catch (const std::runtime_error& error) {
      Report(false, name, error.what());
    }
  }

  void ReportError(const std::string& name, const std::string& message) {
    saw_error_ = true;
    if (error_texts_.empty()) return Report(false, name, message);
    for (const std::string& text : error_texts_) {
      if (message.find(text) == message.npos) {
        return Report(false, name, "the error lacks \"" + text + "\": " + message);
      }
    }
    Report(true, name, "threw as expected: " + message);
  }

  void Report(bool passed, const std::string& name, const std::string& detail) {
    ++(passed ? passed_ : failed_);
    std::printf("%s %s (%d thread%s): %s\n", passed ? "PASS" : "FAIL", name.c_str(), threads_,
                threads_ == 1 ? "" : "s", detail.c_str());
  }

  const std::string model_path_;
  const std::string cases_path_;
  const std::vector<std::string> error_texts_;
  const Tolerance tolerance_;
  int threads_ = 0;
  bool saw_error_ = false;
  int passed_ = 0;
  int failed_ = 0;
};

int Main(int argc, char** argv) {
  const Flags flags(argc, argv,
                    {"--model", "--cases", "--rtol", "--atol", "--max-error", "--threads",
                     "--expect-error", "--open"});
  for (const std::string& library : flags.All("--open")) Runner::Open(library);
  std::vector<int> thread_counts = flags.Counts("--threads");
  if (thread_counts.empty()) {
    thread_counts.assign(std::begin(kThreadCounts), std::end(kThreadCounts));
  }
  Runner runner(flags);
  for (int threads : thread_counts) runner.RunPass(threads);
  return runner.Finish();
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
