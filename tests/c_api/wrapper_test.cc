// ptmobile.hpp, on export_model.py's model.

#include <chrono>
#include <cstdio>
#include <functional>
#include <limits>
#include <thread>

#include "runtime/ptmobile.hpp"

namespace {

using ptm::Value;

int failed = 0;

#define CHECK(...) \
  if (!(__VA_ARGS__)) failed += std::printf("FAIL line %d: %s\n", __LINE__, #__VA_ARGS__) > 0

ptmobile_status StatusOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const ptm::Error& error) {
    return error.status();
  }
  return PTMOBILE_OK;
}

void Values(const ptm::Model& model) {
  const Value all = Value::Tuple({Value(), true, 7, 0.5f, "text", Value::List({1, 2}),
                                  Value::Dict({{"key", Value::List({})}})});
  const Value back = model.forward({all});
  CHECK(back.size() == 7 && back[0].kind() == PTMOBILE_NONE && back[1].ToBool());
  CHECK(back[2].ToInt() == 7 && back[3].ToDouble() == 0.5 && back[4].ToString() == "text");
  CHECK(back[5][1].ToInt() == 2 && back[6].key(0).ToString() == "key" && back[6][0].size() == 0);
  CHECK(StatusOf([&] { back[2].ToString(); }) == PTMOBILE_INVALID_ARGUMENT);
  CHECK(StatusOf([&] { model.Call("fail", {"why"}); }) == PTMOBILE_FAILED);
}

void Tensors(const ptm::Model& model) {
  std::vector<float> numbers = {1, 2, 3, 4, 5, 6};
  const float* const memory = numbers.data();
  const Value moved = model.forward({Value::Tensor(std::move(numbers), {2, 3})});
  CHECK(moved.tensor().data == memory && moved.shape() == ptm::Shape{2, 3});
  CHECK(moved.ToVector<float>() == std::vector<float>{1, 2, 3, 4, 5, 6});
  CHECK(StatusOf([&] { moved.ToVector<int32_t>(); }) == PTMOBILE_INVALID_ARGUMENT);
  CHECK(StatusOf([] { Value::Tensor<float>({1, 2}, {3}); }) == PTMOBILE_INVALID_ARGUMENT);

  bool mask[] = {true, false};
  CHECK(model.forward({Value::View(mask, 2, {2})}).ToVector<bool>() == std::vector{true, false});
}

void Cancelling(const ptm::Model& model) {
  ptm::Cancellation cancellation;
  std::thread other([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    cancellation.Cancel();
  });
  const Value forever = std::numeric_limits<int64_t>::max();
  CHECK(StatusOf([&] { model.Call("idle_loop", {forever}, &cancellation); }) == PTMOBILE_CANCELLED);
  other.join();
  CHECK(model.Call("idle_loop", {3}).ToInt() == 2);
}

}  // namespace

int main(int, char** argv) {
  ptm::LoadOptions options;
  options.extra_files = {"note.txt"};
  const ptm::Model model = ptm::Model::FromFile(argv[1], options);
  CHECK(model.ExtraFiles().at("note.txt") == std::string("a\0b", 3));
  CHECK(model.Methods().front() == "busy_loop" && ptm::Model::MissingOperators(argv[1]).empty());
  CHECK(StatusOf([] { ptm::Model::FromMemory("junk", 4); }) == PTMOBILE_FAILED);
  ptm::Model::SetThreadCount(1);
  CHECK(ptm::Model::ThreadCount() == 1);
  Values(model);
  Tensors(model);
  Cancelling(model);
  std::printf("%d failed\n", failed);
  return failed != 0;
}
