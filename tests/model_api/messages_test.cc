// The runtime's checks give the messages that PyTorch's own macros give.

#include "runtime/stubs/messages.h"
// That comes before every header that has a check.
#include <c10/core/ScalarType.h>
#include <c10/util/ArrayRef.h>

#include <cstdint>
#include <iomanip>
#include <optional>

#include "tests/model_api/checks.h"

namespace ptmobile::testing {
namespace {

template <class Thrown = c10::Error>
std::string MessageOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Thrown& error) {
    return error.what_without_backtrace();
  }
  return "";
}

template <class... Args>
void CheckJoins(const Args&... args) {
  std::ostringstream upstream;
  c10::detail::_str(upstream, args...);
  Check(c10::str(args...) == upstream.str(), "str gives " + upstream.str());
  // An error's message is a C string.
  const std::string message = MessageOf([&] { TORCH_CHECK(false, args...); });
  Check(message == upstream.str().c_str(), "a check gives it too");
}

void CheckAll() {
  char buffer[] = "buffer";
  const int64_t sizes[] = {2, 3};
  CheckJoins("%s%n", std::string("a\0b", 3), buffer, &buffer[1], std::string_view("view"));
  CheckJoins(INT64_MIN, ' ', UINT64_MAX, ' ', int16_t{-3}, ' ', uint32_t{4000000000}, true);
  CheckJoins(uint8_t{65}, int8_t{66}, 0.1f, ' ', 1e300, std::setw(4), 7, std::hex, 255);
  CheckJoins(c10::IntArrayRef(sizes), c10::kHalf, std::optional<int>(), std::optional<int>(5));
  CheckJoins(1, 2.5, "3", 4, 5.5, "6", 7, 8.5, "9", c10::kInt, 11, 12.5, "13", c10::kBool, 15);

  int evaluated = 0;
  TORCH_CHECK(sizes[0] == 2, "never ", ++evaluated);
  Check(evaluated == 0, "a check that holds evaluates no argument");
  Check(MessageOf([&] { TORCH_CHECK(sizes[0] > 5); }) ==
            "Expected sizes[0] > 5 to be true, but got false.",
        "a check with no message names its condition");
  Check(MessageOf<c10::IndexError>([] { TORCH_CHECK_INDEX(false, "at ", 3); }) == "at 3",
        "a check keeps its type of error");
  const std::string assertion = MessageOf([&] { TORCH_INTERNAL_ASSERT(sizes[1] < 0, "was ", 3); });
  Check(assertion.find("sizes[1] < 0 INTERNAL ASSERT FAILED at \"" __FILE__ "\":") == 0 &&
            assertion.rfind(". was 3") == assertion.size() - 7,
        "an assertion names its condition and its place: " + assertion);
}

}  // namespace
}  // namespace ptmobile::testing

int main() {
  ptmobile::testing::CheckAll();
  return ptmobile::testing::Verdict();
}
