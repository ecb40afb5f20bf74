// Trains a model with SGD, one batch a step, prints each loss, and saves what it learned.
//
//   train MODEL BATCHES OUT [START]
//
// The model's forward(inputs, labels) gives the loss. BATCHES is a model whose forward() gives
// the inputs and the labels, with one batch at each index of their first dimension. START is an
// earlier OUT.

#include <torch/csrc/jit/mobile/import_data.h>
#include <torch/csrc/jit/mobile/train/export_data.h>
#include <torch/csrc/jit/mobile/train/optim/sgd.h>

#include <cstdio>
#include <exception>
#include <vector>

#include "runtime/model.h"

namespace {

void Train(ptmobile::Model& model, const at::Tensor& inputs, const at::Tensor& labels) {
  std::vector<at::Tensor> parameters;
  for (const auto& [name, tensor] : model.Parameters()) parameters.push_back(tensor);
  torch::jit::mobile::SGD optimizer(parameters, torch::jit::mobile::SGDOptions(0.02).momentum(0.9));

  model.SetTraining(true);
  for (int64_t step = 0; step < inputs.size(0); ++step) {
    optimizer.zero_grad();
    const at::Tensor loss = model.forward({inputs[step], labels[step]}).toTensor();
    loss.backward();
    optimizer.step();
    std::printf("step %2d: loss %.7f\n", static_cast<int>(step + 1), loss.item<double>());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    std::fprintf(stderr, "usage: train MODEL BATCHES OUT [START]\n");
    return 2;
  }
  try {
    ptmobile::LoadOptions options;
    options.training = true;
    ptmobile::Model model = ptmobile::Model::FromFile(argv[1], options);
    if (argc == 5) model.SetState(torch::jit::_load_parameters(argv[4]));
    const auto batches = ptmobile::Model::FromFile(argv[2], options).forward({}).toTuple();
    Train(model, batches->elements()[0].toTensor(), batches->elements()[1].toTensor());
    torch::jit::_save_parameters(model.State(), argv[3]);
    std::printf("saved to %s\n", argv[3]);
    return 0;
  } catch (const c10::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what_without_backtrace());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  return 1;
}
