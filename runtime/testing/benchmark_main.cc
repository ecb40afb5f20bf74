// Measures a model's load time, latency and memory, and prints them as one line of JSON.
//
//   --model F --cases F [--threads N] [--runs N] [--keep-weights] [--plain]
//
// It calls `forward` with the arguments of the first case, which must be tensors or numbers.
// --plain uses PyTorch's _load_for_mobile in place of ptmobile::Model. With -DPTMOBILE_BASELINE
// that is the only way, and this file builds against PyTorch's own libraries with case_file.cc,
// command_line.cc, files.cc and measuring.cc.

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/jit/mobile/import.h>

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/testing/case_file.h"
#include "runtime/testing/command_line.h"
#include "runtime/testing/measuring.h"

#ifndef PTMOBILE_BASELINE
#include "runtime/model.h"
#endif

namespace ptmobile::testing {
namespace {

using Forward = std::function<void(const std::vector<c10::IValue>&)>;

constexpr int kWarmUpRuns = 3;

Forward Load(const Flags& flags) {
  const std::string path = flags.One("--model");
#ifndef PTMOBILE_BASELINE
  if (!flags.Has("--plain")) {
    LoadOptions options;
    options.keep_original_weights = flags.Has("--keep-weights");
    auto model = std::make_shared<Model>(Model::FromFile(path, options));
    return [model](const std::vector<c10::IValue>& args) { model->forward(args); };
  }
#endif
  if (flags.Has("--keep-weights")) at::globalContext().setReleaseWeightsWhenPrepacking(false);
  const c10::InferenceMode load_guard;
  auto module = std::make_shared<torch::jit::mobile::Module>(torch::jit::_load_for_mobile(path));
  return [module](const std::vector<c10::IValue>& args) {
    const c10::InferenceMode call_guard;
    module->forward(args);
  };
}

int Main(int argc, char** argv) {
  const Flags flags(argc, argv, {"--model", "--cases", "--threads", "--runs"},
                    {"--keep-weights", "--plain"});
  const int threads = flags.Count("--threads", 1);
  const int runs = flags.Count("--runs", 20);
  at::set_num_threads(threads);

  const Clock::time_point load_start = Clock::now();
  const Forward forward = Load(flags);
  const double load_ms = MillisecondsSince(load_start);
  const long load_rss_kb = StatusKb("VmRSS:");

  const std::vector<c10::IValue> args = ReadCaseFile(flags.One("--cases")).at(0).args;
  for (int i = 0; i < kWarmUpRuns; ++i) forward(args);
  std::vector<double> latencies;
  for (int i = 0; i < runs; ++i) {
    const Clock::time_point start = Clock::now();
    forward(args);
    latencies.push_back(MillisecondsSince(start));
  }

  std::printf(
      "{\"threads\": %d, \"runs\": %d, \"load_ms\": %.3f, \"latency_ms\": %.3f, "
      "\"peak_rss_kb\": %ld, \"load_rss_kb\": %ld, \"final_rss_kb\": %ld}\n",
      threads, runs, load_ms, Quantile(latencies, 0.5), PeakKb(), load_rss_kb,
      StatusKb("VmRSS:"));
  return 0;
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
