// The C API's functions over ptmobile::Model.

#include <string>
#include <utility>
#include <vector>

#include "runtime/c/status.h"
#include "runtime/c/values.h"
#include "runtime/model.h"

struct ptmobile_model {
  ptmobile::Model model;
};

struct ptmobile_cancellation {
  ptmobile::Cancellation cancellation;
};

namespace ptmobile::c {
namespace {

const Model& Unwrap(const ptmobile_model* model) { return NotNull(model, "the model")->model; }

LoadOptions Options(const ptmobile_load_options* given) {
  LoadOptions options;
  if (given == nullptr) return options;
  if ((given->flags & ~uint32_t{PTMOBILE_KEEP_ORIGINAL_WEIGHTS}) != 0) {
    Refuse("the options have a flag that this runtime does not know");
  }
  options.keep_original_weights = (given->flags & PTMOBILE_KEEP_ORIGINAL_WEIGHTS) != 0;
  NotNull(given->extra_files, given->extra_file_count, "the array of extra files");
  for (size_t i = 0; i < given->extra_file_count; ++i) {
    options.extra_files.emplace_back(NotNull(given->extra_files[i], "an extra file's name"));
  }
  return options;
}

Value Strings(const std::vector<std::string>& texts) {
  std::vector<Value> items;
  for (const std::string& text : texts) items.push_back(String(text));
  return Container(PTMOBILE_LIST, std::move(items));
}

const c10::FunctionSchema* FindMethod(const Model& model, const std::string& method) {
  try {
    return model.Schema(method);
  } catch (const Error& error) {
    Refuse(error.what());
  }
}

Value Call(const Model& model, const std::string& method, Value* const* arguments, size_t count,
           const Cancellation* cancellation) {
  const c10::FunctionSchema* const schema = FindMethod(model, method);
  std::vector<c10::IValue> stack;
  for (size_t i = 0; i < count; ++i) {
    // The schema starts with `self`.
    const bool known = schema != nullptr && i + 1 < schema->arguments().size();
    const c10::TypePtr declared = known ? schema->arguments()[i + 1].type() : nullptr;
    stack.push_back(ToArgument(*NotNull(arguments[i], "an argument"), declared));
  }
  try {
    return FromResult(model.Call(method, std::move(stack), cancellation));
  } catch (const Error& error) {
    if (cancellation == nullptr || !cancellation->cancelled()) throw;
    throw Failure(PTMOBILE_CANCELLED, error.what());
  }
}

}  // namespace

extern "C" {

int32_t ptmobile_api_version() { return PTMOBILE_API_VERSION; }

const char* ptmobile_selection() { return Model::Selection(); }

ptmobile_status ptmobile_set_thread_count(int32_t count) {
  return Enter([&] {
    try {
      Model::SetThreadCount(count);
    } catch (const Error& error) {
      Refuse(error.what());
    }
  });
}

ptmobile_status ptmobile_get_thread_count(int32_t* count) {
  return Enter([&] { *NotNull(count, "the pointer for the result") = Model::ThreadCount(); });
}

ptmobile_status ptmobile_missing_operators_of_file(const char* path, Value** names) {
  return Give(names, [&] { return Strings(Model::MissingOperators(NotNull(path, "the path"))); });
}

ptmobile_status ptmobile_missing_operators_of_memory(const void* data, size_t size, Value** names) {
  return Give(names, [&] {
    return Strings(Model::MissingOperators(NotNull(data, "the model's memory"), size));
  });
}

ptmobile_status ptmobile_model_from_file(const char* path, const ptmobile_load_options* options,
                                         ptmobile_model** model) {
  return Give(model, [&] { return Model::FromFile(NotNull(path, "the path"), Options(options)); });
}

ptmobile_status ptmobile_model_from_memory(const void* data, size_t size,
                                           const ptmobile_load_options* options,
                                           ptmobile_model** model) {
  return Give(model, [&] {
    return Model::FromMemory(NotNull(data, "the model's memory"), size, Options(options));
  });
}

void ptmobile_model_free(ptmobile_model* model) { delete model; }

ptmobile_status ptmobile_model_methods(const ptmobile_model* model, Value** names) {
  return Give(names, [&] { return Strings(Unwrap(model).Methods()); });
}

ptmobile_status ptmobile_model_extra_files(const ptmobile_model* model, Value** files) {
  return Give(files, [&] {
    std::vector<Value> entries;
    for (const auto& [name, content] : Unwrap(model).ExtraFiles()) {
      entries.push_back(String(name));
      entries.push_back(String(content));
    }
    return Container(PTMOBILE_DICT, std::move(entries));
  });
}

ptmobile_status ptmobile_model_call(const ptmobile_model* model, const char* method,
                                    Value* const* arguments, size_t count,
                                    const ptmobile_cancellation* cancellation, Value** result) {
  return Give(result, [&] {
    return Call(Unwrap(model), NotNull(method, "the method's name"),
                NotNull(arguments, count, "the array of arguments"), count,
                cancellation == nullptr ? nullptr : &cancellation->cancellation);
  });
}

ptmobile_status ptmobile_cancellation_new(ptmobile_cancellation** cancellation) {
  return Give(cancellation, [] { return Cancellation(); });
}

void ptmobile_cancellation_free(ptmobile_cancellation* cancellation) { delete cancellation; }

void ptmobile_cancel(ptmobile_cancellation* cancellation) {
  if (cancellation != nullptr) cancellation->cancellation.Cancel();
}

}  // extern "C"

}  // namespace ptmobile::c
