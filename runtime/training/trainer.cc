// Gives ptmobile::Model a module's parameters and its switch between training and evaluation.

#include <ATen/core/Tensor.h>
#include <ATen/core/class_type.h>
#include <c10/core/GradMode.h>

#include <stdexcept>

#include "runtime/internal/extensions.h"

namespace ptmobile::internal {
namespace {

// Calls `visit` with each attribute of the module and its submodules: its full name, and its place.
template <typename Visit>
void ForAttributes(const Object& module, const std::string& prefix, const Visit& visit) {
  for (size_t slot = 0; slot < module->slots().size(); ++slot) {
    const std::string name = prefix + module->type()->getAttributeName(slot);
    const c10::IValue& value = module->getSlot(slot);
    if (!value.isObject()) {
      visit(name, *module, slot);
    } else if (!value.isCustomClass()) {
      ForAttributes(value.toObject(), name + ".", visit);
    }
  }
}

class ModuleTrainer final : public Trainer {
 public:
  ModuleTrainer() { trainer = this; }

  // Saved models do not say which tensors are parameters. One that layers share is listed once,
  // or an optimizer would step it twice.
  Tensors Parameters(const Object& module) const override {
    Tensors parameters;
    std::set<const c10::TensorImpl*> seen;
    ForAttributes(module, "", [&](const std::string& name, c10::ivalue::Object& owner, size_t slot) {
      if (!owner.getSlot(slot).isTensor()) return;
      const at::Tensor& tensor = owner.getSlot(slot).toTensor();
      if (tensor.requires_grad() && tensor.is_leaf() &&
          seen.insert(tensor.unsafeGetTensorImpl()).second) {
        parameters.emplace(name, tensor);
      }
    });
    return parameters;
  }

  Tensors State(const Object& module) const override {
    Tensors state;
    ForAttributes(module, "", [&](const std::string& name, c10::ivalue::Object& owner, size_t slot) {
      const c10::IValue& value = owner.getSlot(slot);
      if (value.isTensor()) state.emplace(name, value.toTensor().detach());
    });
    return state;
  }

  void SetState(const Object& module, const Tensors& state) const override {
    const Tensors own = State(module);
    for (const auto& [name, tensor] : state) {
      const auto found = own.find(name);
      if (found == own.end()) throw std::runtime_error("there is no tensor '" + name + "'");
      if (found->second.sizes() != tensor.sizes()) {
        throw std::runtime_error(c10::str("'", name, "' has the shape ", found->second.sizes(),
                                          ", not ", tensor.sizes()));
      }
    }
    const c10::NoGradGuard no_grad;
    for (const auto& [name, tensor] : state) own.at(name).copy_(tensor);
  }

  void SetTraining(const Object& module, bool on) const override {
    ForAttributes(module, "", [&](const std::string&, c10::ivalue::Object& owner, size_t slot) {
      if (owner.type()->getAttributeName(slot) == "training" && owner.getSlot(slot).isBool()) {
        owner.setSlot(slot, on);
      }
    });
  }
};

const ModuleTrainer module_trainer;

}  // namespace
}  // namespace ptmobile::internal
