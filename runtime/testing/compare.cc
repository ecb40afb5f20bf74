#include "runtime/testing/compare.h"

#include <ATen/EmptyTensor.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <limits>
#include <vector>

#include "runtime/testing/tensor_reader.h"

namespace ptmobile::testing {
namespace {

using Complex = std::complex<double>;
using Mismatch = std::optional<std::string>;

constexpr double kRtol = 1e-3;
constexpr double kAtol = 1e-6;

std::string Show(double number) {
  char text[32];
  std::snprintf(text, sizeof(text), "%.9g", number);
  return text;
}

std::string Show(Complex number) {
  if (number.imag() == 0) return Show(number.real());
  return Show(number.real()) + (number.imag() < 0 ? "-" : "+") + Show(std::abs(number.imag())) +
         "j";
}

std::string Show(c10::IntArrayRef numbers) {
  std::string text;
  for (int64_t number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return "[" + text + "]";
}

std::string Show(const Element& element, c10::ScalarType dtype) {
  if (dtype == c10::ScalarType::UInt64) return std::to_string(element.bits);
  if (!c10::isIntegralType(dtype, /*includeBool=*/true)) return Show(element.value);
  return std::to_string(static_cast<int64_t>(element.bits));
}

std::string Describe(const c10::IValue& value) {
  if (value.isNone()) return "None";
  if (value.isBool()) return value.toBool() ? "true" : "false";
  if (value.isInt()) return std::to_string(value.toInt());
  if (value.isDouble()) return "the float " + Show(value.toDouble());
  if (value.isComplexDouble()) return Show(static_cast<Complex>(value.toComplexDouble()));
  if (value.isString()) return '"' + value.toStringRef() + '"';
  if (value.isTuple()) return "a tuple of " + std::to_string(value.toTupleRef().size());
  if (value.isList()) return "a list of " + std::to_string(value.toListRef().size());
  if (value.isGenericDict()) return "a dict of " + std::to_string(value.toGenericDict().size());
  if (value.isTensor()) return value.toTensor().defined() ? "a tensor" : "an undefined tensor";
  return "a value of type " + value.tagKind();
}

std::string Differ(const std::string& where, const std::string& got, const std::string& want) {
  return where + ": got " + got + ", expected " + want;
}

// NaN is at no distance from NaN, nor an infinity from itself. Both are infinitely far from the
// rest.
double Distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? std::numeric_limits<double>::infinity() : std::abs(a - b);
}

double Distance(Complex a, Complex b) {
  return std::hypot(Distance(a.real(), b.real()), Distance(a.imag(), b.imag()));
}

double FiniteMagnitude(Complex number) {
  const double magnitude = std::abs(number);
  return std::isfinite(magnitude) ? magnitude : 0;
}

// The dtype in which a .npy file holds the values of a tensor.
c10::ScalarType NpyDtype(c10::ScalarType dtype) {
  if (c10::isQIntType(dtype) || dtype == c10::kBFloat16) return c10::kFloat;
  return dtype == c10::kComplexHalf ? c10::kComplexFloat : dtype;
}

double DefaultRtol(c10::ScalarType dtype) {
  if (dtype == c10::kHalf || dtype == c10::kComplexHalf) return 0.01;
  return dtype == c10::kBFloat16 ? 0.05 : kRtol;
}

// The size that elements near zero count as.
double Floor(const TensorReader& want, int64_t count, double rtol) {
  std::vector<double> sizes;
  for (int64_t i = 0; i < count; ++i) {
    if (const double size = std::abs(want.At(i).value); std::isfinite(size)) sizes.push_back(size);
  }
  if (sizes.empty()) return 0;
  std::sort(sizes.begin(), sizes.end());
  const auto gap = std::adjacent_find(sizes.begin(), sizes.end(), [](double below, double above) {
    return above > 100 * std::max(below, 0.1);
  });
  const auto end = gap == sizes.end() ? gap : gap + 1;
  const auto begin = std::upper_bound(sizes.begin(), end, 0.0);
  double typical = begin == end ? 0 : begin[(end - begin - 1) / 2];
  if (rtol <= kRtol) typical = std::min(typical, std::max(1.0, typical / 32));
  return std::max(typical, std::min(sizes.back() / 100, 0.1));
}

Mismatch CompareNorms(const std::string& where, const TensorReader& got, const TensorReader& want,
                      int64_t count, double max_error) {
  double error = 0;
  double norm = 0;
  for (int64_t i = 0; i < count; ++i) {
    error = std::hypot(error, Distance(got.At(i).value, want.At(i).value));
    norm = std::hypot(norm, FiniteMagnitude(want.At(i).value));
  }
  if (error == 0 || error / norm <= max_error) return std::nullopt;
  return where + ": the relative error is " + Show(error / norm) + ", and max_error is " +
         Show(max_error);
}

Mismatch CompareTensors(const std::string& where, const at::Tensor& got, const at::Tensor& want,
                        const Tolerance& tolerance) {
  const TensorReader got_reader(got);
  const TensorReader want_reader(want);
  const c10::ScalarType dtype = want.scalar_type();
  if (got.scalar_type() != dtype && NpyDtype(got.scalar_type()) != dtype) {
    return Differ(where, std::string("dtype ") + c10::toString(got.scalar_type()),
                  c10::toString(dtype));
  }
  if (got.sizes() != want.sizes()) {
    return Differ(where, "shape " + Show(got.sizes()), Show(want.sizes()));
  }

  const bool exact = c10::isIntegralType(dtype, /*includeBool=*/true);
  const int64_t count = want.numel();
  if (!exact && tolerance.max_error) {
    return CompareNorms(where, got_reader, want_reader, count, *tolerance.max_error);
  }
  const double rtol = tolerance.rtol.value_or(DefaultRtol(got.scalar_type()));
  const double floor = exact ? 0 : Floor(want_reader, count, rtol);

  int64_t wrong = 0;
  int64_t worst = 0;
  double worst_distance = 0;
  double worst_allowed = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Element a = got_reader.At(i);
    const Element b = want_reader.At(i);
    double distance = Distance(a.value, b.value);
    // Large integers may differ and still round to one double.
    if (exact && a.bits != b.bits && distance == 0) {
      distance = static_cast<double>(std::min(a.bits - b.bits, b.bits - a.bits));
    }
    const double atol = tolerance.atol.value_or(kAtol + a.step);
    const double allowed = exact ? 0 : atol + rtol * std::max(FiniteMagnitude(b.value), floor);
    if (distance <= allowed) continue;
    ++wrong;
    if (distance - allowed > worst_distance - worst_allowed) {
      worst = i;
      worst_distance = distance;
      worst_allowed = allowed;
    }
  }
  if (wrong == 0) return std::nullopt;
  return Differ(where + ": " + std::to_string(wrong) + " of " + std::to_string(count) +
                    " elements differ, most at " + Show(want_reader.Index(worst)),
                Show(got_reader.At(worst), dtype), Show(want_reader.At(worst), dtype)) +
         " (off by " + Show(worst_distance) + ", allowed " + Show(worst_allowed) + ")";
}

// A tensor with no dimensions stands for a number, since JSON has no NaN or complex numbers.
c10::IValue Unwrap(const at::Tensor& tensor) {
  const Element element = TensorReader(tensor).At(0);
  const c10::ScalarType dtype = tensor.scalar_type();
  if (dtype == c10::kBool) return element.bits != 0;
  if (c10::isIntegralType(dtype, /*includeBool=*/false)) return static_cast<int64_t>(element.bits);
  if (c10::isComplexType(dtype)) return c10::complex<double>(element.value);
  return element.value.real();
}

std::optional<Complex> AsNumber(const c10::IValue& value) {
  if (value.isInt()) return Complex(static_cast<double>(value.toInt()));
  if (value.isDouble()) return Complex(value.toDouble());
  if (value.isComplexDouble()) return static_cast<Complex>(value.toComplexDouble());
  return std::nullopt;
}

at::Tensor Wrap(Complex number) {
  at::Tensor tensor(at::detail::empty_strided_cpu({}, {}, c10::kComplexDouble));
  *static_cast<Complex*>(tensor.mutable_data_ptr()) = number;
  return tensor;
}

c10::ArrayRef<c10::IValue> Items(const c10::IValue& value) {
  return value.isTuple() ? value.toTupleRef().elements().asArrayRef() : value.toListRef();
}

Mismatch Compare(const std::string& where, const c10::IValue& got, const c10::IValue& want,
                 const Tolerance& tolerance);

Mismatch CompareDicts(const std::string& where, const c10::impl::GenericDict& got,
                      const c10::impl::GenericDict& want, const Tolerance& tolerance) {
  for (const auto& entry : want) {
    const std::string key = Describe(entry.key());
    const auto found = got.find(entry.key());
    if (found == got.end()) return where + ": the key " + key + " is missing";
    if (Mismatch mismatch =
            Compare(where + "[" + key + "]", found->value(), entry.value(), tolerance)) {
      return mismatch;
    }
  }
  for (const auto& entry : got) {
    if (!want.contains(entry.key())) return where + ": unexpected key " + Describe(entry.key());
  }
  return std::nullopt;
}

Mismatch Compare(const std::string& where, const c10::IValue& got, const c10::IValue& want,
                 const Tolerance& tolerance) {
  if (want.isTensor() && want.toTensor().defined()) {
    if (got.isTensor() && got.toTensor().defined()) {
      return CompareTensors(where, got.toTensor(), want.toTensor(), tolerance);
    }
    if (want.toTensor().dim() == 0 && (got.isBool() || AsNumber(got))) {
      return Compare(where, got, Unwrap(want.toTensor()), tolerance);
    }
  } else if ((got.isDouble() || got.isComplexDouble()) && AsNumber(want)) {
    return CompareTensors(where, Wrap(*AsNumber(got)), Wrap(*AsNumber(want)), tolerance);
  } else if (got.isGenericDict() && want.isGenericDict()) {
    return CompareDicts(where, got.toGenericDict(), want.toGenericDict(), tolerance);
  } else if ((got.isTuple() || got.isList()) && (want.isTuple() || want.isList()) &&
             Items(got).size() == Items(want).size()) {
    for (size_t i = 0; i < Items(want).size(); ++i) {
      const std::string item = where + "[" + std::to_string(i) + "]";
      if (Mismatch mismatch = Compare(item, Items(got)[i], Items(want)[i], tolerance)) {
        return mismatch;
      }
    }
    return std::nullopt;
  } else if ((got.isNone() && want.isNone()) ||
             (got.isBool() && want.isBool() && got.toBool() == want.toBool()) ||
             (got.isInt() && want.isInt() && got.toInt() == want.toInt()) ||
             (got.isDevice() && want.isString() && want.toStringRef() == "cpu") ||
             (got.isString() && want.isString() && got.toStringRef() == want.toStringRef())) {
    return std::nullopt;
  }
  return Differ(where, Describe(got), Describe(want));
}

}  // namespace

std::optional<std::string> FindMismatch(const c10::IValue& got, const c10::IValue& want,
                                        const Tolerance& tolerance) {
  return Compare("result", got, want, tolerance);
}

}  // namespace ptmobile::testing
