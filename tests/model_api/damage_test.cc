// Flips one bit of a flatbuffer at a time. Loading and calling it must end in an error or a result.
//
//   --model F      a flatbuffer whose forward takes the input; may be repeated
//   --cases F      the first has the input
//   --flips N      how many bits of each model to try

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "runtime/model.h"
#include "runtime/testing/case_file.h"
#include "runtime/testing/command_line.h"
#include "runtime/testing/files.h"
#include "tests/model_api/checks.h"

namespace ptmobile::testing {
namespace {

enum Outcome { kRan, kRefused, kThrew, kEndless, kCrashed };

volatile std::sig_atomic_t loaded = false;

// Whether each tensor in the value ends within its storage.
bool InBounds(const c10::IValue& value) {
  std::vector<c10::IValue> parts;
  if (value.isTuple()) parts = value.toTupleRef().elements().vec();
  if (value.isList()) parts = value.toListRef().vec();
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) parts.push_back(entry.value());
  }
  if (!value.isTensor()) return std::all_of(parts.begin(), parts.end(), InBounds);
  const at::Tensor& tensor = value.toTensor();
  if (tensor.numel() == 0) return true;
  int64_t last = tensor.storage_offset();
  for (int64_t i = 0; i < tensor.dim(); ++i) last += (tensor.size(i) - 1) * tensor.stride(i);
  return last >= 0 && static_cast<uint64_t>(last) < tensor.storage().nbytes() / tensor.itemsize();
}

Outcome LoadAndCall(const std::string& bytes, const at::Tensor& input) {
  loaded = false;
  try {
    const Model model = Model::FromMemory(bytes.data(), bytes.size());
    loaded = true;
    return InBounds(model.forward({input})) ? kRan : kCrashed;
  } catch (const std::exception&) {
    return loaded ? kThrew : kRefused;
  }
}

Outcome InChild(const std::string& bytes, const at::Tensor& input) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit seconds = {2, 3}, no_core = {0, 0};
    setrlimit(RLIMIT_CPU, &seconds);
    setrlimit(RLIMIT_CORE, &no_core);
    // A changed number can make a valid loop that never ends.
    std::signal(SIGXCPU, [](int) { _exit(loaded ? kEndless : kCrashed); });
    _exit(LoadAndCall(bytes, input));
  }
  int status = 0;
  const bool exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
  return exited && WEXITSTATUS(status) < kCrashed ? Outcome(WEXITSTATUS(status)) : kCrashed;
}

int Main(int argc, char** argv) {
  const Flags flags(argc, argv, {"--model", "--cases", "--flips"});
  Model::SetThreadCount(1);  // A child has none of its parent's threads.
  const at::Tensor input = ReadCaseFile(flags.One("--cases")).at(0).args.at(0).toTensor();
  for (const std::string& path : flags.All("--model")) {
    std::string bytes = ReadFile(path);
    Check(LoadAndCall(bytes, input) == kRan, path + " runs while it is whole");
    std::mt19937 random(0);
    int counts[kCrashed + 1] = {};
    for (int left = flags.Count("--flips", 1500); left > 0; --left) {
      const size_t bit = random() % (bytes.size() * 8);
      bytes[bit / 8] ^= 1 << bit % 8;
      const Outcome outcome = InChild(bytes, input);
      bytes[bit / 8] ^= 1 << bit % 8;
      ++counts[outcome];
      if (outcome == kCrashed) std::printf("bit %zu of byte %zu crashes\n", bit % 8, bit / 8);
    }
    std::printf("%d ran, %d were refused, %d threw, %d never ended\n", counts[kRan],
                counts[kRefused], counts[kThrew], counts[kEndless]);
    Check(counts[kRan] > 0 && counts[kRefused] > 0, "the flips reach both data and structure");
    Check(counts[kCrashed] == 0, "no flipped bit of " + path + " crashes");
  }
  return Verdict();
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
