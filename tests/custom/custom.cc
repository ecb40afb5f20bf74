// A class and two operators. The model calls none of the ATen operators that these call.

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/ones_like.h>
#include <torch/custom_class.h>
#include <torch/library.h>

#include <string>
#include <tuple>
#include <utility>

namespace {

// Its total is not saved, so loading calls an operator too.
struct Offsets : torch::CustomClassHolder {
  Offsets(at::Tensor values, int64_t times)
      : values(std::move(values)), times(times), total(this->values.sum()) {}

  at::Tensor Apply(const at::Tensor& x) { return x.add(values, times).add_(total); }

  at::Tensor values;
  int64_t times;
  at::Tensor total;
};

using State = std::tuple<at::Tensor, int64_t>;

at::Tensor PlusOne(const at::Tensor& x) { return at::ones_like(x).add_(x); }

// Joins the two when it runs, so that no object file holds the whole name.
std::string Join(const char* volatile start, const char* volatile end) {
  return std::string(start) + end;
}

at::Tensor Negated(const at::Tensor& x) {
  return c10::Dispatcher::singleton()
      .findSchemaOrThrow(Join("aten::ne", "g").c_str(), "")
      .typed<at::Tensor(const at::Tensor&)>()
      .call(x);
}

}  // namespace

TORCH_LIBRARY(demo, m) {
  m.class_<Offsets>("Offsets")
      .def(torch::init<at::Tensor, int64_t>())
      .def("apply", &Offsets::Apply)
      .def_pickle(
          [](const c10::intrusive_ptr<Offsets>& self) { return State(self->values, self->times); },
          [](State state) {
            return c10::make_intrusive<Offsets>(std::get<0>(state), std::get<1>(state));
          });
  m.def("plus_one(Tensor x) -> Tensor");
  m.def(Join("nega", "ted(Tensor x) -> Tensor").c_str());
}

TORCH_LIBRARY_IMPL(demo, CPU, m) {
  m.impl("plus_one", TORCH_FN(PlusOne));
  m.impl(Join("nega", "ted").c_str(), TORCH_FN(Negated));
}
