// Runs a model on the numbers that follow its path, and prints the results.
#include <ATen/ops/from_blob.h>

#include <iostream>
#include <string>
#include <vector>

#include "runtime/model.h"

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: app MODEL NUMBER...\n";
    return 2;
  }
  std::vector<float> numbers;
  for (int i = 2; i < argc; ++i) numbers.push_back(std::stof(argv[i]));

  const auto model = ptmobile::Model::FromFile(argv[1]);
  // The tensor uses the vector's memory, and its shape is the list in braces.
  const at::Tensor input = at::from_blob(numbers.data(), {static_cast<int64_t>(numbers.size())});
  const at::Tensor output = model.forward({input}).toTensor().contiguous();
  for (int64_t i = 0; i < output.numel(); ++i) std::cout << output.data_ptr<float>()[i] << "\n";
}
