// Flags and error reporting for the programs in this folder.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptmobile::testing {

// Reads `--name value`, `--name=value` and switches. Misuse throws std::runtime_error.
class Flags {
 public:
  Flags(int argc, char** argv, std::initializer_list<std::string_view> with_values,
        std::initializer_list<std::string_view> switches = {});

  bool Has(const std::string& name) const { return values_.count(name) > 0; }
  std::vector<std::string> All(const std::string& name) const;
  std::string One(const std::string& name) const;

  // Whole numbers above zero.
  std::vector<int> Counts(const std::string& name) const;
  int Count(const std::string& name, int fallback) const;

  // A finite number that is not negative.
  std::optional<double> Number(const std::string& name) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

// Returns what `body` does. If it throws, prints one message and returns 1.
int RunMain(int (*body)(int, char**), int argc, char** argv);

}  // namespace ptmobile::testing
