// Reads the structure of a TorchScript pickle without building anything in it. Private.
//
// PyTorch's unpickler cannot serve to check a model: it reads the weights, and calls the very
// operators and classes that may be missing.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptmobile::internal {

class PickleOutline {
 public:
  // A string, a small integer or a tuple. For any other value, every field is empty.
  struct Value {
    std::string_view text;
    std::optional<int32_t> number;
    std::vector<const Value*> items;
  };

  // `pickle` must outlive this object. Throws if it is malformed.
  explicit PickleOutline(std::string_view pickle);
  PickleOutline(const PickleOutline&) = delete;
  PickleOutline& operator=(const PickleOutline&) = delete;

  const Value& root() const { return *stack_.back(); }

  // The qualified names of the classes and functions that the pickle refers to.
  const std::vector<std::string>& globals() const { return globals_; }

 private:
  void Step(uint8_t opcode);
  std::string_view Take(uint64_t count);
  std::string_view TakeLine();
  uint64_t TakeUnsigned(int bytes);
  Value& Push();
  std::vector<const Value*> Pop(size_t count);
  std::vector<const Value*> PopToMark();
  void PushTuple(std::vector<const Value*> items);
  void Put(uint64_t id);
  void Get(uint64_t id);

  std::string_view rest_;
  const size_t size_;
  std::deque<Value> values_;
  std::vector<const Value*> stack_;
  std::vector<const Value*> memo_;
  std::vector<size_t> marks_;
  std::vector<std::string> globals_;
};

}  // namespace ptmobile::internal
