// Tests the guards of ptmobile::Model on real models. Calls no ATen operator.
//
//   --model F       a prepacked convolution and linear layer, with forward(x), scaled(x, factor)
//                   and the extra file labels.txt
//   --cases F       the first is a call of forward, with its result in eager PyTorch
//   --other F       a model that needs aten::lstm.input and aten::embedding, which are not linked
//   --flatbuffer F  optional: the first model in flatbuffer format
//   --single F      optional: the first model with no method but forward

#include "runtime/model.h"

#include <ATen/Context.h>
#include <ATen/record_function.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <caffe2/serialize/inline_container.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/testing/case_file.h"
#include "runtime/testing/command_line.h"
#include "runtime/testing/compare.h"
#include "runtime/testing/files.h"
#include "tests/model_api/checks.h"

namespace ptmobile::testing {
namespace {

constexpr int kThreads = 4;
constexpr int kCalls = 50;

// Whether `body(index)` returns true, and throws nothing, on each of `count` new threads.
bool OnThreads(int count, const std::function<bool(int)>& body) {
  std::atomic<int> successes{0};
  std::vector<std::thread> threads;
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      try {
        if (body(i)) ++successes;
      } catch (const std::exception& error) {
        std::printf("thread %d threw: %s\n", i, error.what());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return successes == count;
}

// Stands in for PyTorch's CPU allocator. Allocations show what happens inside a load or a call.
class Probe : public c10::Allocator {
 public:
  // Runs once, in this thread's next allocation.
  static inline thread_local std::function<void()> on_allocation;

  // Follows the first allocation to have each of these sizes.
  explicit Probe(std::vector<size_t> sizes = {}) : sizes_(std::move(sizes)) {
    c10::SetCPUAllocator(this);
  }
  ~Probe() override {
    c10::SetCPUAllocator(real_);
    on_allocation = nullptr;
  }

  c10::DataPtr allocate(size_t size) override {
    if (on_allocation) std::exchange(on_allocation, nullptr)();
    c10::DataPtr data = real_->allocate(size);
    const auto found = std::find(sizes_.begin(), sizes_.end(), size);
    if (found == sizes_.end()) return data;
    sizes_.erase(found);
    live_ += size;
    peak_ = std::max(peak_, live_);
    void* const address = data.get();
    return {address, new Followed{std::move(data), size, this}, &Free, c10::kCPU};
  }
  void copy_data(void* to, const void* from, size_t size) const override {
    real_->copy_data(to, from, size);
  }

  bool saw_all() const { return sizes_.empty(); }
  size_t live_bytes() const { return live_; }
  size_t peak_bytes() const { return peak_; }

 private:
  struct Followed {
    c10::DataPtr data;
    size_t size;
    Probe* probe;
  };

  static void Free(void* context) {
    const auto* followed = static_cast<Followed*>(context);
    followed->probe->live_ -= followed->size;
    delete followed;
  }

  c10::Allocator* const real_ = c10::GetCPUAllocator();
  std::vector<size_t> sizes_;
  size_t live_ = 0;
  size_t peak_ = 0;
};

// All that the guards change.
auto CallerState() {
  const c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
  return std::make_tuple(c10::InferenceMode::is_enabled(), c10::GradMode::is_enabled(),
                         keys.included_, keys.excluded_, at::isRecordFunctionEnabled(),
                         at::globalContext().releaseWeightsWhenPrepacking());
}

// Whether `action` allocates, and is under the guards when it does.
bool RunsGuarded(const std::function<void()>& action) {
  const Probe probe;
  bool guarded = false;
  Probe::on_allocation = [&guarded] {
    guarded = c10::InferenceMode::is_enabled() && !c10::GradMode::is_enabled() &&
              c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradFunctionality);
  };
  action();
  return guarded;
}

class ModelTest {
 public:
  ModelTest(const Flags& flags, const Case& call)
      : path_(flags.One("--model")),
        other_path_(flags.One("--other")),
        bytes_(ReadFile(path_)),
        input_(call.args.at(0)),
        expected_(call.expected.value()) {
    caffe2::serialize::PyTorchStreamReader archive(path_);
    for (const std::string& name : archive.getAllRecords()) {
      if (name.rfind("data/", 0) != 0 && name.rfind("constants/", 0) != 0) continue;
      weights_.push_back({name, archive.getRecordOffset(name), archive.getRecordSize(name)});
    }
    std::sort(weights_.begin(), weights_.end(),
              [](const Weight& a, const Weight& b) { return a.size > b.size; });
    if (weights_.size() < 2) throw std::runtime_error(path_ + " needs two weights or more");
  }

  void Methods() const {
    LoadOptions options;
    options.extra_files = {"labels.txt", "absent.txt"};
    const Model model = Model::FromFile(path_, options);
    Check(IsRight(model), "forward matches eager PyTorch");
    Check(IsExpected(model.Call("scaled", {input_, 1.0})) &&
              !IsExpected(model.Call("scaled", {input_, 100.0})),
          "another method gets its arguments");
    const std::vector<std::string> names = model.Methods();
    Check(Has(names, "forward") && Has(names, "scaled"), "the methods are listed");
    Check(model.Schema("scaled")->arguments().at(2).name() == "factor", "a schema is given");
    const auto& files = model.ExtraFiles();
    Check(files.size() == 1 && files.count("labels.txt") == 1 && !files.at("labels.txt").empty(),
          "the extra files that exist are read");
    Check(std::string(Model::Selection()).find("prepacked::") != std::string::npos,
          "the selection names the model's operators");
    CheckThrows("an unknown method is refused", {"'absent'", "forward, ", "scaled"},
                [&] { model.Call("absent", {}); });
    CheckThrows("a missing argument is named", {path_, "'factor'"},
                [&] { model.Call("scaled", {input_}); });
    CheckThrows("an argument of the wrong type is named", {path_, "'factor'", "'float'", "'str'"},
                [&] { model.Call("scaled", {input_, "two"}); });
  }

  void Guards() const {
    const Model shared = Model::FromFile(path_);
    const auto check_thread = [&](const std::string& thread) {
      const auto before = CallerState();
      Check(RunsGuarded([&] { Model::FromFile(path_); }), "loading is guarded on " + thread);
      Check(CallerState() == before, "loading restores the state of " + thread);
      const auto call = [&] { shared.Call("scaled", {input_, 2.0}); };
      Check(RunsGuarded(call), "a call is guarded on " + thread);
      Check(CallerState() == before, "a call restores the state of " + thread);
      // The result has too few dimensions for a convolution, so an operator throws.
      CheckThrows("an operator's error is an Error", {path_, "forward"},
                  [&] { shared.forward({expected_}); });
      Check(CallerState() == before, "a failed call restores the state of " + thread);
      Check(!ErrorOf([&] { Load(WithFlippedWeight(0)); }).empty() && CallerState() == before,
            "a failed load restores the state of " + thread);
      return IsRight(shared);
    };
    Check(check_thread("the main thread"), "the model works after a failed call");
    Check(OnThreads(1, [&](int) { return check_thread("another thread"); }),
          "the model works on another thread");

    const c10::InferenceMode inference_mode;
    const at::RecordFunctionGuard no_recording(false);
    at::globalContext().setReleaseWeightsWhenPrepacking(false);
    Check(check_thread("a thread with its own settings"), "the model works under those settings");
    at::globalContext().setReleaseWeightsWhenPrepacking(true);
  }

  void FromMemory(const std::string& format, const std::string& bytes) const {
    for (size_t offset : {0, 1}) {
      std::string buffer = std::string(offset, '\0') + bytes;
      const char* data = buffer.data() + offset;
      const std::string claim = format + " at offset " + std::to_string(offset);
      Check(Model::MissingOperators(data, bytes.size()).empty(), claim + " lacks nothing");
      const Model model = Model::FromMemory(data, bytes.size());
      std::fill(buffer.begin(), buffer.end(), '\xff');
      Check(IsRight(model), claim + " loads, and needs the memory no longer");
    }
  }

  void Truncated(const std::string& format, const std::string& bytes) const {
    for (size_t size : {size_t{0}, size_t{7}, size_t{64}, bytes.size() / 2, bytes.size() - 20}) {
      const std::string claim = format + " cut to " + std::to_string(size) + " bytes";
      CheckThrows(claim + " is refused", {"truncated"}, [&] { Load(bytes.substr(0, size)); });
      CheckThrows(claim + " cannot be checked", {"truncated"},
                  [&] { Model::MissingOperators(bytes.data(), size); });
    }
  }

  void Zip() const {
    FromMemory("a zip", bytes_);
    Truncated("a zip", bytes_);
    for (size_t i = 0; i < weights_.size(); ++i) {
      const std::string& record = weights_[i].record;
      CheckThrows("a flipped bit in " + record + " is caught", {"corrupt", "checksum", record},
                  [&] { Load(WithFlippedWeight(i)); });
    }
  }

  void Flatbuffer(const std::string& path) const {
    LoadOptions options;
    options.extra_files = {"absent.txt"};
    const Model model = Model::FromFile(path, options);
    Check(IsRight(model) && model.ExtraFiles().empty(), "a flatbuffer loads from a file");
    FromMemory("a flatbuffer", ReadFile(path));
    Truncated("a flatbuffer", ReadFile(path));
  }

  void BadFiles() const {
    const char* folder = std::getenv("TEST_TMPDIR");
    const std::string path = std::string(folder != nullptr ? folder : ".") + "/damaged.ptl";
    WriteFile(path, bytes_.substr(0, bytes_.size() - 1));
    CheckThrows("a file that lacks its last byte is refused", {path, "truncated"},
                [&] { Model::FromFile(path); });
    WriteFile(path, WithFlippedWeight(0));
    CheckThrows("a file with a flipped bit is refused", {path, "checksum"},
                [&] { Model::FromFile(path); });
    WriteFile(path, "<html>Not found</html>");
    CheckThrows("a file of another kind is refused", {path, "not a model"},
                [&] { Model::FromFile(path); });
    std::remove(path.c_str());
    CheckThrows("a missing file is named", {path, "cannot open"}, [&] { Model::FromFile(path); });
  }

  void NoTraining() const {
    LoadOptions options;
    options.training = true;
    CheckThrows("a runtime for inference says how to train", {path_, "Set training = True"},
                [&] { Model::FromFile(path_, options); });
  }

  void MissingOperators() const {
    const std::vector<std::string> missing = Model::MissingOperators(other_path_);
    Check(Has(missing, "aten::lstm.input") && Has(missing, "aten::embedding") &&
              std::is_sorted(missing.begin(), missing.end()),
          "MissingOperators lists what another model needs");
    const std::string other = ReadFile(other_path_);
    Check(Model::MissingOperators(other.data(), other.size()) == missing,
          "MissingOperators says the same from memory");
    CheckThrows("one error lists them all", missing, [&] { Model::FromFile(other_path_); });
    Check(Model::MissingOperators(path_).empty(), "the runtime's own model lacks nothing");
    const std::string damaged = WithFlippedWeight(0);
    Check(Model::MissingOperators(damaged.data(), damaged.size()).empty(),
          "MissingOperators reads no weights");
  }

  void Weights() const {
    const std::vector<size_t> sizes = {weights_[0].size, weights_[1].size};
    {
      const Probe probe(sizes);
      const Model model = Model::FromFile(path_);
      Check(probe.saw_all() && probe.live_bytes() == 0 && IsRight(model),
            "the original weights are freed");
    }
    const Probe probe(sizes);
    {
      const Model model = Model::FromFile(path_, KeepWeights(true));
      Check(IsRight(model) && probe.live_bytes() == sizes[0] + sizes[1], "the option keeps them");
    }
    Check(probe.live_bytes() == 0, "they go with the model");
  }

  // Each method packs its own copy of a weight, so with two the original must wait for the second.
  void PeakMemory(const std::string& single_method_path) const {
    const Probe probe({weights_[0].size, weights_[1].size});
    const Model model = Model::FromFile(single_method_path);
    Check(probe.saw_all() && probe.peak_bytes() == weights_[0].size && IsRight(model),
          "one original weight is freed before the next is read");
  }

  void Threads() const {
    Model::SetThreadCount(1);
    const Model shared = Model::FromFile(path_);
    // Each thread has its own factor, so that it would notice another thread's result.
    const auto call = [&](const Model& model, int index) {
      return model.Call("scaled", {input_, index + 1.0});
    };
    std::vector<c10::IValue> alone;
    for (int i = 0; i < kThreads; ++i) alone.push_back(call(shared, i));
    const auto agrees = [&](const Model& model, int index) {
      for (int i = 0; i < kCalls; ++i) {
        if (FindMismatch(call(model, index), alone[index], {1e-5, 0})) return false;
      }
      return true;
    };
    const auto on_shared = [&](int index) { return agrees(shared, index); };
    const auto on_own = [&](int index) {
      return agrees(Model::FromFile(path_, KeepWeights(index % 2 == 1)), index);
    };

    for (int count : {1, 4}) {
      Model::SetThreadCount(count);
      const std::string pool = ", with a pool of " + std::to_string(count);
      Check(Model::ThreadCount() == count, "the thread count is set" + pool);
      Check(OnThreads(kThreads, on_shared), "four threads agree with one on one model" + pool);
      Check(OnThreads(kThreads, on_own), "four threads agree with one on their own copies" + pool);
    }

    const auto resize_or_call = [&](int index) {
      if (index < kThreads) return index < 2 ? on_shared(index) : on_own(index);
      for (int i = 0; i < kCalls; ++i) Model::SetThreadCount(1 + i % 4);
      return true;
    };
    Check(OnThreads(kThreads + 1, resize_or_call), "the thread count can change during calls");
    CheckThrows("a thread count of zero is refused", {"not 0"}, [] { Model::SetThreadCount(0); });
  }

  void Overlap() const {
    Model::SetThreadCount(1);
    const Model models[] = {Model::FromFile(path_), Model::FromFile(path_)};
    const Probe probe;

    std::mutex mutex;
    std::condition_variable changed;
    int inside = 0;
    const auto meet_inside_call = [&](int index) {
      bool met = false;
      Probe::on_allocation = [&] {
        std::unique_lock<std::mutex> lock(mutex);
        ++inside;
        changed.notify_all();
        // The limit only turns a deadlock into a failure.
        met = changed.wait_for(lock, std::chrono::minutes(2), [&] { return inside == 2; });
      };
      models[index].Call("scaled", {input_, 2.0});
      return met;
    };
    Check(OnThreads(2, meet_inside_call), "calls on two copies run at once");

    bool nested_is_right = false;
    std::string resize_error;
    Probe::on_allocation = [&] {
      nested_is_right = IsRight(models[1]);
      resize_error = ErrorOf([] { Model::SetThreadCount(2); });
    };
    models[0].Call("scaled", {input_, 2.0});
    Check(nested_is_right, "a call can call another model");
    Check(!resize_error.empty() && Model::ThreadCount() == 1, "a call cannot resize its own pool");
  }

 private:
  struct Weight {
    std::string record;
    size_t offset;
    size_t size;
  };

  static bool Has(const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  }

  static LoadOptions KeepWeights(bool keep) {
    LoadOptions options;
    options.keep_original_weights = keep;
    return options;
  }

  static Model Load(const std::string& bytes) {
    return Model::FromMemory(bytes.data(), bytes.size());
  }

  std::string WithFlippedWeight(size_t index) const {
    std::string bytes = bytes_;
    bytes.at(weights_[index].offset + weights_[index].size / 2) ^= 1;
    return bytes;
  }

  bool IsExpected(const c10::IValue& result) const { return !FindMismatch(result, expected_); }
  bool IsRight(const Model& model) const { return IsExpected(model.forward({input_})); }

  const std::string path_;
  const std::string other_path_;
  const std::string bytes_;
  const c10::IValue input_;
  const c10::IValue expected_;
  std::vector<Weight> weights_;  // Largest first.
};

int Main(int argc, char** argv) {
  const Flags flags(argc, argv, {"--model", "--cases", "--other", "--flatbuffer", "--single"});
  const ModelTest test(flags, ReadCaseFile(flags.One("--cases")).at(0));
  test.Methods();
  test.Guards();
  test.Zip();
  if (flags.Has("--flatbuffer")) test.Flatbuffer(flags.One("--flatbuffer"));
  test.BadFiles();
  test.MissingOperators();
  test.Weights();
  if (flags.Has("--single")) test.PeakMemory(flags.One("--single"));
  test.Threads();
  test.Overlap();
  test.NoTraining();
  return Verdict();
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
