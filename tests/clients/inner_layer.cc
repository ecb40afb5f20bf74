// Not scanned: it is downstream of the runtime, and calls what the runtime was selected for.
#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/jit/mobile/import.h>

#include <vector>

#include "runtime/model.h"

// Whether PyTorch's own loader and ptmobile::Model give the same outputs, and some.
bool LoadersAgree(const char* path) {
  std::vector<float> pixels(3 * 8 * 8, 0.5f);
  const at::Tensor image = at::from_blob(pixels.data(), {1, 3, 8, 8});
  const at::Tensor ours = ptmobile::Model::FromFile(path).Call("scaled", {image, 1.0}).toTensor();

  const c10::InferenceMode guard;
  torch::jit::mobile::Module module = torch::jit::_load_for_mobile(std::string(path));
  const at::Tensor theirs = module.forward({image}).toTensor();
  const float* values = theirs.data_ptr<float>();
  return ours.numel() > 0 && ours.sizes() == theirs.sizes() &&
         std::equal(values, values + theirs.numel(), ours.const_data_ptr<float>());
}

// Whether every kind of argument can be built and read, and errors can be caught.
bool ValuesWork() {
  c10::Dict<std::string, double> dict;
  dict.insert("key", 2.5);
  const c10::IValue tuple = c10::ivalue::Tuple::create(
      {"text", std::vector<int64_t>{1, 2}, dict, true, std::vector<at::Tensor>{}, c10::IValue()});
  const auto& items = tuple.toTupleRef().elements();
  const bool read = items[0].toStringRef() == "text" && items[1].toIntVector().at(1) == 2 &&
                    items[2].toGenericDict().at("key").toDouble() == 2.5 && items[3].toBool() &&
                    items[4].toTensorVector().empty() && items[5].isNone();
  try {
    items[0].toTensor();
  } catch (const c10::Error&) {
    try {
      ptmobile::Model::FromFile("no such file");
    } catch (const ptmobile::Error&) {
      return read;
    }
  }
  return false;
}
