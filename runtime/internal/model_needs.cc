#include "runtime/internal/model_needs.h"

#include <caffe2/serialize/inline_container.h>
#include <caffe2/serialize/versions.h>

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "runtime/internal/extensions.h"
#include "runtime/internal/flatbuffer_check.h"
#include "runtime/internal/pickle_outline.h"

namespace ptmobile::internal {
namespace {

using caffe2::serialize::PyTorchStreamReader;
using Value = PickleOutline::Value;

void CheckBytecodeVersion(int64_t version) {
  constexpr int64_t kMin = caffe2::serialize::kMinSupportedBytecodeVersion;
  constexpr int64_t kMax = caffe2::serialize::kMaxSupportedBytecodeVersion;
  if (version < kMin || version > kMax) {
    throw std::runtime_error("the model has bytecode version " + std::to_string(version) +
                             ", and this runtime reads " + std::to_string(kMin) + " to " +
                             std::to_string(kMax) + ". Save it again with PyTorch 2.6.");
  }
}

std::string ReadRecord(PyTorchStreamReader& archive, const std::string& name) {
  const auto [data, size] = archive.getRecord(name);
  return size == 0 ? std::string() : std::string(static_cast<const char*>(data.get()), size);
}

const Value& Item(const Value& tuple, size_t index) {
  if (index >= tuple.items.size()) {
    throw std::runtime_error("the model is corrupt: its bytecode is malformed");
  }
  return *tuple.items[index];
}

// The pickle holds (version, function...), and a function is (name, ((table name, rows)...), ...).
void ReadBytecode(std::string_view pickle, ModelNeeds& needs) {
  const PickleOutline outline(pickle);
  const Value& root = outline.root();
  CheckBytecodeVersion(Item(root, 0).number.value_or(3));  // Version 3 recorded no number.
  for (size_t i = 1; i < root.items.size(); ++i) {
    for (const Value* table : Item(*root.items[i], 1).items) {
      const std::string_view name = Item(*table, 0).text;
      for (const Value* row : Item(*table, 1).items) {
        if (name == "operators") needs.AddOperator(Item(*row, 0).text, Item(*row, 1).text);
        if (name == "types") needs.AddClasses(row->text);
      }
    }
  }
  for (const std::string& name : outline.globals()) needs.AddClasses(name);
}

void AddStoredClasses(PyTorchStreamReader& archive, const char* record, ModelNeeds& needs) {
  const std::string pickle = ReadRecord(archive, record);
  const PickleOutline outline(pickle);
  for (const std::string& name : outline.globals()) needs.AddClasses(name);
}

ModelNeeds ReadZip(const ModelBytes& bytes, const std::vector<std::string>& extra_files) {
  PyTorchStreamReader archive(std::make_shared<ModelBytes>(bytes));
  ModelNeeds needs;
  needs.operator_version = archive.version();
  if (archive.hasRecord("bytecode.pkl")) {
    ReadBytecode(ReadRecord(archive, "bytecode.pkl"), needs);
  } else if (jit == nullptr) {
    throw std::runtime_error(
        "the archive has no bytecode.pkl, so it is not a lite interpreter model. If it comes from "
        "torch.jit.save, convert it with pt_mobile_model or _save_for_lite_interpreter, or build "
        "the runtime with runtime = \"jit\".");
  } else if (!archive.hasRecord("constants.pkl")) {
    throw std::runtime_error("the archive holds no code. Save the model with torch.jit.save.");
  } else {
    needs.is_script = true;
    needs.operators = jit->AbsentNames(archive);
    AddStoredClasses(archive, "constants.pkl", needs);
  }
  AddStoredClasses(archive, "data.pkl", needs);
  for (const std::string& name : extra_files) {
    const std::string record = "extra/" + name;
    if (archive.hasRecord(record)) needs.extra_files[name] = ReadRecord(archive, record);
  }
  return needs;
}

ModelNeeds ReadFlatbuffer(const ModelBytes& bytes, const std::vector<std::string>& extra_files) {
  const std::shared_ptr<const char> data = bytes.View();
  const flat::Module& module = VerifiedModule(data.get(), bytes.size());
  CheckBytecodeVersion(module.bytecode_version());

  ModelNeeds needs;
  needs.operator_version = module.operator_version();
  CheckModule(module, needs);
  if (module.extra_files() != nullptr) {
    for (const flat::ExtraFile* file : *module.extra_files()) {
      const auto wanted = std::find(extra_files.begin(), extra_files.end(), Text(file->name()));
      if (wanted != extra_files.end()) needs.extra_files[*wanted] = Text(file->content());
    }
  }
  return needs;
}

}  // namespace

void ModelNeeds::AddOperator(std::string_view name, std::string_view overload) {
  std::string full(name);
  if (!overload.empty()) full.append(".").append(overload);
  operators.insert(std::move(full));
}

void ModelNeeds::AddClasses(std::string_view type) {
  for (size_t start; (start = type.find("__torch__.torch.classes.")) != type.npos;) {
    type.remove_prefix(start);
    const std::string_view name = type.substr(0, type.find_first_of("[], "));
    classes.emplace(name);
    type.remove_prefix(name.size());
  }
}

ModelNeeds ReadNeeds(const ModelBytes& bytes, const std::vector<std::string>& extra_files) {
  return bytes.is_flatbuffer() ? ReadFlatbuffer(bytes, extra_files) : ReadZip(bytes, extra_files);
}

}  // namespace ptmobile::internal
