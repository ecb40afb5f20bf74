// Registers names that are short enough for an optimiser to dissolve.

#include <torch/custom_class.h>
#include <torch/library.h>

namespace {

struct Tally : torch::CustomClassHolder {};

int64_t Twice(int64_t x) { return FACTOR * x; }

}  // namespace

TORCH_LIBRARY(brief, m) {
  m.class_<Tally>("Tally");
  m.def("twice", &Twice);
}
