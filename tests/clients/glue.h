#pragma once

#include <ATen/core/Tensor.h>

// `count` threes, made with operators that no test model calls.
at::Tensor Threes(int64_t count);
