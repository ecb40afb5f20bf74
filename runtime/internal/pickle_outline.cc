#include "runtime/internal/pickle_outline.h"

#include <stdexcept>
#include <utility>

namespace ptmobile::internal {
namespace {

// The opcodes that PyTorch's unpickler reads, by their names in Python's pickletools.
enum Opcode : uint8_t {
  kAppend = 'a',
  kAppends = 'e',
  kBinFloat = 'G',
  kBinGet = 'h',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kBinPersId = 'Q',
  kBinPut = 'q',
  kBinUnicode = 'X',
  kBinUnicode8 = 0x8d,
  kBuild = 'b',
  kDict = 'd',
  kEmptyDict = '}',
  kEmptyList = ']',
  kEmptyTuple = ')',
  kGlobal = 'c',
  kList = 'l',
  kLong1 = 0x8a,
  kLongBinGet = 'j',
  kLongBinPut = 'r',
  kMark = '(',
  kNewFalse = 0x89,
  kNewObj = 0x81,
  kNewTrue = 0x88,
  kNone = 'N',
  kProto = 0x80,
  kReduce = 'R',
  kSetItem = 's',
  kSetItems = 'u',
  kStop = '.',
  kTuple = 't',
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
};

void Require(bool condition) {
  if (!condition) throw std::runtime_error("the model is corrupt: it holds a malformed pickle");
}

}  // namespace

PickleOutline::PickleOutline(std::string_view pickle) : rest_(pickle), size_(pickle.size()) {
  for (uint8_t opcode; (opcode = static_cast<uint8_t>(TakeUnsigned(1))) != kStop;) Step(opcode);
  Require(stack_.size() == 1);
}

void PickleOutline::Step(uint8_t opcode) {
  switch (opcode) {
    case kProto:
      Take(1);
      break;
    case kMark:
      marks_.push_back(stack_.size());
      break;
    case kBinPut:
    case kLongBinPut:
      Put(TakeUnsigned(opcode == kBinPut ? 1 : 4));
      break;
    case kBinGet:
    case kLongBinGet:
      Get(TakeUnsigned(opcode == kBinGet ? 1 : 4));
      break;
    case kBinUnicode:
    case kBinUnicode8:
      Push().text = Take(TakeUnsigned(opcode == kBinUnicode ? 4 : 8));
      break;
    case kBinInt1:
    case kBinInt2:
    case kBinInt:
      Push().number =
          static_cast<int32_t>(TakeUnsigned(opcode == kBinInt1 ? 1 : opcode == kBinInt2 ? 2 : 4));
      break;
    case kTuple:
      PushTuple(PopToMark());
      break;
    case kTuple1:
    case kTuple2:
    case kTuple3:
      PushTuple(Pop(opcode - kTuple1 + 1));
      break;
    case kGlobal: {
      std::string name(TakeLine());
      globals_.push_back(name.append(".").append(TakeLine()));
      Push();
      break;
    }
    case kLong1:
    case kBinFloat:
      Take(opcode == kLong1 ? TakeUnsigned(1) : 8);
      Push();
      break;
    case kNone:
    case kNewTrue:
    case kNewFalse:
    case kEmptyTuple:
    case kEmptyList:
    case kEmptyDict:
      Push();
      break;
    case kList:
    case kDict:
      PopToMark();
      Push();
      break;
    case kBinPersId:
      Pop(1);
      Push();
      break;
    // Each of the rest leaves on top a list, a dict or a global, which stands for its result.
    case kAppends:
    case kSetItems:
      PopToMark();
      break;
    case kAppend:
    case kNewObj:
    case kBuild:
    case kReduce:
      Pop(1);
      break;
    case kSetItem:
      Pop(2);
      break;
    default:
      Require(false);
  }
}

std::string_view PickleOutline::Take(uint64_t count) {
  Require(count <= rest_.size());
  const std::string_view taken = rest_.substr(0, static_cast<size_t>(count));
  rest_.remove_prefix(taken.size());
  return taken;
}

std::string_view PickleOutline::TakeLine() {
  const std::string_view line = Take(rest_.find('\n'));
  Take(1);
  return line;
}

uint64_t PickleOutline::TakeUnsigned(int bytes) {
  const std::string_view taken = Take(bytes);
  uint64_t value = 0;
  for (int i = bytes - 1; i >= 0; --i) value = value << 8 | static_cast<uint8_t>(taken[i]);
  return value;
}

PickleOutline::Value& PickleOutline::Push() {
  stack_.push_back(&values_.emplace_back());
  return values_.back();
}

std::vector<const PickleOutline::Value*> PickleOutline::Pop(size_t count) {
  Require(count <= stack_.size());
  std::vector<const Value*> items(stack_.end() - count, stack_.end());
  stack_.resize(stack_.size() - count);
  return items;
}

std::vector<const PickleOutline::Value*> PickleOutline::PopToMark() {
  Require(!marks_.empty() && marks_.back() <= stack_.size());
  const size_t count = stack_.size() - marks_.back();
  marks_.pop_back();
  return Pop(count);
}

void PickleOutline::PushTuple(std::vector<const Value*> items) { Push().items = std::move(items); }

void PickleOutline::Put(uint64_t id) {
  Require(!stack_.empty() && id < size_);
  if (id >= memo_.size()) memo_.resize(static_cast<size_t>(id) + 1);
  memo_[static_cast<size_t>(id)] = stack_.back();
}

void PickleOutline::Get(uint64_t id) {
  Require(id < memo_.size() && memo_[static_cast<size_t>(id)] != nullptr);
  stack_.push_back(memo_[static_cast<size_t>(id)]);
}

}  // namespace ptmobile::internal
