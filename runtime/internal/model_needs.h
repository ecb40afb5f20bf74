// Reads what a model needs from a runtime, without reading its weights. Private.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/internal/model_bytes.h"

namespace ptmobile::internal {

struct ModelNeeds {
  // A torch.jit.save archive. Its `operators` are only the names that the runtime wholly lacks.
  bool is_script = false;
  uint64_t operator_version = 0;    // Decides which upgraders stand in for operators.
  std::set<std::string> operators;  // "aten::add.Tensor"
  std::set<std::string> classes;    // "__torch__.torch.classes.xnnpack.LinearOpContext"
  std::map<std::string, std::string> extra_files;

  void AddOperator(std::string_view name, std::string_view overload);
  // Adds the custom classes in a type such as "List[__torch__.torch.classes.ns.Name]".
  void AddClasses(std::string_view type);
};

// Also reads those of `extra_files` that exist. Throws if the runtime cannot read the model.
ModelNeeds ReadNeeds(const ModelBytes& bytes, const std::vector<std::string>& extra_files);

}  // namespace ptmobile::internal
