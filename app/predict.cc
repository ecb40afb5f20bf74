// Names the subject of a photo with MobileNetV2.

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "app/photo.h"
#include "runtime/model.h"
#include "tools/cpp/runfiles/runfiles.h"

namespace app {
namespace {

constexpr char kUsage[] = R"(usage: predict [options] [PHOTO]

Prints the five likeliest ImageNet labels for a JPEG or PNG photo, and the latency.

  --model FILE      run this .ptl instead of the pretrained model
  --logits FILE     also write the model's output, as .npy
  --input-out FILE  also write the model's input, as .npy
)";
constexpr char kLabelsFile[] = "labels.txt";
constexpr size_t kShownLabels = 5;
constexpr size_t kTimedRuns = 5;

struct Options {
  bool help = false;
  std::string photo;
  std::string model;
  std::string logits;
  std::string input_out;
};

// `bazel run` starts a program in its runfiles, and says where the user was.
std::string UserPath(const std::string& path) {
  if (path.empty()) throw std::runtime_error("a file name is empty; see --help");
  const char* directory = std::getenv("BUILD_WORKING_DIRECTORY");
  return directory && path[0] != '/' ? std::string(directory) + "/" + path : path;
}

Options ParseOptions(int argc, char** argv) {
  Options options;
  const std::map<std::string, std::string*> files = {{"--model", &options.model},
                                                     {"--logits", &options.logits},
                                                     {"--input-out", &options.input_out}};
  for (int i = 1; i < argc; ++i) {
    const std::string arg = argv[i];
    const size_t equals = arg.find('=');
    if (const auto file = files.find(arg.substr(0, equals)); file != files.end()) {
      if (equals == std::string::npos && ++i == argc) {
        throw std::runtime_error(arg + " needs a file name; see --help");
      }
      *file->second = UserPath(equals == std::string::npos ? argv[i] : arg.substr(equals + 1));
    } else if (arg == "--help" || arg == "-h") {
      options.help = true;
    } else if (arg[0] == '-') {
      throw std::runtime_error("unknown option " + arg + "; see --help");
    } else if (!options.photo.empty()) {
      throw std::runtime_error("give one photo at a time; see --help");
    } else {
      options.photo = UserPath(arg);
    }
  }
  return options;
}

std::string Runfile(const char* program, const std::string& name) {
  using bazel::tools::cpp::runfiles::Runfiles;
  const std::unique_ptr<Runfiles> runfiles(Runfiles::Create(program, BAZEL_CURRENT_REPOSITORY));
  const std::string path = runfiles ? runfiles->Rlocation("rules_pytorch_mobile/app/" + name) : "";
  if (path.empty()) {
    throw std::runtime_error("cannot find " + name + " among the program's runfiles\n" +
                             "  Fix: use `bazel run`, or give --model and a photo.");
  }
  return path;
}

void WriteNpy(const std::string& path, const std::vector<float>& values, c10::IntArrayRef shape) {
  constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
  constexpr size_t kHeaderBytes = 118;  // The values then start at byte 128.
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
  for (const int64_t size : shape) header += std::to_string(size) + ", ";
  header += ")}";
  header.resize(kHeaderBytes - 1, ' ');
  std::ofstream file(path, std::ios::binary);
  file << kMagic << static_cast<char>(kHeaderBytes) << '\0' << header << '\n';
  file.write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  file.close();
  if (!file) throw std::runtime_error(path + ": cannot write it: " + std::strerror(errno));
}

std::vector<float> Logits(const c10::IValue& result, const std::string& model_path) {
  if (result.isTensor()) {
    const at::Tensor& tensor = result.toTensor();
    if (tensor.scalar_type() == at::kFloat && tensor.dim() == 2 && tensor.size(0) == 1 &&
        tensor.numel() > 0 && tensor.is_contiguous()) {
      const auto* values = static_cast<const float*>(tensor.const_data_ptr());
      return {values, values + tensor.numel()};
    }
  }
  throw std::runtime_error(model_path + ": it does not return one row of float logits\n" +
                           "  Fix: give an image classifier.");
}

double MedianMilliseconds(const ptmobile::Model& model, const at::Tensor& input) {
  std::vector<double> times;
  while (times.size() < kTimedRuns) {
    const auto start = std::chrono::steady_clock::now();
    model.forward({input});
    const auto time = std::chrono::steady_clock::now() - start;
    times.push_back(std::chrono::duration<double, std::milli>(time).count());
  }
  std::sort(times.begin(), times.end());
  return times[kTimedRuns / 2];
}

// Classes that the model's own list does not name go by their numbers.
std::vector<std::string> Labels(const ptmobile::Model& model, size_t classes) {
  std::vector<std::string> labels;
  if (const auto file = model.ExtraFiles().find(kLabelsFile); file != model.ExtraFiles().end()) {
    std::istringstream lines(file->second);
    for (std::string line; std::getline(lines, line);) labels.push_back(line);
  }
  while (labels.size() < classes) labels.push_back("class " + std::to_string(labels.size()));
  return labels;
}

void PrintLikeliest(const std::vector<float>& logits, const std::vector<std::string>& labels) {
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  const size_t shown = std::min(kShownLabels, order.size());
  std::partial_sort(order.begin(), order.begin() + shown, order.end(),
                    [&](size_t a, size_t b) { return logits[a] > logits[b]; });
  order.resize(shown);
  const float largest = logits[order[0]];
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - largest);
  for (const size_t i : order) {
    std::printf("%5.1f%%  %s\n", 100 * std::exp(logits[i] - largest) / total, labels[i].c_str());
  }
}

void Predict(const char* program, Options options) {
  if (options.photo.empty()) options.photo = Runfile(program, "espresso.png");
  if (options.model.empty()) options.model = Runfile(program, "model.ptl");

  std::vector<float> pixels = LoadPhoto(options.photo);
  const at::Tensor input = at::from_blob(pixels.data(), {1, kChannels, kInputSide, kInputSide});
  if (!options.input_out.empty()) WriteNpy(options.input_out, pixels, input.sizes());

  ptmobile::LoadOptions load_options;
  load_options.extra_files = {kLabelsFile};
  const ptmobile::Model model = ptmobile::Model::FromFile(options.model, load_options);
  const std::vector<float> logits = Logits(model.forward({input}), options.model);
  if (!options.logits.empty()) {
    WriteNpy(options.logits, logits, {1, static_cast<int64_t>(logits.size())});
  }

  PrintLikeliest(logits, Labels(model, logits.size()));
  std::printf("\nlatency: %.1f ms (median of %zu runs; threads: %d)\n",
              MedianMilliseconds(model, input), kTimedRuns, ptmobile::Model::ThreadCount());
}

}  // namespace
}  // namespace app

int main(int argc, char** argv) {
  try {
    const app::Options options = app::ParseOptions(argc, argv);
    if (options.help) {
      std::fputs(app::kUsage, stdout);
    } else {
      app::Predict(argv[0], options);
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
