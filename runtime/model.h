// Loads and calls a TorchScript model under the guards that the runtime needs.
// See docs/model.md.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#define PTMOBILE_EXPORT __attribute__((visibility("default")))

namespace ptmobile {

// What Model throws, apart from std::bad_alloc. The message names the model and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace internal {

// How a member of Model fails. A shared library may have a private copy of libc++, as it has on
// Android, and no `catch` of the caller's would match what that copy throws. So the library only
// fills this in, and the caller's own code throws.
struct Failure {
  // Gives the result of `call(failure)`, or throws its failure.
  template <typename Call>
  static auto Check(const Call& call) {
    Failure failure;
    auto result = call(failure);
    if (failure.kind == kOutOfMemory) throw std::bad_alloc();
    if (failure.kind == kError) throw Error(failure.message);
    return result;
  }

  enum { kNone, kError, kOutOfMemory } kind = kNone;
  std::string message;
};

}  // namespace internal

struct LoadOptions {
  // Keeps each weight beside its prepacked copy. Needed only by a model that unpacks its
  // prepacked float weights.
  bool keep_original_weights = false;

  // The names of the extra files to read. See Model::ExtraFiles.
  std::vector<std::string> extra_files;

  // Calls record a graph, so that `backward` on a result gives the parameters their gradients.
  // It needs a runtime that was built with training = True. See docs/training.md.
  bool training = false;
};

// Lets any thread end the calls that it is given to. It stays cancelled, so a call that starts late
// ends too.
class Cancellation {
 public:
  void Cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }

 private:
  std::atomic<bool> cancelled_{false};
};

// A loaded model: a zip (.ptl) or flatbuffer file or, with runtime = "jit", a torch.jit.save file.
//
// Any thread may use it. Calls on one Model take turns; calls on different ones run at once.
// Loading and calling set PyTorch's state for the model's mode, and restore the caller's after.
class PTMOBILE_EXPORT Model {
 public:
  // A flatbuffer file stays mapped: replace it by renaming, never by writing into it.
  static Model FromFile(const std::string& path, const LoadOptions& options = {}) {
    return Failure::Check([&](Failure& failure) { return FromFile(failure, path, options); });
  }

  // `data` may be read-only and have any alignment. It is needed only until this returns.
  static Model FromMemory(const void* data, size_t size, const LoadOptions& options = {}) {
    return Failure::Check(
        [&](Failure& failure) { return FromMemory(failure, data, size, options); });
  }

  // What the model needs and this runtime lacks, sorted: operators ("aten::add.Tensor") and custom
  // classes ("__torch__.torch.classes.xnnpack.LinearOpContext"). It reads no weights, except those
  // of a torch.jit.save file, which is loaded to resolve its overloads.
  static std::vector<std::string> MissingOperators(const std::string& path) {
    return Failure::Check([&](Failure& failure) { return MissingOperators(failure, path); });
  }
  static std::vector<std::string> MissingOperators(const void* data, size_t size) {
    return Failure::Check([&](Failure& failure) { return MissingOperators(failure, data, size); });
  }

  // The size of the thread pool that all models share. Setting it waits for calls in progress.
  static void SetThreadCount(int count) {
    Failure::Check([&](Failure& failure) { return SetThreadCount(failure, count); });
  }
  static int ThreadCount();

  // What this runtime holds, as JSON text.
  static const char* Selection();

  // A Model that was moved from may only be assigned to or destroyed.
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  // Calls a method. `args` leaves out `self`. Tensors in the result may outlive the model.
  // Once `cancellation` is cancelled, the call throws an Error in place of its next operator.
  c10::IValue Call(const std::string& method, std::vector<c10::IValue> args,
                   const Cancellation* cancellation = nullptr) const {
    return Failure::Check(
        [&](Failure& failure) { return Call(failure, method, args, cancellation); });
  }
  c10::IValue forward(std::vector<c10::IValue> args) const {
    return Call("forward", std::move(args));
  }

  // The names of the model's methods, sorted.
  std::vector<std::string> Methods() const {
    return Failure::Check([&](Failure& failure) { return Methods(failure); });
  }

  // A method's signature, starting with `self`, or null if the model is too old to record it.
  const c10::FunctionSchema* Schema(const std::string& method) const {
    return Failure::Check([&](Failure& failure) { return Schema(failure, method); });
  }

  // The contents of those of LoadOptions::extra_files that the model has, by name.
  const std::map<std::string, std::string>& ExtraFiles() const;

  // The rest is for a model that was loaded for training. Names are those of `state_dict`.

  // The tensors that require a gradient, for an optimizer.
  std::map<std::string, at::Tensor> Parameters() const {
    return Failure::Check([&](Failure& failure) { return Parameters(failure); });
  }

  // All tensors, buffers too, for saving. They share the model's memory, and require no gradient.
  std::map<std::string, at::Tensor> State() const {
    return Failure::Check([&](Failure& failure) { return State(failure); });
  }

  // Copies into the model's tensors, and leaves those that are not named. After an unknown name or
  // a wrong shape, nothing has changed.
  void SetState(const std::map<std::string, at::Tensor>& state) {
    Failure::Check([&](Failure& failure) { return SetState(failure, state); });
  }

  // As `train()` and `eval()` in Python; a model starts as it was saved. After `false`, calls also
  // record no graph.
  void SetTraining(bool on) {
    Failure::Check([&](Failure& failure) { return SetTraining(failure, on); });
  }

 private:
  using Failure = internal::Failure;
  class __attribute__((visibility("hidden"))) Impl;

  explicit Model(std::unique_ptr<Impl> impl);

  // The library's side of the members above. Those that have no result give whether they succeeded.
  static Model FromFile(Failure&, const std::string& path, const LoadOptions& options);
  static Model FromMemory(Failure&, const void* data, size_t size, const LoadOptions& options);
  static std::vector<std::string> MissingOperators(Failure&, const std::string& path);
  static std::vector<std::string> MissingOperators(Failure&, const void* data, size_t size);
  static bool SetThreadCount(Failure&, int count);
  c10::IValue Call(Failure&, const std::string& method, std::vector<c10::IValue>& args,
                   const Cancellation* cancellation) const;
  std::vector<std::string> Methods(Failure&) const;
  const c10::FunctionSchema* Schema(Failure&, const std::string& method) const;
  std::map<std::string, at::Tensor> Parameters(Failure&) const;
  std::map<std::string, at::Tensor> State(Failure&) const;
  bool SetState(Failure&, const std::map<std::string, at::Tensor>& state);
  bool SetTraining(Failure&, bool on);

  std::unique_ptr<Impl> impl_;
};

}  // namespace ptmobile
