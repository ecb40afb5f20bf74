#include "runtime/testing/command_line.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace ptmobile::testing {
namespace {

bool Contains(std::initializer_list<std::string_view> names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

int ParseCount(const std::string& name, const std::string& text) {
  int count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1) {
    throw std::runtime_error(name + " takes a whole number above zero, not '" + text + "'");
  }
  return count;
}

}  // namespace

Flags::Flags(int argc, char** argv, std::initializer_list<std::string_view> with_values,
             std::initializer_list<std::string_view> switches) {
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    if (Contains(switches, word)) {
      values_[word].emplace_back();
    } else if (!Contains(with_values, name)) {
      std::string message = "unknown argument '" + word + "'. The flags are:";
      for (std::string_view known : with_values) message.append(" ").append(known);
      for (std::string_view known : switches) message.append(" ").append(known);
      throw std::runtime_error(message);
    } else if (equals != word.npos) {
      values_[name].push_back(word.substr(equals + 1));
    } else if (++i < argc) {
      values_[name].push_back(argv[i]);
    } else {
      throw std::runtime_error(name + " needs a value");
    }
  }
}

std::vector<std::string> Flags::All(const std::string& name) const {
  return Has(name) ? values_.at(name) : std::vector<std::string>();
}

std::string Flags::One(const std::string& name) const {
  const std::vector<std::string> values = All(name);
  if (values.empty()) throw std::runtime_error(name + " is required");
  if (values.size() > 1) throw std::runtime_error(name + " may be given only once");
  return values[0];
}

std::vector<int> Flags::Counts(const std::string& name) const {
  std::vector<int> counts;
  for (const std::string& text : All(name)) counts.push_back(ParseCount(name, text));
  return counts;
}

int Flags::Count(const std::string& name, int fallback) const {
  return Has(name) ? ParseCount(name, One(name)) : fallback;
}

std::optional<double> Flags::Number(const std::string& name) const {
  if (!Has(name)) return std::nullopt;
  const std::string text = One(name);
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(number) || number < 0) {
    throw std::runtime_error(name + " takes a number that is not negative, not '" + text + "'");
  }
  return number;
}

int RunMain(int (*body)(int, char**), int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // Keeps a log's two streams in order.
  try {
    return body(argc, argv);
  } catch (const c10::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what_without_backtrace());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  } catch (...) {
    std::fprintf(stderr, "error: an exception that is not a std::exception\n");
  }
  return 1;
}

}  // namespace ptmobile::testing
