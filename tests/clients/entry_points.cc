#include <ATen/ops/full.h>

#include "tests/clients/glue.h"

static double Total(const at::Tensor& tensor) { return tensor.sum().item<double>(); }

extern "C" double total_of_threes(int count) { return Total(Threes(count)); }

extern "C" double total_of_fives(int count) { return Total(at::full({count}, 5)); }
