// Whole-file reading and writing. Errors are std::runtime_error, and name the file.
#pragma once

#include <string>
#include <string_view>

namespace ptmobile::testing {

std::string ReadFile(const std::string& path);

// Writes all of `contents` or nothing.
void WriteFile(const std::string& path, std::string_view contents);

}  // namespace ptmobile::testing
