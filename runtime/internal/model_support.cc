#include "runtime/internal/model_support.h"

#include <caffe2/serialize/versions.h>
#include <torch/csrc/jit/mobile/function.h>
#include <torch/csrc/jit/mobile/prim_ops_registery.h>
#include <torch/csrc/jit/mobile/upgrader_mobile.h>
#include <torch/custom_class_detail.h>

#include <mutex>
#include <set>

#include "runtime/internal/extensions.h"

namespace ptmobile::internal {
namespace {

namespace mobile = torch::jit::mobile;

// The functions that the loader puts in place of the model's operators.
std::vector<mobile::Function*> Upgraders(const ModelNeeds& needs) {
  std::vector<mobile::Function*> functions;
  if (needs.is_script) return functions;  // The compiler has its own.
  if (needs.operator_version >= caffe2::serialize::kProducedFileFormatVersion) return functions;
  const int version = static_cast<int>(needs.operator_version);
  for (const auto& [name, upgraders] : torch::jit::getOperatorVersionMapForMobile()) {
    if (needs.operators.count(name) == 0) continue;
    for (const torch::jit::Upgrader& upgrader : upgraders) {
      if (upgrader.min_version <= version && version <= upgrader.max_version) {
        functions.push_back(&torch::jit::getUpgraderBytecodeList().at(upgrader.index).function);
      }
    }
  }
  return functions;
}

bool HasOperator(const std::string& name) {
  if (jit != nullptr && jit->IsOnlyDeclared(name) && !mobile::hasPrimOpsFn(name)) return false;
  const size_t dot = name.find('.');
  const c10::OperatorName parts(name.substr(0, dot), dot == name.npos ? "" : name.substr(dot + 1));
  return mobile::makeOperatorFunction(parts, std::nullopt).has_value();
}

}  // namespace

std::vector<std::string> FindMissing(const ModelNeeds& needs) {
  std::set<std::string> missing;
  for (const std::string& name : needs.operators) {
    if (!HasOperator(name)) missing.insert(name);
  }
  for (const mobile::Function* upgrader : Upgraders(needs)) {
    for (const c10::OperatorName& op : upgrader->get_code().op_names_) {
      const std::string name = mobile::operator_str(op);
      if (!HasOperator(name)) missing.insert(name);
    }
  }
  for (const std::string& name : needs.classes) {
    if (!torch::getCustomClass(name)) missing.insert(name);
  }
  return {missing.begin(), missing.end()};
}

void PrepareUpgraders(const ModelNeeds& needs) {
  static std::mutex* const mutex = new std::mutex;  // Never destroyed: threads may outlive main.
  std::lock_guard<std::mutex> lock(*mutex);
  for (mobile::Function* upgrader : Upgraders(needs)) upgrader->initialize_operators(true);
}

}  // namespace ptmobile::internal
