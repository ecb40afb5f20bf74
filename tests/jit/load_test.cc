// Tests a JIT runtime through its library's exports: torch::jit::load, and ptmobile::Model.
//
//   MODEL.pt MODEL.ptl OTHER.pt FROZEN.pt
//
// The runtime was selected for MODEL, the control_flow model. OTHER needs aten::lstm, and FROZEN
// has a custom class among its constants.

#include <ATen/ops/from_blob.h>
#include <torch/script.h>

#include <algorithm>

#include "runtime/model.h"
#include "tests/model_api/checks.h"

namespace ptmobile::testing {
namespace {

std::vector<float> Values(const c10::IValue& result) {
  const at::Tensor tensor = result.toTupleRef().elements().at(0).toTensor();
  return {tensor.const_data_ptr<float>(), tensor.const_data_ptr<float>() + tensor.numel()};
}

void TestLoading(const std::string& script, const std::string& lite, const std::string& other) {
  float x[] = {1, 2, 3, 4, 5, 6, 7, 8};
  const std::vector<c10::IValue> args = {at::from_blob(x, {2, 4}), 5, std::vector<double>{1, 0.5}};
  const Model model = Model::FromFile(script);
  const std::vector<float> values = Values(model.forward(args));
  Check(values.size() == 24, "Model runs a torch.jit.save file");
  Check(Values(Model::FromFile(lite).forward(args)) == values, "and a lite file, to the same result");

  torch::jit::Module module = torch::jit::load(script);
  module.eval();
  for (int call = 0; call < 4; ++call) {
    Check(Values(module.forward(args)) == values, "so does torch::jit::load, with no guard set");
  }

  Check(model.Methods() == std::vector<std::string>{"forward"}, "it lists its methods");
  Check(model.Schema("forward")->arguments().at(2).name() == "steps", "and their signatures");
  CheckThrows("a missing argument", {script, "'steps' is missing"},
              [&] { model.forward({args[0]}); });
  CheckThrows("a wrong type", {script, "steps", "int", "str"},
              [&] { model.forward({args[0], "five", args[2]}); });
  CheckThrows("an error in an operator", {script, "non-empty"},
              [&] { model.forward({args[0], 0, args[2]}); });

  Check(Model::MissingOperators(script).empty(), "the model lacks nothing");
  const std::vector<std::string> missing = Model::MissingOperators(other);
  Check(std::count(missing.begin(), missing.end(), "aten::lstm") == 1, "another lacks aten::lstm");
  CheckThrows("and does not load", {other, "lacks operators", "aten::lstm"},
              [&] { Model::FromFile(other); });
}

void TestConstants(const std::string& frozen) {
  CheckThrows("a class that only constants.pkl holds", {"lacks", "xnnpack.LinearOpContext"},
              [&] { Model::FromFile(frozen); });
}

}  // namespace
}  // namespace ptmobile::testing

int main(int, char** argv) {
  ptmobile::testing::TestLoading(argv[1], argv[2], argv[3]);
  ptmobile::testing::TestConstants(argv[4]);
  return ptmobile::testing::Verdict();
}
