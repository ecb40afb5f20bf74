// Holds the runners' comparator to the table in examples.py, and checks how arguments get types.
//
//   --examples F

#include "runtime/testing/compare.h"

#include <ATen/core/jit_type.h>
#include <ATen/ops/quantize_per_tensor.h>
#include <c10/core/InferenceMode.h>

#include <stdexcept>
#include <string>

#include "runtime/testing/arguments.h"
#include "runtime/testing/case_file.h"
#include "runtime/testing/command_line.h"
#include "tests/model_api/checks.h"

namespace ptmobile::testing {
namespace {

void CheckExample(const Case& example) {
  c10::IValue got = example.args.at(0);
  if (const auto step = example.args.at(2).toOptional<double>()) {
    got = at::quantize_per_tensor(got.toTensor(), *step, 0, c10::kQInt8);
  }
  const Tolerance tolerance{example.rtol, example.atol, example.args.at(1).toOptional<double>()};
  const auto mismatch = FindMismatch(got, example.expected.value(), tolerance);
  Check(mismatch.has_value() == (example.method == "differ"),
        example.method + ": " + example.origin + " [" + mismatch.value_or("") + "]");
}

std::string Refusal(const c10::IValue& value, const c10::TypePtr& type) {
  try {
    Typed(value, type, "x");
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

void CheckArguments() {
  const auto floats = c10::ListType::create(c10::OptionalType::create(c10::FloatType::get()));
  const auto pair = c10::TupleType::create({floats, c10::DeviceObjType::get()});
  const auto list = [](const std::vector<c10::IValue>& items) {
    c10::impl::GenericList result(c10::AnyType::get());
    for (const c10::IValue& item : items) result.push_back(item);
    return result;
  };
  const c10::IValue typed = Typed(list({list({1, c10::IValue()}), "cpu"}), pair, "x");
  const auto& items = typed.toTupleRef().elements();
  Check(items[0].toListRef()[0].isDouble() && items[0].toListRef()[1].isNone() &&
            *items[0].toList().elementType() == *floats->getElementType() && items[1].isDevice(),
        "values take the declared types at every level");
  Check(Refusal(list({list({"a"}), "cpu"}), pair) == "x[0][0]: here the method takes a number",
        "a misfit is named by its place");
  Check(Refusal(list({}), pair) == "x: here the method takes a tuple of 2, not of 0",
        "a tuple's length is checked");
}

int Main(int argc, char** argv) {
  const c10::InferenceMode guard;
  for (const Case& example : ReadCaseFile(Flags(argc, argv, {"--examples"}).One("--examples"))) {
    CheckExample(example);
  }
  Check(passed + failed > 0, "there are examples");
  CheckArguments();
  return Verdict();
}

}  // namespace
}  // namespace ptmobile::testing

int main(int argc, char** argv) {
  return ptmobile::testing::RunMain(ptmobile::testing::Main, argc, argv);
}
