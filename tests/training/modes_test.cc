// Tests ptmobile::Model's training mode beside inference, through a library's exports.
//
//   MODEL BATCHES    of //app/train:stripes.py, scripted

#include <ATen/ops/from_blob.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/jit/mobile/import_data.h>
#include <torch/csrc/jit/mobile/train/optim/sgd.h>

#include <thread>

#include "runtime/model.h"
#include "tests/model_api/checks.h"

namespace ptmobile::testing {
namespace {

constexpr char kWeight[] = "layers.0.weight";
constexpr char kMean[] = "layers.1.running_mean";

float First(const at::Tensor& tensor) { return *tensor.const_data_ptr<float>(); }

void TestModes(const std::string& path, const std::vector<c10::IValue>& batch) {
  LoadOptions options;
  options.training = true;
  Model inferring = Model::FromFile(path);
  Model training = [&] {
    const c10::InferenceMode callers;
    return Model::FromFile(path, options);
  }();
  const auto loss = [&](const Model& model) { return model.forward(batch).toTensor(); };

  Check(loss(training).grad_fn() != nullptr, "training records a graph");
  Check(loss(inferring).is_inference(), "inference in the same process records none");
  Check(First(loss(inferring)) == First(loss(training)), "both compute the same loss");
  {
    const c10::NoGradGuard callers;
    Check(loss(training).requires_grad(), "training has grad on, whatever the caller has");
    Check(!c10::GradMode::is_enabled(), "the caller's state comes back");
  }
  std::thread([&] { Check(loss(training).requires_grad(), "on another thread too"); }).join();

  Check(training.Parameters().size() == 7, "the parameters leave out the buffers");
  Check(training.State().size() == 10, "the state has both");
  const at::Tensor weight = training.Parameters().at(kWeight);
  const float before = First(weight);
  torch::jit::mobile::SGD optimizer(std::vector<at::Tensor>{weight}, 0.1);
  loss(training).backward();
  optimizer.step();
  Check(First(weight) != before, "a step changes a parameter");

  training.SetTraining(false);
  const float mean = First(training.State().at(kMean));
  Check(!loss(training).requires_grad(), "evaluation records no graph");
  Check(First(training.State().at(kMean)) == mean, "and leaves the running statistics");
  training.SetTraining(true);
  Check(loss(training).requires_grad(), "training resumes");
  Check(First(training.State().at(kMean)) != mean, "and updates them again");

  auto state = Model::FromFile(path, options).State();
  state["layers.9.weight"] = state.at(kWeight);
  CheckThrows("an unknown name", {path, "no tensor 'layers.9.weight'"},
              [&] { training.SetState(state); });
  Check(First(weight) != before, "changes nothing");
  CheckThrows("a wrong shape", {kWeight, "has the shape [8, 1, 3, 3], not [8]"},
              [&] { training.SetState({{kWeight, state.at(kMean)}}); });
  state.erase("layers.9.weight");
  training.SetState(state);
  Check(First(weight) == before, "SetState reaches the optimizer's tensors");

  CheckThrows("a model for inference has no parameters", {path, "LoadOptions::training"},
              [&] { inferring.Parameters(); });

  std::string refusal;
  try {
    loss(training).backward({}, /*retain_graph=*/true, /*create_graph=*/true);
    weight.grad().backward(weight.grad());
  } catch (const std::exception& error) {
    refusal = error.what();
  }
  Check(refusal.find("derivative for aten::") != refusal.npos,
        "a derivative that is not held is an error, not a zero [" + refusal + "]");
}

}  // namespace
}  // namespace ptmobile::testing

int main(int, char** argv) {
  auto batches = torch::jit::_load_parameters(argv[2]);
  at::Tensor &inputs = batches.at("inputs"), &labels = batches.at("labels");
  ptmobile::testing::TestModes(
      argv[1], {at::from_blob(inputs.data_ptr(), inputs.sizes().slice(1), inputs.options()),
                at::from_blob(labels.data_ptr(), labels.sizes().slice(1), labels.options())});
  return ptmobile::testing::Verdict();
}
