// The bytes of a model, in a file or in memory. Private.
#pragma once

#include <caffe2/serialize/read_adapter_interface.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace ptmobile::internal {

// Copies share one open file, so that a model is checked and loaded from the same bytes even if
// its path is replaced meanwhile. The constructors throw unless the bytes start like a model.
class ModelBytes final : public caffe2::serialize::ReadAdapterInterface {
 public:
  explicit ModelBytes(const std::string& path);
  ModelBytes(const void* data, size_t size);  // Borrows `data`.

  size_t size() const override { return size_; }
  size_t read(uint64_t position, void* buffer, size_t count, const char* what) const override;

  bool is_flatbuffer() const { return is_flatbuffer_; }  // Otherwise it is a zip archive.

  // All the bytes, aligned for a flatbuffer. View may borrow the caller's memory. Own never does,
  // and can be written to: a model may update its tensors in place.
  std::shared_ptr<const char> View() const;
  std::shared_ptr<char> Own() const;

 private:
  struct File;

  void DetectFormat();

  std::shared_ptr<File> file_;
  const char* memory_ = nullptr;
  size_t size_ = 0;
  bool is_flatbuffer_ = false;
};

}  // namespace ptmobile::internal
