#include "runtime/testing/trace.h"

#include <cctype>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace ptmobile::testing {
namespace {

std::string OperatorName(const char* name, const char* overload) {
  return overload == nullptr || *overload == '\0' ? name : std::string(name) + "." + overload;
}

// Whether YAML reads `text`, unquoted, as that very string.
bool IsPlain(const std::string& text) {
  static const std::set<std::string> kReserved = {"y",     "n",  "yes", "no",  "true",
                                                  "false", "on", "off", "null"};
  std::string lower;
  for (unsigned char c : text) {
    if (!std::isalnum(c) && c != '_' && c != '.' && c != ':') return false;
    lower += static_cast<char>(std::tolower(c));
  }
  return !lower.empty() && (std::isalpha(lower[0]) || lower[0] == '_') && lower.back() != ':' &&
         kReserved.count(lower) == 0;
}

std::string Scalar(const std::string& text) {
  if (IsPlain(text)) return text;
  std::string quoted = "\"";
  for (unsigned char c : text) {
    if (c < ' ' || c == 0x7f) {
      char escape[8];
      std::snprintf(escape, sizeof(escape), "\\x%02x", c);
      quoted += escape;
      continue;
    }
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<char>(c);
  }
  return quoted + '"';
}

std::string Sequence(const std::string& key, const std::set<std::string>& items,
                     const std::string& indent = "") {
  std::string yaml = indent + Scalar(key) + (items.empty() ? ": []\n" : ":\n");
  for (const std::string& item : items) yaml += indent + "- " + Scalar(item) + "\n";
  return yaml;
}

std::string Operator(const std::string& name, bool is_root) {
  return "  " + Scalar(name) + ":\n    is_used_for_training: false\n    is_root_operator: " +
         (is_root ? "true" : "false") + "\n    include_all_overloads: false\n";
}

}  // namespace

void Trace::Record(internal::Event event, const char* name, const char* detail) {
  const std::lock_guard<std::mutex> lock(mutex_);
  switch (event) {
    case internal::Event::kRootOperator:
      root_operators_.insert(OperatorName(name, detail));
      break;
    case internal::Event::kOperator:
      called_operators_.insert(OperatorName(name, detail));
      break;
    case internal::Event::kKernelDtype:
      kernel_dtypes_[name].insert(detail);
      break;
    case internal::Event::kCustomClass:
      custom_classes_.insert(name);
      break;
    case internal::Event::kBuildFeature:
      build_features_.insert(name);
      break;
  }
}

void Trace::Expect(const std::string& needs_json) {
  const std::lock_guard<std::mutex> lock(mutex_);
  nlohmann::json::parse(needs_json).at(0).at("roots").get_to(expected_operators_);
}

std::string Trace::ToYaml() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  std::string yaml = "include_all_non_op_selectives: false\n";
  std::set<std::string> notes;
  for (const std::string& name : expected_operators_) {
    if (root_operators_.count(name) == 0) notes.insert("never_ran=" + name);
  }
  if (!notes.empty()) yaml += Sequence("debug_info", notes);
  yaml += Sequence("build_features", build_features_);
  yaml += root_operators_.empty() && called_operators_.empty() ? "operators: {}\n" : "operators:\n";
  for (const std::string& name : root_operators_) yaml += Operator(name, /*is_root=*/true);
  for (const std::string& name : called_operators_) {
    if (root_operators_.count(name) == 0) yaml += Operator(name, /*is_root=*/false);
  }
  yaml += kernel_dtypes_.empty() ? "kernel_metadata: {}\n" : "kernel_metadata:\n";
  for (const auto& [tag, dtypes] : kernel_dtypes_) yaml += Sequence(tag, dtypes, "  ");
  return yaml + Sequence("custom_classes", custom_classes_);
}

}  // namespace ptmobile::testing
