// Runs a model on a runtime built for tracing, and writes what it used. See docs/testing.md.
//
//   --model F --needs F.json [--input F]... --output F.yaml

#include <stdexcept>
#include <string>
#include <utility>

#include "runtime/internal/hooks.h"
#include "runtime/model.h"
#include "runtime/testing/cases.h"
#include "runtime/testing/command_line.h"
#include "runtime/testing/files.h"
#include "runtime/testing/trace.h"

namespace ptmobile::testing {
namespace {

Trace& GlobalTrace() {
  static Trace* const trace = new Trace;  // Never destroyed: the listener outlives main.
  return *trace;
}

int Main(int argc, char** argv) {
  const Flags flags(argc, argv, {"--model", "--needs", "--input", "--output"});
  const std::string model_path = flags.One("--model");
  const std::string output = flags.One("--output");
  GlobalTrace().Expect(ReadFile(flags.One("--needs")));

  internal::listener = [](internal::Event event, const char* name, const char* detail) {
    GlobalTrace().Record(event, name, detail);
  };
  for (int threads : kThreadCounts) {
    Model::SetThreadCount(threads);
    const Model model = Model::FromFile(model_path);  // Loading runs kernels too.
    for (Case& test : GatherCases(model, flags.All("--input"), {})) {
      try {
        model.Call(test.method, std::move(test.args));
      } catch (const Error& error) {
        throw std::runtime_error("cannot trace " + test.name + ": " + error.what());
      }
    }
  }
  WriteFile(output, GlobalTrace().ToYaml());
  return 0;
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
