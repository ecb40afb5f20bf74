// The C API: loads a model and calls it, from C or any language that can call C.
// See docs/c-api.md.
//
// A function that can fail returns a status, and ptmobile_last_error then has the message. A handle
// that a function gives through a `**` parameter is null after a failure. Otherwise it is yours to
// free, unless it is const. Any thread may use a handle, but none may free one that is in use.
#ifndef PTMOBILE_H_
#define PTMOBILE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// It goes up when something is added. Nothing is changed or removed.
#define PTMOBILE_API_VERSION 1

#define PTMOBILE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ptmobile_model ptmobile_model;
typedef struct ptmobile_value ptmobile_value;
typedef struct ptmobile_cancellation ptmobile_cancellation;

typedef int32_t ptmobile_status;
enum {
  PTMOBILE_OK = 0,
  PTMOBILE_INVALID_ARGUMENT = 1,  // Such as a null pointer, or the name of no method.
  PTMOBILE_FAILED = 2,            // The model did not load, or its method raised an error.
  PTMOBILE_UNSUPPORTED = 3,       // The result holds a value that this API cannot express.
  PTMOBILE_CANCELLED = 4,
  PTMOBILE_OUT_OF_MEMORY = 5,
};

// ---- The runtime

// The PTMOBILE_API_VERSION of the library.
PTMOBILE_API int32_t ptmobile_api_version(void);

// The message of this thread's last failure. It is valid until the next one.
PTMOBILE_API const char* ptmobile_last_error(void);

// What this runtime holds, as JSON text.
PTMOBILE_API const char* ptmobile_selection(void);

// The size of the thread pool that all models share. Setting it waits for calls in progress.
PTMOBILE_API ptmobile_status ptmobile_set_thread_count(int32_t count);
PTMOBILE_API ptmobile_status ptmobile_get_thread_count(int32_t* count);

// The operators and classes that a model needs and this runtime lacks, as a list of strings.
PTMOBILE_API ptmobile_status ptmobile_missing_operators_of_file(const char* path,
                                                                ptmobile_value** names);
PTMOBILE_API ptmobile_status ptmobile_missing_operators_of_memory(const void* data, size_t size,
                                                                  ptmobile_value** names);

// ---- Models

enum {
  PTMOBILE_KEEP_ORIGINAL_WEIGHTS = 1,  // For a model that unpacks its prepacked float weights.
};

typedef struct ptmobile_load_options {
  uint32_t flags;
  const char* const* extra_files;  // The names of the extra files to read.
  size_t extra_file_count;
} ptmobile_load_options;

// `options` may be null. A flatbuffer file stays mapped, so replace it only by renaming.
PTMOBILE_API ptmobile_status ptmobile_model_from_file(const char* path,
                                                      const ptmobile_load_options* options,
                                                      ptmobile_model** model);

// `data` may be read-only and have any alignment. It is needed only until this returns.
PTMOBILE_API ptmobile_status ptmobile_model_from_memory(const void* data, size_t size,
                                                        const ptmobile_load_options* options,
                                                        ptmobile_model** model);

// Values outlive the model that gave them. Each `free` function takes null too.
PTMOBILE_API void ptmobile_model_free(ptmobile_model* model);

// The names of the model's methods, as a sorted list of strings.
PTMOBILE_API ptmobile_status ptmobile_model_methods(const ptmobile_model* model,
                                                    ptmobile_value** names);

// Those of the options' extra files that the model has, as a dict from names to contents.
PTMOBILE_API ptmobile_status ptmobile_model_extra_files(const ptmobile_model* model,
                                                        ptmobile_value** files);

// Calls a method, such as "forward". The arguments stay yours, and `cancellation` may be null.
// Calls on one model take turns, and calls on different ones run at once.
PTMOBILE_API ptmobile_status ptmobile_model_call(const ptmobile_model* model, const char* method,
                                                 ptmobile_value* const* arguments, size_t count,
                                                 const ptmobile_cancellation* cancellation,
                                                 ptmobile_value** result);

// ---- Cancelling

PTMOBILE_API ptmobile_status ptmobile_cancellation_new(ptmobile_cancellation** cancellation);
PTMOBILE_API void ptmobile_cancellation_free(ptmobile_cancellation* cancellation);

// Returns at once. Each call that has this cancellation, now or later, ends before its next
// operator with PTMOBILE_CANCELLED.
PTMOBILE_API void ptmobile_cancel(ptmobile_cancellation* cancellation);

// ---- Values

typedef int32_t ptmobile_kind;
enum {
  PTMOBILE_NONE = 0,
  PTMOBILE_BOOL = 1,
  PTMOBILE_INT = 2,
  PTMOBILE_DOUBLE = 3,
  PTMOBILE_STRING = 4,
  PTMOBILE_TENSOR = 5,
  PTMOBILE_TUPLE = 6,
  PTMOBILE_LIST = 7,
  PTMOBILE_DICT = 8,
};

PTMOBILE_API ptmobile_status ptmobile_value_new_none(ptmobile_value** value);
PTMOBILE_API ptmobile_status ptmobile_value_new_bool(bool content, ptmobile_value** value);
PTMOBILE_API ptmobile_status ptmobile_value_new_int(int64_t content, ptmobile_value** value);
PTMOBILE_API ptmobile_status ptmobile_value_new_double(double content, ptmobile_value** value);
PTMOBILE_API ptmobile_status ptmobile_value_new_string(const char* data, size_t size,
                                                       ptmobile_value** value);

// The items stay yours, and you may free them at once. A dict's keys are all strings or all ints.
// A list or a dict takes its element type from the method that it is passed to.
PTMOBILE_API ptmobile_status ptmobile_value_new_tuple(ptmobile_value* const* items, size_t count,
                                                      ptmobile_value** value);
PTMOBILE_API ptmobile_status ptmobile_value_new_list(ptmobile_value* const* items, size_t count,
                                                     ptmobile_value** value);
PTMOBILE_API ptmobile_status ptmobile_value_new_dict(ptmobile_value* const* keys,
                                                     ptmobile_value* const* items, size_t count,
                                                     ptmobile_value** value);

// Another handle to the same value, such as an item that must outlive its list. It copies no data.
PTMOBILE_API ptmobile_status ptmobile_value_share(const ptmobile_value* source,
                                                  ptmobile_value** value);
PTMOBILE_API void ptmobile_value_free(ptmobile_value* value);

// PTMOBILE_NONE for a null handle.
PTMOBILE_API ptmobile_kind ptmobile_value_kind(const ptmobile_value* value);

// These fail on a value of another kind. The pointers that they give live as long as `value`.
PTMOBILE_API ptmobile_status ptmobile_value_get_bool(const ptmobile_value* value, bool* content);
PTMOBILE_API ptmobile_status ptmobile_value_get_int(const ptmobile_value* value, int64_t* content);
PTMOBILE_API ptmobile_status ptmobile_value_get_double(const ptmobile_value* value,
                                                       double* content);
// A zero byte follows the string. `size` may be null.
PTMOBILE_API ptmobile_status ptmobile_value_get_string(const ptmobile_value* value,
                                                       const char** data, size_t* size);

// For a tuple, a list or a dict, which keeps its order.
PTMOBILE_API ptmobile_status ptmobile_value_get_count(const ptmobile_value* value, size_t* count);
PTMOBILE_API ptmobile_status ptmobile_value_get_item(const ptmobile_value* value, size_t index,
                                                     const ptmobile_value** item);
PTMOBILE_API ptmobile_status ptmobile_value_get_key(const ptmobile_value* dict, size_t index,
                                                    const ptmobile_value** key);

// ---- Tensors

typedef int32_t ptmobile_dtype;
enum {
  PTMOBILE_FLOAT32 = 1,
  PTMOBILE_FLOAT64 = 2,
  PTMOBILE_FLOAT16 = 3,
  PTMOBILE_BFLOAT16 = 4,
  PTMOBILE_UINT8 = 5,
  PTMOBILE_INT8 = 6,
  PTMOBILE_INT16 = 7,
  PTMOBILE_INT32 = 8,
  PTMOBILE_INT64 = 9,
  PTMOBILE_BOOL8 = 10,  // One byte, which is 0 or 1.
  PTMOBILE_COMPLEX64 = 11,
  PTMOBILE_COMPLEX128 = 12,
};

// A tensor with a copy of `data`, which is in row-major order and has exactly `bytes` bytes.
PTMOBILE_API ptmobile_status ptmobile_value_new_tensor(ptmobile_dtype dtype, const int64_t* shape,
                                                       size_t rank, const void* data, size_t bytes,
                                                       ptmobile_value** value);

// A tensor over your memory, with no copy. The memory must be writable, and aligned for its
// elements. `strides` count elements, and null means row-major order.
//
// A result may be a view of the tensor, and a model may keep it. So the memory must live until
// `release(context)` is called, on any thread. It is not called if this function fails. If it is
// null, keep the memory until the value, the model and its results are all freed.
PTMOBILE_API ptmobile_status ptmobile_value_wrap_tensor(ptmobile_dtype dtype, const int64_t* shape,
                                                        const int64_t* strides, size_t rank,
                                                        void* data, size_t bytes,
                                                        void (*release)(void* context),
                                                        void* context, ptmobile_value** value);

typedef struct ptmobile_tensor {
  ptmobile_dtype dtype;
  bool contiguous;  // Whether `data` is in row-major order. If it is not, follow `strides`.
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;  // In elements.
  int64_t count;           // Of the elements.
  const void* data;
} ptmobile_tensor;

// Describes a tensor where it lies, with no copy. Ask again after a call that can resize it.
PTMOBILE_API ptmobile_status ptmobile_value_get_tensor(const ptmobile_value* value,
                                                       ptmobile_tensor* tensor);

// Copies a tensor's elements out in row-major order. `dtype` and `bytes` must be the tensor's.
PTMOBILE_API ptmobile_status ptmobile_value_copy_tensor(const ptmobile_value* value,
                                                        ptmobile_dtype dtype, void* data,
                                                        size_t bytes);

#ifdef __cplusplus
}
#endif

#endif  // PTMOBILE_H_
