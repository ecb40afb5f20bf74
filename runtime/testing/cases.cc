#include "runtime/testing/cases.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "runtime/testing/arguments.h"

namespace ptmobile::testing {
namespace {

void AddBundled(const Model& model, const std::string& getter, const std::string& method,
                std::vector<Case>& cases) {
  const c10::IValue inputs = model.Call(getter, {});
  const std::runtime_error malformed("the model's " + getter + " must return a list of tuples");
  if (!inputs.isList()) throw malformed;
  size_t index = 0;
  for (const c10::IValue& args : inputs.toListRef()) {
    if (!args.isTuple()) throw malformed;
    cases.push_back({"bundled input " + std::to_string(++index), method,
                     args.toTupleRef().elements().vec()});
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

// An unknown method and surplus arguments are for the call to report.
void TypeArguments(const Model& model, Case& test) {
  const std::vector<std::string> methods = model.Methods();
  const bool known = std::find(methods.begin(), methods.end(), test.method) != methods.end();
  const c10::FunctionSchema* schema = known ? model.Schema(test.method) : nullptr;
  for (size_t i = 0; i < test.args.size(); ++i) {
    const bool declared = schema != nullptr && i + 1 < schema->arguments().size();
    test.args[i] = Typed(test.args[i], declared ? schema->arguments()[i + 1].type() : nullptr,
                         "args[" + std::to_string(i) + "] of " + test.origin);
  }
}

}  // namespace

std::vector<Case> GatherCases(const Model& model, const std::string& path) {
  return GatherCases(model, ReadCaseFile(path));
}

std::vector<Case> GatherCases(const Model& model, std::vector<Case> cases) {
  if (!cases.empty() && !cases[0].bundled) {
    for (Case& test : cases) TypeArguments(model, test);
    return cases;
  }
  std::vector<Case> bundled = BundledCases(model);
  if (!cases.empty() && cases.size() != bundled.size()) {
    throw std::runtime_error("the model has " + std::to_string(bundled.size()) +
                             " bundled inputs, so `expected` must have as many files, not " +
                             std::to_string(cases.size()));
  }
  for (size_t i = 0; i < cases.size(); ++i) {
    bundled[i].expected = cases[i].expected;
    bundled[i].flat = cases[i].flat;
  }
  return bundled;
}

std::optional<std::string> CheckResult(const Case& test, const c10::IValue& result,
                                       Tolerance tolerance) {
  if (!test.expected) return std::nullopt;
  if (test.rtol || test.atol) {
    tolerance = {test.rtol ? test.rtol : tolerance.rtol, test.atol ? test.atol : tolerance.atol};
  }
  if (!test.flat) return FindMismatch(result, *test.expected, tolerance);

  std::vector<c10::IValue> leaves;
  Flatten(result, leaves);
  const c10::ArrayRef<c10::IValue> wanted = test.expected->toListRef();
  if (leaves.size() == 1 && wanted.size() == 1) return FindMismatch(leaves[0], wanted[0], tolerance);
  return FindMismatch(c10::ivalue::Tuple::create(std::move(leaves)), *test.expected, tolerance);
}

}  // namespace ptmobile::testing
