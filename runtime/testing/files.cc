#include "runtime/testing/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace ptmobile::testing {
namespace {

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void Fail(const std::string& path, const char* action, int code) {
  throw std::runtime_error(path + ": cannot " + action + " the file: " + std::strerror(code));
}

}  // namespace

std::string ReadFile(const std::string& path) {
  const std::unique_ptr<std::FILE, Closer> file(std::fopen(path.c_str(), "rb"));
  if (!file) Fail(path, "open", errno);
  std::string contents;
  char chunk[1 << 14];
  while (const size_t count = std::fread(chunk, 1, sizeof(chunk), file.get())) {
    contents.append(chunk, count);
  }
  if (std::ferror(file.get())) Fail(path, "read", errno);
  return contents;
}

void WriteFile(const std::string& path, std::string_view contents) {
  const std::string temporary = path + ".tmp" + std::to_string(getpid());
  std::FILE* file = std::fopen(temporary.c_str(), "wb");
  if (file == nullptr) Fail(path, "create", errno);
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  if (std::fclose(file) != 0 || !written || std::rename(temporary.c_str(), path.c_str()) != 0) {
    const int code = errno;
    std::remove(temporary.c_str());
    Fail(path, "write", code);
  }
}

}  // namespace ptmobile::testing
