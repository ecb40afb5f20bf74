// Generates quantized inputs, and compares an operator's result with that of its float twin.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace ptmobile::testing {

using Arguments = std::vector<c10::IValue>;
using Sizes = std::vector<int64_t>;

// All draw from one seeded generator.
int64_t Between(int64_t least, int64_t most);
bool OneIn(int64_t count);
Sizes Several(int64_t count, int64_t least, int64_t most);

// How a tensor's integers stand for numbers.
struct Grid {
  at::ScalarType dtype;
  double scale;
  int64_t zero_point;

  int64_t lowest() const { return dtype == at::kQInt8 ? -128 : 0; }
};

at::ScalarType AnyDtype();

// Its scale is within a factor of four of `scale`, or now and then very far from it.
Grid AnyGrid(at::ScalarType dtype, double scale);

// Random values in a random layout, sometimes in memory with no spare bytes around it.
at::Tensor Quantized(const Sizes& sizes, const Grid& grid);

// A contiguous float tensor of `value(0)`, `value(1)` and so on.
at::Tensor Floats(const Sizes& sizes, const std::function<float(int64_t)>& value);

// Calls an operator, such as "aten::add.Tensor", and gives all its results.
Arguments CallForAll(const std::string& name, Arguments arguments);
at::Tensor Call(const std::string& name, Arguments arguments);

// Calls it with every quantized or float tensor as doubles, which only ATen's plain kernels take.
at::Tensor CallPlain(const std::string& name, Arguments arguments);

struct Tolerance {
  double steps = 0.51;  // Of a quantized result's scale.
  double absolute = 0;
};

// Expects the operator to refuse its arguments if `plain` throws, and else to give the same values,
// as far as the range of a quantized result holds them.
void Compare(const std::string& name, const Arguments& arguments,
             const std::function<at::Tensor()>& plain, Tolerance tolerance = {});

void Expect(bool condition, const std::string& claim);

// Prints the counts for each operator, and gives the exit code.
int Verdict();

}  // namespace ptmobile::testing
