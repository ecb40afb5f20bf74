// Compares generated methods with eager PyTorch: values, layouts, and what is refused. The
// methods write through views and second names, so the values also show aliasing.
//
//   --model F.ptl     from generate.py
//   --cases F.cases   eager PyTorch's results. A case with none is one that it refused.
//   --fast KIND...    the kinds of method that must each reach a fast path

#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "runtime/internal/fast_paths.h"
#include "runtime/model.h"
#include "runtime/testing/cases.h"
#include "runtime/testing/command_line.h"
#include "tests/model_api/checks.h"

namespace ptmobile::testing {
namespace {

int fast_runs = 0;

std::vector<at::Tensor> TensorsIn(const c10::IValue& value) {
  if (value.isTensor()) return {value.toTensor()};
  std::vector<at::Tensor> tensors;
  const c10::ArrayRef<c10::IValue> items =
      value.isList() ? value.toListRef() : value.toTupleRef().elements();
  for (const c10::IValue& item : items) tensors.push_back(item.toTensor());
  return tensors;
}

// The dimensions from the outermost in memory to the innermost. A case file keeps no more than
// this, since it closes a tensor's gaps.
std::vector<int64_t> Order(const at::Tensor& tensor) {
  std::vector<int64_t> dims;
  for (int64_t dim = 0; dim < tensor.dim() && tensor.numel() > 0; ++dim) {
    if (tensor.size(dim) > 1) dims.push_back(dim);
  }
  std::sort(dims.begin(), dims.end(),
            [&](int64_t a, int64_t b) { return tensor.stride(a) > tensor.stride(b); });
  return dims;
}

std::optional<std::string> Judge(const Model& model, const Case& test) {
  c10::IValue result;
  const std::string error = ErrorOf([&] { result = model.Call(test.method, test.args); });
  if (!test.expected) return error.empty() ? std::optional("it was not refused") : std::nullopt;
  if (!error.empty()) return error;
  if (auto mismatch = CheckResult(test, result, {})) return mismatch;
  const std::vector<at::Tensor> got = TensorsIn(result), want = TensorsIn(*test.expected);
  for (size_t i = 0; i < got.size(); ++i) {
    if (Order(got[i]) != Order(want[i])) {
      return c10::str("result ", i, " has strides ", got[i].strides(), ", not ", want[i].strides());
    }
  }
  return std::nullopt;
}

int Main(int argc, char** argv) {
  const Flags flags(argc, argv, {"--model", "--cases", "--fast"});
  const Model model = Model::FromFile(flags.One("--model"));
  internal::fast_path_observer = [](internal::Outcome outcome) {
    fast_runs += outcome == internal::Outcome::kFast ? 1 : 0;
  };
  std::map<std::string, int> fast_by_kind;
  for (const int threads : kThreadCounts) {
    Model::SetThreadCount(threads);
    for (const Case& test : GatherCases(model, flags.One("--cases"))) {
      fast_runs = 0;
      const std::optional<std::string> fault = Judge(model, test);
      if (fault) Check(false, c10::str(test.origin, " with ", threads, " threads: ", *fault));
      passed += fault ? 0 : 1;
      fast_by_kind[test.method.substr(0, test.method.rfind('_'))] += fast_runs;
    }
  }
  for (const std::string& kind : flags.All("--fast")) {
    Check(fast_by_kind[kind] > 0,
          c10::str(kind, " took a fast path ", fast_by_kind[kind], " times"));
  }
  return Verdict();
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
