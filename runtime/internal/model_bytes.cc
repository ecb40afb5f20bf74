#include "runtime/internal/model_bytes.h"

#include <c10/core/alignment.h>
#include <c10/core/impl/alloc_cpu.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace ptmobile::internal {
namespace {

constexpr size_t kFlatbufferAlignment = 16;
static_assert(c10::gAlignment % kFlatbufferAlignment == 0);

[[noreturn]] void ThrowErrno(const char* action) {
  const int code = errno;
  throw std::runtime_error(std::string("cannot ") + action + " the file: " + std::strerror(code));
}

}  // namespace

struct ModelBytes::File {
  explicit File(const std::string& path) : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor < 0) ThrowErrno("open");
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor); }

  const int descriptor;
};

ModelBytes::ModelBytes(const std::string& path) : file_(std::make_shared<File>(path)) {
  struct stat status;
  if (fstat(file_->descriptor, &status) != 0) ThrowErrno("examine");
  if (!S_ISREG(status.st_mode)) throw std::runtime_error("this is not a regular file");
  if (static_cast<uint64_t>(status.st_size) > PTRDIFF_MAX) {
    throw std::runtime_error("the file is too large for this platform");
  }
  size_ = static_cast<size_t>(status.st_size);
  DetectFormat();
}

ModelBytes::ModelBytes(const void* data, size_t size)
    : memory_(static_cast<const char*>(data)), size_(size) {
  if (data == nullptr && size > 0) throw std::runtime_error("the pointer is null");
  DetectFormat();
}

void ModelBytes::DetectFormat() {
  char header[8];
  if (size_ < sizeof(header)) {
    throw std::runtime_error("the model is truncated: it has only " + std::to_string(size_) +
                             " bytes. Copy or download it again.");
  }
  if (read(0, header, sizeof(header), "") != sizeof(header)) ThrowErrno("read");
  is_flatbuffer_ = std::memcmp(header + 4, "PTMF", 4) == 0;
  if (!is_flatbuffer_ && std::memcmp(header, "PK\3\4", 4) != 0) {
    throw std::runtime_error(
        "this is not a model, or it is corrupt: it starts like neither a zip archive nor a "
        "PyTorch flatbuffer");
  }
}

// The zip reader is C code, so a failure is a short count and not an exception.
size_t ModelBytes::read(uint64_t position, void* buffer, size_t count, const char*) const {
  if (position >= size_ || count == 0) return 0;
  const size_t start = static_cast<size_t>(position);
  count = std::min(count, size_ - start);
  if (!file_) {
    std::memcpy(buffer, memory_ + start, count);
    return count;
  }
  size_t done = 0;
  while (done < count) {
    const ssize_t got = pread(file_->descriptor, static_cast<char*>(buffer) + done, count - done,
                              static_cast<off_t>(start + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    done += static_cast<size_t>(got);
  }
  return done;
}

std::shared_ptr<const char> ModelBytes::View() const {
  if (!file_ && reinterpret_cast<uintptr_t>(memory_) % kFlatbufferAlignment == 0) {
    return {std::shared_ptr<const char>(), memory_};
  }
  return Own();
}

std::shared_ptr<char> ModelBytes::Own() const {
  if (!file_) {
    std::shared_ptr<char> copy(static_cast<char*>(c10::alloc_cpu(size_)), c10::free_cpu);
    std::memcpy(copy.get(), memory_, size_);
    return copy;
  }
  void* mapping = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE, file_->descriptor, 0);
  if (mapping == MAP_FAILED) ThrowErrno("map");
  return {static_cast<char*>(mapping), [size = size_](char* start) { munmap(start, size); }};
}

}  // namespace ptmobile::internal
