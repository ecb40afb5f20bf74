#include "runtime/jit/operators.h"

#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <set>
#include <utility>

#include "runtime/internal/hooks.h"

namespace ptmobile::internal {
namespace {

std::set<std::string>& OnlyDeclared() {
  static auto* const names = new std::set<std::string>;  // Never destroyed: threads outlive main.
  return *names;
}

void Declare(const std::string& name, c10::Symbol symbol, std::string_view schema) {
  const char* const kept = OnlyDeclared().insert(name).first->c_str();
  const auto aliasing = torch::jit::aliasAnalysisHasSpecialCaseFor(symbol)
                            ? c10::AliasAnalysisKind::INTERNAL_SPECIAL_CASE
                            : c10::AliasAnalysisKind::FROM_SCHEMA;
  torch::jit::Operation fail([kept](torch::jit::Stack&) { MissingCode(kept); });
  torch::jit::registerOperator({std::string(schema), std::move(fail), aliasing});
}

}  // namespace

void DeclareOperators(std::string_view schemas) {
  while (!schemas.empty()) {
    const std::string_view schema = schemas.substr(0, schemas.find('\n'));
    schemas.remove_prefix(std::min(schema.size() + 1, schemas.size()));
    const std::string name(schema.substr(0, schema.find('(')));
    const size_t dot = name.find('.');
    const c10::OperatorName parts(name.substr(0, dot), dot == name.npos ? "" : name.substr(dot + 1));
    const c10::Symbol symbol = c10::Symbol::fromQualString(parts.name);
    if (!torch::jit::findOperatorFor(parts)) Declare(name, symbol, schema);

    // The registry has no way to set an order, so each overload in turn goes to its list's end.
    using Overloads = std::vector<std::shared_ptr<torch::jit::Operator>>;
    auto& overloads = const_cast<Overloads&>(torch::jit::getAllOperatorsFor(symbol));
    const auto found = std::find(overloads.begin(), overloads.end(),
                                 torch::jit::findOperatorFor(parts));
    std::rotate(found, found + 1, overloads.end());
  }
}

bool IsOnlyDeclared(const std::string& name) { return OnlyDeclared().count(name) > 0; }

}  // namespace ptmobile::internal
