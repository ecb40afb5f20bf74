// Scaled dot-product attention. It takes the place of PyTorch's kernel, which takes minutes to
// compile, so it serves every dtype.

#include <ATen/ExpandUtils.h>
#include <ATen/native/transformers/attention.h>

#include <numeric>
#include <optional>
#include <type_traits>

#include "runtime/fast/matrices.h"
#include "runtime/fast/vectors.h"
#include "runtime/internal/hooks.h"

namespace ptmobile::fast {
namespace {

// Queries are taken in steps whose scores stay in a cache.
constexpr int64_t kMostQueries = 420;
constexpr size_t kScoreBytes = 96 << 10;

// Calls `use` with a typed pointer to floating-point elements.
template <class Use>
void WithType(at::ScalarType dtype, void* data, const Use& use) {
  if (dtype == at::kFloat) return use(static_cast<float*>(data));
  if (dtype == at::kDouble) return use(static_cast<double*>(data));
  if (dtype == at::kHalf) return use(static_cast<at::Half*>(data));
  TORCH_CHECK(dtype == at::kBFloat16, "attention is not implemented for ", dtype);
  use(static_cast<at::BFloat16*>(data));
}

// One head's matrix, in a tensor of any floating-point dtype. A size of 1 broadcasts.
class Head {
 public:
  Head(const at::Tensor& tensor, int64_t image, int64_t head, int head_dim = 1)
      : dtype_(tensor.scalar_type()) {
    const auto stride = [&](int dim) {
      dim -= 4 - static_cast<int>(tensor.dim());
      return dim < 0 || tensor.size(dim) == 1 ? 0 : tensor.stride(dim);
    };
    data_ = static_cast<char*>(tensor.data_ptr()) +
            (image * stride(0) + head * stride(head_dim)) * tensor.itemsize();
    row_stride_ = stride(3 - head_dim);
    stride_ = stride(3);
  }

  // Calls `use(element, value)` for each element of some rows and its place in a dense matrix.
  template <class T, class Use>
  void Zip(int64_t first, int64_t rows, int64_t length, T* values, const Use& use) const {
    WithType(dtype_, data_, [&](auto* data) {
      for (int64_t row = first; row < first + rows; ++row, values += length) {
        auto* const elements = data + row * row_stride_;
        if (std::is_same_v<decltype(data), float*> && std::is_same_v<T, float> && stride_ == 1) {
          for (int64_t i = 0; i < length; ++i) use(elements[i], values[i]);
        } else {
#ifdef __clang__
#pragma clang loop vectorize(disable) unroll(disable)
#endif
          for (int64_t i = 0; i < length; ++i) use(elements[i * stride_], values[i]);
        }
      }
    });
  }

  template <class T>
  void Read(int64_t first, int64_t rows, int64_t length, T* out, T factor = 1) const {
    Zip(first, rows, length, out,
        [=](auto element, T& to) { to = static_cast<T>(element) * factor; });
  }

 private:
  at::ScalarType dtype_;
  void* data_;
  int64_t row_stride_, stride_;
};

// The products and exponentials of one head, from its dense keys and values.
class InFloat {
 public:
  using Number = float;

  InFloat(const float* keys, const float* values, size_t count, size_t width)
      : keys_({keys, width, count, 1, width}, nullptr, PackedMatrix::kWithinCall),
        values_({values, count, width, width, 1}, nullptr, PackedMatrix::kWithinCall) {}

  void Score(size_t rows, const float* queries, size_t seen, float* scores) const {
    keys_.MultiplyBlock({0, 0, rows, 0, seen}, queries, keys_.depth(), scores, keys_.columns());
  }
  void Mix(size_t rows, const float* weights, float* out) const {
    const size_t width = values_.columns();
    values_.MultiplyBlock({0, 0, rows, 0, width}, weights, values_.depth(), out, width);
  }
  static float Most(size_t count, const float* row) { return Largest(count, row); }
  static float Exp(float most, size_t count, float* row) { return ExpBelow(most, count, row, row); }

 private:
  PackedMatrix keys_, values_;
};

struct InDouble {
  using Number = double;

  void Score(size_t rows, const double* queries, size_t seen, double* scores) const {
    for (size_t row = 0; row < rows; ++row, queries += width, scores += count) {
      for (size_t key = 0; key < seen; ++key) {
        scores[key] = std::inner_product(queries, queries + width, keys + key * width, 0.0);
      }
    }
  }
  void Mix(size_t rows, const double* weights, double* out) const {
    std::fill_n(out, rows * width, 0.0);
    for (size_t row = 0; row < rows; ++row, weights += count, out += width) {
      for (size_t key = 0; key < count; ++key) {
        for (size_t i = 0; i < width; ++i) out[i] += weights[key] * values[key * width + i];
      }
    }
  }
  static double Most(size_t count, const double* row) {
    return *std::max_element(row, row + count);
  }
  static double Exp(double most, size_t count, double* row) {
    std::transform(row, row + count, row, [=](double x) { return std::exp(x - most); });
    return std::accumulate(row, row + count, 0.0);
  }

  const double *keys, *values;
  size_t count, width;
};

struct Arguments {
  // The first two have their heads after their rows.
  const at::Tensor &output, &log_sum, &query, &key, &value, &mask;
  bool is_causal;
  double scale;
};

template <class Math, class T = typename Math::Number>
void AttendHead(const Arguments& a, int64_t image, int64_t head, int64_t begin, int64_t end) {
  const size_t count = a.key.size(2), width = a.key.size(3);
  const Scratch<T> keys(count * width), values(count * width);
  Head(a.key, image, head).Read(0, count, width, keys.get());
  Head(a.value, image, head).Read(0, count, width, values.get());
  const Math math{keys.get(), values.get(), count, width};

  const int64_t mr = Config<xnn_init_f32_gemm_config>().mr;
  const int64_t step = std::min<int64_t>(
      end - begin,
      std::clamp<int64_t>(kScoreBytes / (count * sizeof(T)) / mr * mr, mr, kMostQueries));
  const Scratch<T> dense(step * width), scores(step * count), sums(step);
  const Head query(a.query, image, head), output(a.output, image, head, 2);
  T* const log_sums = a.log_sum.mutable_data_ptr<T>() + image * a.log_sum.stride(0) + head;
  for (int64_t first = begin; first < end; first += step) {
    const int64_t rows = std::min(step, end - first);
    const auto seen = [&](size_t row) { return a.is_causal ? std::min(count, row + 1) : count; };
    query.Read(first, rows, width, dense.get(), static_cast<T>(a.scale));
    math.Score(rows, dense.get(), seen(first + rows - 1), scores.get());
    for (int64_t i = 0; i < rows; ++i) {
      T* const row = scores.get() + i * count;
      const size_t length = seen(first + i);
      if (a.mask.defined()) {
        Head(a.mask, image, head).Zip(first + i, 1, length, row, [](auto bias, T& score) {
          score += static_cast<T>(bias);
        });
      }
      // A query that may see no key gives zeros.
      T most = Math::Most(length, row);
      if (most == -kInfinity) most = 0;
      const T sum = Math::Exp(most, length, row);
      std::fill(row + length, row + count, T{0});
      sums.get()[i] = sum == 0 ? 1 : sum;
      log_sums[(first + i) * a.log_sum.stride(1)] = most + std::log(sums.get()[i]);
    }
    math.Mix(rows, scores.get(), dense.get());
    for (int64_t i = 0; i < rows; ++i) {
      const T factor = 1 / sums.get()[i];
      output.Zip(first + i, 1, width, dense.get() + i * width, [=](auto& element, T value) {
        element = static_cast<std::remove_reference_t<decltype(element)>>(value * factor);
      });
    }
  }
}

void Attend(const at::Tensor& output, const at::Tensor& log_sum, const at::Tensor& query,
            const at::Tensor& key, const at::Tensor& value, double /*dropout*/, bool is_causal,
            std::optional<at::Tensor> given_mask, std::optional<double> scale) {
  const int64_t images = query.size(0), heads = query.size(1), rows = query.size(2);
  const int64_t count = key.size(2), width = query.size(3);
  const at::Tensor mask = given_mask && given_mask->numel() > 0 ? *given_mask : at::Tensor();
  TORCH_CHECK(
      key.sizes() == value.sizes() && key.size(0) == images && key.size(1) == heads && count > 0 &&
          width > 0 &&
          (!mask.defined() || at::is_expandable_to(mask.sizes(), {images, heads, rows, count})),
      "the shapes of attention's query, key, value and mask do not fit together");
  // The trace of a model must serve PyTorch's kernel too.
  internal::RecordDtype("flash_attention", static_cast<int>(query.scalar_type()));
  if (mask.defined()) {
    internal::RecordDtype("flash_attention_mask", static_cast<int>(mask.scalar_type()));
  }
  const bool in_double = query.scalar_type() == at::kDouble;
  Report(in_double ? Outcome::kDtype : Outcome::kFast);
  if (query.numel() == 0) return;

  const Arguments arguments = {
      output, log_sum, query,     key,
      value,  mask,    is_causal, scale.value_or(1 / std::sqrt(static_cast<double>(width)))};
  // Each part of a head packs all its keys again, so heads are cut only if there are few.
  const size_t tasks = TaskCount(uint64_t{2} * query.numel() * (count + 8) + 32 * key.numel());
  const int64_t parts = std::min(DivideUp(tasks / 2 + 1, images * heads), DivideUp(rows, 32));
  RunTasks(images * heads * parts, tasks > 1, [&](int64_t task) {
    const int64_t part = task % parts, head = task / parts;
    (in_double ? AttendHead<InDouble> : AttendHead<InFloat>)(arguments, head / heads, head % heads,
                                                             rows * part / parts,
                                                             rows * (part + 1) / parts);
  });
}

const auto installed = decltype(at::native::flash_attention_kernel)::DEFAULT = &Attend;

}  // namespace
}  // namespace ptmobile::fast
