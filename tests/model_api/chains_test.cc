// Compares ptmobile::Model, which joins chains of convolutions, with PyTorch's own loader.
//
//   --model F.ptl   from chains.py, beside eager.cases, which calls each method on one input
//   --joined M...   the methods that must allocate less

#include <c10/core/InferenceMode.h>
#include <c10/mobile/CPUCachingAllocator.h>
#include <torch/csrc/jit/mobile/import.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "runtime/internal/hooks.h"
#include "runtime/model.h"
#include "runtime/testing/case_file.h"
#include "runtime/testing/command_line.h"
#include "runtime/testing/compare.h"
#include "tests/model_api/checks.h"

namespace ptmobile::testing {
namespace {

struct Counter : c10::CPUCachingAllocator {
  void* allocate(size_t size) override {
    bytes += size;
    return CPUCachingAllocator::allocate(size);
  }
  size_t bytes = 0;
};

struct Outcome {
  at::Tensor result;
  size_t allocated;
};

template <typename Call>
Outcome Measure(const Call& call) {
  Counter counter;
  const c10::WithCPUCachingAllocatorGuard guard(&counter);
  return {call().toTensor(), counter.bytes};
}

int Main(int argc, char** argv) {
  const Flags flags(argc, argv, {"--model", "--joined"});
  const std::string path = flags.One("--model");
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  const std::vector<std::string> joined = flags.All("--joined");
  std::map<std::string, Case> eager;
  for (const Case& call : ReadCaseFile(folder + "eager.cases")) eager[call.method] = call;
  const c10::IValue x = eager.at("forward").args.at(0);
  const Model model = Model::FromFile(path);
  const c10::InferenceMode guard;
  const torch::jit::mobile::Module plain = torch::jit::_load_for_mobile(path);

  for (const std::string& name : model.Methods()) {
    const Outcome ours = Measure([&] { return model.Call(name, {x}); });
    const Outcome theirs = Measure([&] { return plain.get_method(name)({x}); });
    Check(!FindMismatch(ours.result, *eager.at(name).expected), name + " matches eager");
    Check(ours.result.strides() == theirs.result.strides(), name + " keeps its layout");
    if (std::find(joined.begin(), joined.end(), name) != joined.end()) {
      Check(ours.allocated < theirs.allocated, name + " copies less");
    } else {
      Check(ours.allocated == theirs.allocated, name + " copies as much");
    }
  }
  CheckThrows("a chain refuses a tensor of too few dimensions", {path, "forward"},
              [&] { model.forward({*eager.at("viewed").expected}); });

  internal::listener = [](internal::Event, const char*, const char*) {};
  const Model traced = Model::FromFile(path);
  Check(Measure([&] { return traced.forward({x}); }).allocated ==
            Measure([&] { return plain.get_method("forward")({x}); }).allocated,
        "a tracer sees every copy");
  return Verdict();
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
