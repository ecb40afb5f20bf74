#include "tests/clients/glue.h"

#include <ATen/ops/ones.h>

at::Tensor Threes(int64_t count) { return at::ones({count}, at::kDouble).add_(2); }
