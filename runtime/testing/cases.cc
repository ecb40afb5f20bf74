#include "runtime/testing/cases.h"

#include <stdexcept>
#include <string_view>
#include <utility>

#include "runtime/testing/case_file.h"
#include "runtime/testing/npy.h"

namespace ptmobile::testing {
namespace {

bool EndsWith(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

void AddBundled(const Model& model, const std::string& getter, const std::string& method,
                std::vector<Case>& cases) {
  const c10::IValue inputs = model.Call(getter, {});
  const std::runtime_error malformed("the model's " + getter + " must return a list of tuples");
  if (!inputs.isList()) throw malformed;
  size_t index = 0;
  for (const c10::IValue& args : inputs.toListRef()) {
    if (!args.isTuple()) throw malformed;
    Case& added = cases.emplace_back();
    added.name = "bundled input " + std::to_string(index++);
    added.method = method;
    added.args = args.toTupleRef().elements().vec();
  }
}

// torch.utils.bundled_inputs adds a getter for each method. Its first releases added one, for
// `forward`, under another name.
std::vector<Case> BundledCases(const Model& model) {
  const std::string prefix = "get_all_bundled_inputs_for_";
  const std::string forward_getter = "get_all_bundled_inputs";
  std::vector<Case> cases;
  bool has_forward_getter = false;
  for (const std::string& name : model.Methods()) {
    if (name.rfind(prefix, 0) == 0) AddBundled(model, name, name.substr(prefix.size()), cases);
    has_forward_getter = has_forward_getter || name == forward_getter;
  }
  if (cases.empty() && has_forward_getter) AddBundled(model, forward_getter, "forward", cases);
  if (cases.empty()) {
    throw std::runtime_error(
        "there is nothing to run: no inputs were given, and the model has no bundled inputs. Set "
        "`inputs` to .npy files or JSON case files.");
  }
  return cases;
}

void Flatten(const c10::IValue& value, std::vector<c10::IValue>& leaves) {
  if (value.isTuple()) {
    for (const c10::IValue& item : value.toTupleRef().elements()) Flatten(item, leaves);
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) Flatten(item, leaves);
  } else {
    leaves.push_back(value);
  }
}

}  // namespace

std::vector<Case> GatherCases(const Model& model, const std::vector<std::string>& inputs,
                              const std::vector<std::string>& expected) {
  if (inputs.empty() && expected.empty()) return BundledCases(model);
  std::vector<Case> cases;
  Case arrays;
  for (const std::string& path : inputs) {
    if (EndsWith(path, ".npy")) {
      arrays.name += (arrays.name.empty() ? "" : ", ") + path;
      arrays.args.emplace_back(ReadNpy(path));
    } else if (EndsWith(path, ".json")) {
      for (Case& read : ReadCaseFile(path, model)) cases.push_back(std::move(read));
    } else {
      throw std::runtime_error(path + ": an input must be a .npy file or a .json case file");
    }
  }
  for (const std::string& path : expected) {
    if (arrays.args.empty()) {
      throw std::runtime_error(path +
                               ": `expected` goes with .npy inputs, and there are none. Add them, "
                               "or put \"expected\" in a JSON case.");
    }
    arrays.expected_leaves.emplace_back(ReadNpy(path));
  }
  if (!arrays.args.empty()) cases.insert(cases.begin(), std::move(arrays));
  return cases;
}

std::optional<std::string> CheckResult(const Case& test, const c10::IValue& result,
                                       const Tolerance& tolerance) {
  const Tolerance own{test.rtol.value_or(tolerance.rtol), test.atol.value_or(tolerance.atol)};
  if (test.expected) return FindMismatch(result, *test.expected, own);
  if (test.expected_leaves.empty()) return std::nullopt;

  std::vector<c10::IValue> leaves;
  Flatten(result, leaves);
  if (leaves.size() != test.expected_leaves.size()) {
    return "result: got " + std::to_string(leaves.size()) + " values, expected " +
           std::to_string(test.expected_leaves.size());
  }
  if (leaves.size() == 1) return FindMismatch(leaves[0], test.expected_leaves[0], own);
  return FindMismatch(c10::ivalue::Tuple::create(std::move(leaves)),
                      c10::ivalue::Tuple::create(test.expected_leaves), own);
}

}  // namespace ptmobile::testing
