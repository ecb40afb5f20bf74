// Counts and prints the claims of a test program.
#pragma once

#include <algorithm>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "runtime/model.h"

namespace ptmobile::testing {

inline int passed = 0;
inline int failed = 0;

inline void Check(bool condition, const std::string& claim) {
  ++(condition ? passed : failed);
  std::printf("%s %s\n", condition ? "PASS" : "FAIL", claim.c_str());
}

// The message of the Error that `action` throws, or "".
inline std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

inline void CheckThrows(const std::string& claim, const std::vector<std::string>& parts,
                        const std::function<void()>& action) {
  const std::string message = ErrorOf(action);
  const bool named = std::all_of(parts.begin(), parts.end(), [&](const std::string& part) {
    return message.find(part) != message.npos;
  });
  Check(!message.empty() && named, claim + " [" + message + "]");
}

// Prints the count, and gives the exit code.
inline int Verdict() {
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
}

}  // namespace ptmobile::testing
