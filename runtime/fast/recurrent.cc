// Float LSTMs and GRUs. Weights are packed once for a whole sequence, and the inputs of all its
// steps go through one product.

#include "runtime/fast/matrices.h"
#include "runtime/fast/prepacked.h"
#include "runtime/fast/vectors.h"

namespace ptmobile::fast {
namespace {

// Each cell is given the sums of its gates from the input and from the state, and may overwrite
// both.
struct Lstm {
  static constexpr int64_t kGates = 4, kStates = 2;

  static void Step(size_t size, float* gates, float* from_state, float* hidden, float* cell) {
    float *const in = gates, *const forget = in + size, *const fresh = forget + size;
    float* const out = fresh + size;
    Add::Run(kGates * size, gates, from_state, gates);
    Sigmoid(2 * size, in, in);
    Tanh(size, fresh, fresh);
    Sigmoid(size, out, out);
    for (size_t i = 0; i < size; ++i) cell[i] = forget[i] * cell[i] + in[i] * fresh[i];
    Tanh(size, cell, hidden);
    for (size_t i = 0; i < size; ++i) hidden[i] *= out[i];
  }
};

struct Gru {
  static constexpr int64_t kGates = 3, kStates = 1;

  static void Step(size_t size, float* gates, float* from_state, float* hidden, float*) {
    float *const reset = gates, *const keep = reset + size, *const fresh = keep + size;
    Add::Run(2 * size, gates, from_state, gates);
    Sigmoid(2 * size, gates, gates);
    for (size_t i = 0; i < size; ++i) fresh[i] += reset[i] * from_state[2 * size + i];
    Tanh(size, fresh, fresh);
    for (size_t i = 0; i < size; ++i) hidden[i] = (hidden[i] - fresh[i]) * keep[i] + fresh[i];
  }
};

struct Call {
  explicit Call(c10::ArrayRef<c10::IValue> arguments)
      : input(arguments[0].toTensor()),
        states(arguments[1].isTensor() ? std::vector{arguments[1].toTensor()}
                                       : arguments[1].toTensorVector()),
        weights(arguments[2].toTensorVector()),
        each(arguments[3].toBool() ? 4 : 2),
        layers(arguments[4].toInt()),
        drops(arguments[5].toDouble() != 0 && arguments[6].toBool()),
        directions(arguments[7].toBool() ? 2 : 1),
        batch_first(arguments[8].toBool()) {}

  static constexpr size_t kArguments = 9;

  at::Tensor input;
  std::vector<at::Tensor> states, weights;
  size_t each;  // The weights of one direction of a layer: two matrices, and then their biases.
  int64_t layers;
  bool drops;
  int64_t directions;
  bool batch_first;
};

// PyTorch's own code runs, or refuses, whatever is unusual.
template <class Cell>
Outcome Judge(const Call& call) {
  const auto floats = [](const std::vector<at::Tensor>& tensors) {
    return std::all_of(tensors.begin(), tensors.end(), IsPlainFloat);
  };
  if (!IsPlainFloat(call.input) || !floats(call.states) || !floats(call.weights)) {
    return Outcome::kDtype;
  }
  const int64_t passes = call.layers * call.directions;
  if (call.drops || call.input.dim() != 3 || call.input.numel() == 0 || call.layers < 1 ||
      call.states.size() != Cell::kStates || call.states[0].dim() != 3 ||
      call.states[0].numel() == 0 || call.weights.size() != passes * call.each) {
    return Outcome::kArguments;
  }
  const int64_t size = call.states[0].size(2), gates = Cell::kGates * size;
  const auto is = [](const at::Tensor& tensor, at::IntArrayRef sizes) {
    return tensor.sizes() == sizes;
  };
  bool fits = true;
  for (const at::Tensor& state : call.states) {
    fits = fits && is(state, {passes, call.input.size(call.batch_first ? 0 : 1), size});
  }
  for (int64_t pass = 0; pass < passes; ++pass) {
    const at::Tensor* const weights = &call.weights[pass * call.each];
    const int64_t inputs = pass < call.directions ? call.input.size(2) : call.directions * size;
    fits = fits && is(weights[0], {gates, inputs}) && is(weights[1], {gates, size});
    for (size_t i = 2; i < call.each; ++i) fits = fits && is(weights[i], {gates});
  }
  return fits ? Outcome::kFast : Outcome::kArguments;
}

// Runs one direction of one layer. It updates that pass's states, and fills its part of `output`.
template <class Cell>
void RunPass(const Call& call, int64_t pass, const at::Tensor& input, const at::Tensor& output) {
  const size_t steps = input.size(0), batch = input.size(1), inputs = input.size(2);
  const size_t size = call.states[0].size(2), gates = Cell::kGates * size;
  const at::Tensor* const weights = &call.weights[pass * call.each];
  const auto bias = [&](size_t i) { return Bias(i < call.each ? weights[i] : at::Tensor()); };
  const Scratch<float> from_input(steps * batch * gates), from_state(batch * gates);
  MultiplyMatrices({input.const_data_ptr<float>(), steps * batch, inputs, inputs, 1},
                   Matrix::OfWeight(weights[0]), bias(2).get(), from_input.get(), gates);
  const PackedMatrix recurrent(Matrix::OfWeight(weights[1]), bias(3).get(),
                               PackedMatrix::kWithinCall);

  float* const hidden = call.states.front().mutable_data_ptr<float>() + pass * batch * size;
  float* const cell = call.states.back().mutable_data_ptr<float>() + pass * batch * size;
  const size_t direction = pass % call.directions;
  float* const out = output.mutable_data_ptr<float>() + direction * size;
  for (size_t i = 0; i < steps; ++i) {
    const size_t first = (direction == 0 ? i : steps - 1 - i) * batch;
    recurrent.Multiply(batch, hidden, size, from_state.get(), gates, {}, /*backwards=*/i % 2 == 0);
    for (size_t row = 0; row < batch; ++row) {
      Cell::Step(size, from_input.get() + (first + row) * gates, from_state.get() + row * gates,
                 hidden + row * size, cell + row * size);
      std::copy_n(hidden + row * size, size, out + (first + row) * output.size(2));
    }
  }
}

template <class Cell>
bool Run(torch::jit::Stack& stack) {
  Call call(torch::jit::last(stack, Call::kArguments));
  if (const Outcome outcome = Judge<Cell>(call); outcome != Outcome::kFast) return Decline(outcome);
  for (at::Tensor& state : call.states) state = Empty(state.sizes()).copy_(state);
  if (!HasSpareBytes(call.states[0])) return Decline(Outcome::kMemory);

  at::Tensor values = (call.batch_first ? call.input.transpose(0, 1) : call.input).contiguous();
  for (int64_t layer = 0; layer < call.layers; ++layer) {
    const at::Tensor output =
        Empty({values.size(0), values.size(1), call.directions * call.states[0].size(2)});
    for (int64_t direction = 0; direction < call.directions; ++direction) {
      RunPass<Cell>(call, layer * call.directions + direction, values, output);
    }
    values = output;
  }
  torch::jit::drop(stack, Call::kArguments);
  stack.emplace_back(call.batch_first ? values.transpose(0, 1) : values);
  stack.insert(stack.end(), call.states.begin(), call.states.end());
  return Report(Outcome::kFast);
}

TORCH_LIBRARY_IMPL(aten, BackendSelect, m) {
  PT_BEFORE_OPERATOR("aten::gru.input", Run<Gru>);
  PT_BEFORE_OPERATOR("aten::lstm.input", Run<Lstm>);
}

}  // namespace
}  // namespace ptmobile::fast
