// Lets ptmobile::Model load and run torch.jit.save archives.

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/frontend/builtin_functions.h>
#include <torch/csrc/jit/serialization/import.h>

#include <algorithm>
#include <cctype>
#include <string_view>

#include "runtime/internal/extensions.h"
#include "runtime/jit/operators.h"

namespace ptmobile::internal {
namespace {

bool InName(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '.'; }

// Saved source calls an operator as `torch.name(` or as `ops.namespace.name(`.
void AddCall(std::string_view callee, std::set<std::string>& names) {
  const size_t first = callee.find('.'), last = callee.rfind('.');
  const std::string_view start = callee.substr(0, first);
  const auto dots = std::count(callee.begin(), callee.end(), '.');
  const std::string name(callee.substr(last + 1));
  if (dots == 1 && start == "torch") {
    names.insert("aten::" + name);
  } else if (dots == 2 && start == "ops") {
    names.insert(std::string(callee.substr(first + 1, last - first - 1)) + "::" + name);
  }
}

void AddCalls(std::string_view code, std::set<std::string>& names) {
  for (size_t at = 0; at < code.size();) {
    const size_t start = at;
    if (code[at] == '"') {
      for (++at; at < code.size() && code[at] != '"'; ++at) at += code[at] == '\\';
      ++at;
    } else if (InName(code[at])) {
      while (at < code.size() && InName(code[at])) ++at;
      if (at < code.size() && code[at] == '(') AddCall(code.substr(start, at - start), names);
    } else {
      ++at;
    }
  }
}

bool CanRun(const std::string& name) {
  const c10::Symbol symbol = c10::Symbol::fromQualString(name);
  const auto& overloads = torch::jit::getAllOperatorsFor(symbol);
  if (overloads.empty()) return !torch::jit::getAllBuiltinFunctionsFor(symbol).empty();
  return std::any_of(overloads.begin(), overloads.end(), [](const auto& overload) {
    return !IsOnlyDeclared(c10::toString(overload->schema().operator_name()));
  });
}

void AddMissing(const torch::jit::Block& block, std::set<std::string>& missing) {
  for (const torch::jit::Node* node : block.nodes()) {
    if (const c10::FunctionSchema* schema = node->maybeSchema()) {
      std::string name = c10::toString(schema->operator_name());
      if (IsOnlyDeclared(name)) missing.insert(std::move(name));
    }
    for (const torch::jit::Block* inner : node->blocks()) AddMissing(*inner, missing);
    if (node->hasAttribute(c10::attr::Subgraph)) {
      AddMissing(*node->g(c10::attr::Subgraph)->block(), missing);
    }
  }
}

class Loader final : public Jit {
 public:
  Loader() { jit = this; }

  std::set<std::string> AbsentNames(caffe2::serialize::PyTorchStreamReader& zip) const override {
    std::set<std::string> called, absent;
    for (const std::string& record : zip.getAllRecords()) {
      if (record.rfind("code/", 0) != 0 || record.substr(record.size() - 3) != ".py") continue;
      const auto [data, size] = zip.getRecord(record);
      AddCalls({static_cast<const char*>(data.get()), size}, called);
    }
    for (const std::string& name : called) {
      if (!CanRun(name)) absent.insert(name);
    }
    return absent;
  }

  bool IsOnlyDeclared(const std::string& name) const override {
    return internal::IsOnlyDeclared(name);
  }

  Object Load(const ModelBytes& bytes, std::set<std::string>& missing) const override {
    const Object module = torch::jit::load(std::make_shared<ModelBytes>(bytes), c10::kCPU)._ivalue();
    for (torch::jit::Function* function : module->compilation_unit()->get_functions()) {
      if (const auto* compiled = torch::jit::tryToGraphFunction(*function)) {
        AddMissing(*compiled->graph()->block(), missing);
      }
    }
    return module;
  }

  void Run(torch::jit::Function& method, torch::jit::Stack& stack) const override {
    method.getSchema().checkAndNormalizeInputs(stack);
    method.run(stack);
  }
};

const Loader loader;

}  // namespace
}  // namespace ptmobile::internal
