// What a runtime may hold beside the lite interpreter. Each part announces itself at start-up, so
// the core is the same in every runtime. Private.
#pragma once

#include <ATen/core/function.h>
#include <ATen/core/ivalue.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/mobile/code.h>

#include <map>
#include <set>
#include <string>

#include "runtime/internal/model_bytes.h"

namespace ptmobile::internal {

using Object = c10::intrusive_ptr<c10::ivalue::Object>;
using Tensors = std::map<std::string, at::Tensor>;

// The TorchScript compiler and interpreter, with runtime = "jit".
class Jit {
 public:
  // The operators that an archive's source calls, and of which no overload can run.
  virtual std::set<std::string> AbsentNames(caffe2::serialize::PyTorchStreamReader&) const = 0;
  // Whether the operator is known to the compiler alone, and has no code.
  virtual bool IsOnlyDeclared(const std::string& name) const = 0;
  // Compiles a torch.jit.save archive. Each overload that it resolves to and that has no code
  // is added to `missing`.
  virtual Object Load(const ModelBytes& bytes, std::set<std::string>& missing) const = 0;
  virtual void Run(torch::jit::Function& method, torch::jit::Stack& stack) const = 0;
};

// Autograd, with training = True.
class Trainer {
 public:
  virtual Tensors Parameters(const Object& module) const = 0;
  virtual Tensors State(const Object& module) const = 0;
  virtual void SetState(const Object& module, const Tensors& state) const = 0;
  virtual void SetTraining(const Object& module, bool on) const = 0;
};

// Tensors that stay channels-last between convolutions. See runtime/fast/layout.h.
class Layouts {
 public:
  virtual void Wrap(torch::jit::mobile::Code& code) const = 0;
  // Gives each tensor that this thread holds the layout that it has in eager PyTorch.
  virtual void SettleAll() const = 0;
};

// Null in a runtime without that part.
inline const Jit* jit = nullptr;
inline const Trainer* trainer = nullptr;
inline const Layouts* layouts = nullptr;
inline void (*forget_unused_layers)() = nullptr;  // Frees what was packed for unloaded models.

}  // namespace ptmobile::internal
