#include "runtime/model.h"

#include <ATen/Parallel.h>
#include <ATen/core/dynamic_type.h>
#include <torch/csrc/jit/mobile/flatbuffer_loader.h>
#include <torch/csrc/jit/mobile/import.h>

#include <atomic>
#include <mutex>
#include <new>
#include <string_view>
#include <utility>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "runtime/internal/call_guard.h"
#include "runtime/internal/cancellation.h"
#include "runtime/internal/extensions.h"
#include "runtime/internal/hooks.h"
#include "runtime/internal/memory.h"
#include "runtime/internal/model_bytes.h"
#include "runtime/internal/model_needs.h"
#include "runtime/internal/model_support.h"
#include "runtime/internal/operator_calls.h"

namespace ptmobile {
namespace {

namespace mobile = torch::jit::mobile;
using internal::Mode;
using internal::ModelBytes;
using torch::jit::Function;

constexpr char kInMemory[] = "model in memory";
constexpr int kMaxThreads = 1024;

template <typename Names>
std::string Join(const Names& names) {
  std::string text;
  for (const std::string& name : names) {
    if (!text.empty()) text += ", ";
    text += name;
  }
  return text;
}

// The lite interpreter prints a type as its tag's number: List[int] as "Dynamic<128>[Dynamic<8>,]".
std::string NameTypes(std::string message) {
  if (message.find("Dynamic<") == message.npos) return message;
  const auto replace = [&message](std::string_view from, std::string_view to) {
    for (size_t at; (at = message.find(from)) != message.npos;) {
      message.replace(at, from.size(), to);
    }
  };
  using Tag = c10::DynamicType::Tag;
  static constexpr std::pair<Tag, const char*> kNames[] = {
      {Tag::Tensor, "Tensor"}, {Tag::None, "None"},       {Tag::Bool, "bool"},
      {Tag::Int, "int"},       {Tag::Float, "float"},     {Tag::Complex, "complex"},
      {Tag::Number, "number"}, {Tag::String, "str"},      {Tag::List, "List"},
      {Tag::Tuple, "Tuple"},   {Tag::Dict, "Dict"},       {Tag::Optional, "Optional"},
      {Tag::Any, "Any"},       {Tag::DeviceObj, "Device"}};
  for (const auto& [tag, name] : kNames) {
    replace("Dynamic<" + std::to_string(static_cast<c10::DynamicTypeBits>(tag)) + ">", name);
  }
  replace(",]", "]");
  return message;
}

// Says what an error of PyTorch's zip reader means for the model.
std::string Explain(std::string_view message) {
  const auto has = [&](std::string_view part) { return message.find(part) != message.npos; };
  const char* cause;
  if (!has("PytorchStreamReader failed")) {
    return std::string(message);
  } else if (has("CRC-32")) {
    cause = "corrupt: a checksum does not match";
  } else if (has("reading zip archive")) {
    cause = "truncated or corrupt: the index at its end cannot be read";
  } else {
    cause = "corrupt";
  }
  return std::string("the model is ") + cause + " (" + std::string(message) +
         "). Copy or download it again.";
}

// Throws the exception being handled as an Error about `subject`.
[[noreturn]] void Rethrow(const std::string& subject) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const c10::Error& error) {
    throw Error(subject + ": " + NameTypes(Explain(error.what_without_backtrace())));
  } catch (const std::exception& error) {
    throw Error(subject + ": " + error.what());
  }
}

// PyTorch gives a method's missing argument the value None, whatever its type, and the method
// then fails far from the cause.
void CheckMissingArguments(const c10::FunctionSchema& schema, size_t given) {
  const std::vector<c10::Argument>& arguments = schema.arguments();
  for (size_t i = given + 1; i < arguments.size(); ++i) {
    const std::optional<c10::IValue>& value = arguments[i].default_value();
    if (!value ||
        (value->isNone() && !value->type<c10::DynamicType>()->isSubtypeOf(*arguments[i].type()))) {
      throw std::runtime_error("the argument '" + arguments[i].name() + "' is missing");
    }
  }
}

void DropBufferOwner(void* owner) { delete static_cast<std::shared_ptr<char>*>(owner); }

// Makes each tensor in `value` that points into a flatbuffer keep that buffer alive.
void ShareBuffer(const c10::IValue& value, const std::shared_ptr<char>& buffer, size_t size) {
  if (value.isTensor()) {
    if (!value.toTensor().has_storage()) return;
    const c10::Storage& storage = value.toTensor().storage();
    void* data = storage.data_ptr().get();
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(buffer.get());
    if (offset < size && storage.data_ptr().get_deleter() != &DropBufferOwner) {
      storage.set_data_ptr_noswap(
          {data, new std::shared_ptr<char>(buffer), &DropBufferOwner, c10::kCPU});
    }
  } else if (value.isTuple()) {
    for (const c10::IValue& item : value.toTupleRef().elements()) ShareBuffer(item, buffer, size);
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) ShareBuffer(item, buffer, size);
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      ShareBuffer(entry.key(), buffer, size);
      ShareBuffer(entry.value(), buffer, size);
    }
  }
}

template <typename Names>
void RefuseIfMissing(const Names& missing) {
  if (missing.empty()) return;
  throw std::runtime_error(
      "this runtime lacks operators or classes that the model needs: " + Join(missing) +
      ". Add the model to `models` of the runtime's pt_op_registry, and build it again.");
}

std::vector<std::string> Missing(const ModelBytes& bytes) {
  const internal::ModelNeeds needs = internal::ReadNeeds(bytes, {});
  const std::vector<std::string> missing = internal::FindMissing(needs);
  if (!needs.is_script || !missing.empty()) return missing;
  const internal::CallGuard guard(Mode::kInference, /*keep_original_weights=*/false);
  std::set<std::string> overloads;
  internal::jit->Load(bytes, overloads);
  return {overloads.begin(), overloads.end()};
}

void SettleLayouts() {
  if (internal::layouts != nullptr) internal::layouts->SettleAll();
}

// Frees what the runtime kept for a model's sake.
struct Unloading {
  Unloading() = default;
  Unloading(const Unloading&) = delete;
  Unloading& operator=(const Unloading&) = delete;
  ~Unloading() {
    if (internal::forget_unused_layers != nullptr) internal::forget_unused_layers();
    internal::ReleaseReusedMemory();
  }
};

// Records the exception being handled. One that is no std::exception goes on.
void Record(internal::Failure& failure) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    failure.kind = failure.kOutOfMemory;
  } catch (const std::exception& error) {
    failure.kind = failure.kOutOfMemory;  // Until the message is copied.
    try {
      failure.message = error.what();
      failure.kind = failure.kError;
    } catch (const std::bad_alloc&) {
    }
  }
}

// Gives the result of `body`, or else records its failure and gives an empty result.
template <typename Body>
auto Try(internal::Failure& failure, const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    Record(failure);
    return {};
  }
}

// The same, for a body whose errors do not name their `subject` yet.
template <typename Body>
auto Try(internal::Failure& failure, const char* subject, const Body& body) {
  return Try(failure, [&] {
    try {
      return body();
    } catch (...) {
      Rethrow(subject);
    }
  });
}

}  // namespace

class Model::Impl {
 public:
  Impl(std::string name, const ModelBytes& bytes, const LoadOptions& options)
      : name_(std::move(name)),
        keep_original_weights_(options.keep_original_weights),
        mode_(options.training ? Mode::kTraining : Mode::kInference) {
    if (options.training && internal::trainer == nullptr) {
      throw std::runtime_error(
          "this runtime is for inference only. Set training = True on the model's pt_op_registry, "
          "and build it again.");
    }
    {
      internal::CallGuard guard(mode_, keep_original_weights_);
      Load(bytes, options);
    }
#ifdef __GLIBC__
    malloc_trim(0);  // The freed weights lie between the packed ones, where glibc keeps them.
#endif
  }

  c10::IValue Call(const std::string& method, std::vector<c10::IValue> stack) {
    Function& function = Find(method);
    try {
      if (const auto* schema = SchemaOf(function)) CheckMissingArguments(*schema, stack.size());
      internal::CallGuard guard(mode_, keep_original_weights_);
      // A call writes to the model: to its attributes, to its XNNPACK operators, and to its
      // QNNPACK weights, which are packed on first use.
      std::lock_guard<std::mutex> lock(mutex_);
      internal::ThrowIfCancelled();
      // Not through mobile::Method: where it adds source lines to errors, it crashes on one that
      // precedes the first instruction, such as an argument of the wrong type.
      stack.emplace(stack.begin(), self_);
      Run(function, stack);
      c10::IValue result = std::move(stack.at(0));
      if (flatbuffer_) ShareBuffer(result, flatbuffer_, flatbuffer_size_);
      return result;
    } catch (...) {
      Rethrow(name_ + ": " + method);
    }
  }

  // Gives `use` the trainer and the module, between calls.
  template <typename Use>
  auto WithTrainer(const Use& use) {
    try {
      if (mode_ == Mode::kInference) {
        throw std::runtime_error("it was loaded for inference. Set LoadOptions::training.");
      }
      internal::CallGuard guard(Mode::kTraining, keep_original_weights_);
      std::lock_guard<std::mutex> lock(mutex_);
      return use(*internal::trainer, self_);
    } catch (...) {
      Rethrow(name_);
    }
  }

  void SetTraining(bool on) {
    WithTrainer([&](const auto& trainer, const auto& self) { trainer.SetTraining(self, on); });
    mode_ = on ? Mode::kTraining : Mode::kTrainingWithoutGraph;
  }

  const c10::FunctionSchema* SchemaOf(const Function& function) const {
    const bool known = is_script_ || static_cast<const mobile::Function&>(function).hasSchema();
    return known ? &function.getSchema() : nullptr;
  }

  Function& Find(const std::string& method) const {
    const auto found = methods_.find(method);
    if (found == methods_.end()) {
      throw Error(name_ + ": there is no method '" + method + "'. It has: " + Join(Methods()));
    }
    return *found->second;
  }

  std::vector<std::string> Methods() const {
    std::vector<std::string> names;
    for (const auto& entry : methods_) names.push_back(entry.first);
    return names;
  }

  const std::map<std::string, std::string>& extra_files() const { return extra_files_; }

 private:
  void Run(Function& function, torch::jit::Stack& stack) {
    const internal::ReuseMemory reuse;
    if (is_script_) return internal::jit->Run(function, stack);
    try {
      function.run(stack);
    } catch (...) {
      SettleLayouts();  // The model's attributes outlive a failed call.
      throw;
    }
    SettleLayouts();
  }

  void Load(const ModelBytes& bytes, const LoadOptions& options) {
    internal::ModelNeeds needs = internal::ReadNeeds(bytes, options.extra_files);
    RefuseIfMissing(internal::FindMissing(needs));
    internal::PrepareUpgraders(needs);
    extra_files_ = std::move(needs.extra_files);
    is_script_ = needs.is_script;
    if (is_script_) {
      LoadScript(bytes);
    } else {
      LoadBytecode(bytes);
    }
    if (options.training && flatbuffer_) {
      for (const auto& entry : internal::trainer->State(self_)) {
        ShareBuffer(entry.second, flatbuffer_, flatbuffer_size_);
      }
    }
  }

  void LoadScript(const ModelBytes& bytes) {
    std::set<std::string> missing;
    self_ = internal::jit->Load(bytes, missing);
    RefuseIfMissing(missing);
    for (Function* method : self_->type()->methods()) methods_.emplace(method->name(), method);
  }

  void LoadBytecode(const ModelBytes& bytes) {
    if (bytes.is_flatbuffer()) {
      flatbuffer_ = bytes.Own();
      flatbuffer_size_ = bytes.size();
      module_ = torch::jit::parse_and_initialize_mobile_module(flatbuffer_, flatbuffer_size_);
    } else {
      module_ = torch::jit::_load_for_mobile(std::make_unique<ModelBytes>(bytes), c10::kCPU);
    }
    self_ = module_._ivalue();
    for (const auto& function : module_.compilation_unit().methods()) {
      internal::WrapOperators(*function, mode_ != Mode::kInference);
    }
    IndexMethods();
  }

  // The module's functions include those of its submodules, whose names may repeat its own.
  void IndexMethods() {
    const auto& functions = module_.compilation_unit().methods();
    const std::string type = module_.name();
    for (const auto& function : functions) {
      if (function->qualname().prefix() == type) methods_.emplace(function->name(), function.get());
    }
    if (!methods_.empty()) return;
    // Saving may rename the module's class and not its functions. Its own then come first.
    for (const auto& function : functions) methods_.emplace(function->name(), function.get());
  }

  Unloading unloading_;  // First, so that it is destroyed last.
  const std::string name_;
  const bool keep_original_weights_;
  std::atomic<Mode> mode_;
  bool is_script_ = false;
  std::shared_ptr<char> flatbuffer_;
  size_t flatbuffer_size_ = 0;
  mobile::Module module_;  // Owns the functions of a bytecode model.
  internal::Object self_;
  std::map<std::string, Function*> methods_;
  std::map<std::string, std::string> extra_files_;
  std::mutex mutex_;
};

Model::Model(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Model Model::FromFile(Failure& failure, const std::string& path, const LoadOptions& options) {
  return Model(Try(failure, path.c_str(),
                   [&] { return std::make_unique<Impl>(path, ModelBytes(path), options); }));
}

Model Model::FromMemory(Failure& failure, const void* data, size_t size,
                        const LoadOptions& options) {
  return Model(Try(failure, kInMemory, [&] {
    return std::make_unique<Impl>(kInMemory, ModelBytes(data, size), options);
  }));
}

std::vector<std::string> Model::MissingOperators(Failure& failure, const std::string& path) {
  return Try(failure, path.c_str(), [&] { return Missing(ModelBytes(path)); });
}

std::vector<std::string> Model::MissingOperators(Failure& failure, const void* data, size_t size) {
  return Try(failure, kInMemory, [&] { return Missing(ModelBytes(data, size)); });
}

bool Model::SetThreadCount(Failure& failure, int count) {
  return Try(failure, "SetThreadCount", [&] {
    if (count < 1 || count > kMaxThreads) {
      throw std::runtime_error("the count must be from 1 to " + std::to_string(kMaxThreads) +
                               ", not " + std::to_string(count));
    }
    internal::ResizeThreadPool(count);
    return true;
  });
}

int Model::ThreadCount() { return at::get_num_threads(); }

const char* Model::Selection() { return internal::SelectionJson(); }

c10::IValue Model::Call(Failure& failure, const std::string& method, std::vector<c10::IValue>& args,
                        const Cancellation* cancellation) const {
  const internal::CancellationScope scope(cancellation);
  return Try(failure, [&] { return impl_->Call(method, std::move(args)); });
}

std::vector<std::string> Model::Methods(Failure& failure) const {
  return Try(failure, [&] { return impl_->Methods(); });
}

const c10::FunctionSchema* Model::Schema(Failure& failure, const std::string& method) const {
  return Try(failure, [&] { return impl_->SchemaOf(impl_->Find(method)); });
}

const std::map<std::string, std::string>& Model::ExtraFiles() const { return impl_->extra_files(); }

internal::Tensors Model::Parameters(Failure& failure) const {
  return Try(failure, [&] {
    return impl_->WithTrainer([](auto& trainer, auto& self) { return trainer.Parameters(self); });
  });
}

internal::Tensors Model::State(Failure& failure) const {
  return Try(failure, [&] {
    return impl_->WithTrainer([](auto& trainer, auto& self) { return trainer.State(self); });
  });
}

bool Model::SetState(Failure& failure, const internal::Tensors& state) {
  return Try(failure, [&] {
    impl_->WithTrainer([&](auto& trainer, auto& self) { trainer.SetState(self, state); });
    return true;
  });
}

bool Model::SetTraining(Failure& failure, bool on) {
  return Try(failure, [&] {
    impl_->SetTraining(on);
    return true;
  });
}

}  // namespace ptmobile
