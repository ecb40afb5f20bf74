// Runs a model on the numbers that follow its path, and prints the results.
#include <iostream>
#include <ptmobile.hpp>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  std::vector<float> numbers;
  for (int i = 2; i < argc; ++i) numbers.push_back(std::stof(argv[i]));

  try {
    const auto model = ptm::Model::FromFile(argv[1]);
    const ptm::Value output = model.forward({ptm::Value::Tensor(numbers, {argc - 2})});
    for (const float y : output.ToVector<float>()) std::cout << y << "\n";
  } catch (const ptm::Error& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  }
}
