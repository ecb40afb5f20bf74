// The C API from C11. ctypes_test.py covers each kind of value, and this file who owns what.
//
// The arguments are export_model.py's model, a prepacked model with its input and eager PyTorch's
// output as .npy files, and a model that needs operators which are not linked.

#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/ptmobile.h"

static int failed = 0;

static void Check(bool condition, int line, const char* text) {
  if (condition) return;
  ++failed;
  printf("FAIL line %d: %s\n  The last error: %s\n", line, text, ptmobile_last_error());
}

#define CHECK(condition) Check(condition, __LINE__, #condition)
#define OK(call) CHECK((call) == PTMOBILE_OK)
#define FAILS(call, status, part) CHECK((call) == (status) && strstr(ptmobile_last_error(), part))
#define REFUSED(call, part) FAILS(call, PTMOBILE_INVALID_ARGUMENT, part)

static char* ReadFile(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  if (file == NULL || fseek(file, 0, SEEK_END) != 0) abort();
  *size = (size_t)ftell(file);
  rewind(file);
  char* data = malloc(*size);
  if (fread(data, 1, *size, file) != *size) abort();
  fclose(file);
  return data;
}

// An array's elements end its file.
static void ReadArray(const char* path, void* elements, size_t bytes) {
  size_t size;
  char* data = ReadFile(path, &size);
  memcpy(elements, data + size - bytes, bytes);
  free(data);
}

static bool Holds(const ptmobile_value* list, const char* wanted) {
  size_t count = 0;
  OK(ptmobile_value_get_count(list, &count));
  for (size_t i = 0; i < count; ++i) {
    const ptmobile_value* item;
    const char* text;
    OK(ptmobile_value_get_item(list, i, &item));
    OK(ptmobile_value_get_string(item, &text, NULL));
    if (strcmp(text, wanted) == 0) return true;
  }
  return false;
}

static void MatchesEager(const char* path, const char* input_path, const char* output_path) {
  const int64_t shape[] = {1, 3, 8, 8};
  float x[3 * 8 * 8], last[3 * 8 * 8], expected[3], y[3];
  ReadArray(input_path, x, sizeof x);
  ReadArray(output_path, expected, sizeof expected);
  const int64_t channels_last[] = {192, 1, 24, 3};
  for (int i = 0; i < 192; ++i) last[i % 64 * 3 + i / 64] = x[i];

  ptmobile_model* models[2];
  size_t size;
  char* bytes = ReadFile(path, &size);
  OK(ptmobile_model_from_file(path, NULL, &models[0]));
  FAILS(ptmobile_model_from_memory(bytes, size / 2, NULL, &models[1]), PTMOBILE_FAILED, "trunc");
  CHECK(models[1] == NULL);
  OK(ptmobile_model_from_memory(bytes, size, NULL, &models[1]));
  free(bytes);

  ptmobile_value *inputs[2], *result;
  OK(ptmobile_value_new_tensor(PTMOBILE_FLOAT32, shape, 4, x, sizeof x, &inputs[0]));
  OK(ptmobile_value_wrap_tensor(PTMOBILE_FLOAT32, shape, channels_last, 4, last, sizeof last, NULL,
                                NULL, &inputs[1]));
  for (int i = 0; i < 2; ++i) {
    int32_t threads = 0;
    OK(ptmobile_set_thread_count(2 - i));
    OK(ptmobile_get_thread_count(&threads));
    CHECK(threads == 2 - i);
    OK(ptmobile_model_call(models[i], "forward", &inputs[i], 1, NULL, &result));
    ptmobile_model_free(models[i]);
    ptmobile_value_free(inputs[i]);
    OK(ptmobile_value_copy_tensor(result, PTMOBILE_FLOAT32, y, sizeof y));
    for (int j = 0; j < 3; ++j) CHECK(fabsf(y[j] - expected[j]) < 1e-5f);
    REFUSED(ptmobile_value_copy_tensor(result, PTMOBILE_INT32, y, sizeof y), "dtype is Float");
    REFUSED(ptmobile_value_copy_tensor(result, PTMOBILE_FLOAT32, y, 8), "takes 12 bytes");
    ptmobile_value_free(result);
  }
}

static void NamesWhatIsMissing(const char* other) {
  ptmobile_model* model;
  ptmobile_value* names;
  FAILS(ptmobile_model_from_file(other, NULL, &model), PTMOBILE_FAILED, "aten::lstm.input");
  OK(ptmobile_missing_operators_of_file(other, &names));
  CHECK(Holds(names, "aten::lstm.input") && !Holds(names, "aten::flatten.using_ints"));
  ptmobile_value_free(names);
}

static void Count(void* counter) { ++*(int*)counter; }

static void LendsMemory(const ptmobile_model* model) {
  const int64_t shape[] = {2};
  float memory[2] = {1, 2};
  int released = 0;
  ptmobile_value *lent, *other, *result, *list, *kept;
  REFUSED(ptmobile_value_wrap_tensor(PTMOBILE_FLOAT32, shape, NULL, 1, memory, 4, Count, &released,
                                     &lent),
          "takes 8 bytes");
  OK(ptmobile_value_wrap_tensor(PTMOBILE_FLOAT32, shape, NULL, 1, memory, 8, Count, &released,
                                &lent));
  OK(ptmobile_model_call(model, "swap", &lent, 1, NULL, &other));
  ptmobile_value_free(lent);
  CHECK(released == 0);  // The model has it.

  OK(ptmobile_model_call(model, "swap", &other, 1, NULL, &result));
  ptmobile_value_free(other);
  OK(ptmobile_value_new_list(&result, 1, &list));
  ptmobile_value_free(result);
  const ptmobile_value* item;
  OK(ptmobile_value_get_item(list, 0, &item));
  OK(ptmobile_value_share(item, &kept));
  ptmobile_value_free(list);

  ptmobile_tensor tensor;
  OK(ptmobile_value_get_tensor(kept, &tensor));
  CHECK(tensor.data == memory && tensor.count == 2 && tensor.contiguous && released == 0);
  ptmobile_value_free(kept);
  CHECK(released == 1);
}

static void* CancelSoon(void* cancellation) {
  const struct timespec pause = {0, 50 * 1000 * 1000};
  nanosleep(&pause, NULL);
  ptmobile_cancel(cancellation);
  return NULL;
}

static void Cancels(const ptmobile_model* model) {
  const float one = 1;
  ptmobile_value *arguments[2], *three, *result;
  OK(ptmobile_value_new_tensor(PTMOBILE_FLOAT32, NULL, 0, &one, sizeof one, &arguments[0]));
  OK(ptmobile_value_new_int(INT64_MAX, &arguments[1]));
  OK(ptmobile_value_new_int(3, &three));
  const char* const loops[] = {"busy_loop", "idle_loop"};
  for (size_t i = 0; i < 2; ++i) {
    ptmobile_cancellation* cancellation;
    pthread_t thread;
    OK(ptmobile_cancellation_new(&cancellation));
    CHECK(pthread_create(&thread, NULL, CancelSoon, cancellation) == 0);
    FAILS(ptmobile_model_call(model, loops[i], arguments + i, 2 - i, cancellation, &result),
          PTMOBILE_CANCELLED, "the call was cancelled");
    pthread_join(thread, NULL);
    FAILS(ptmobile_model_call(model, "forward", &three, 1, cancellation, &result),
          PTMOBILE_CANCELLED, "forward");
    ptmobile_cancellation_free(cancellation);

    int64_t last = 0;
    OK(ptmobile_model_call(model, "idle_loop", &three, 1, NULL, &result));
    OK(ptmobile_value_get_int(result, &last));
    CHECK(last == 2);
    ptmobile_value_free(result);
  }
  ptmobile_value_free(arguments[0]);
  ptmobile_value_free(arguments[1]);
  ptmobile_value_free(three);
}

static void RefusesMisuse(const ptmobile_model* model) {
  ptmobile_model* none;
  ptmobile_value *value, *result, *null = NULL;
  const ptmobile_value* item;
  const ptmobile_load_options unknown = {.flags = 2};
  double number;
  REFUSED(ptmobile_model_from_file(NULL, NULL, &none), "the path is null");
  REFUSED(ptmobile_model_from_file("a", NULL, NULL), "is null");
  REFUSED(ptmobile_model_from_file("a", &unknown, &none), "flag");
  FAILS(ptmobile_model_from_file("absent.ptl", NULL, &none), PTMOBILE_FAILED, "absent.ptl");
  REFUSED(ptmobile_set_thread_count(0), "from 1 to");
  REFUSED(ptmobile_model_call(NULL, "forward", NULL, 0, NULL, &result), "the model is null");
  REFUSED(ptmobile_model_call(model, "forward", NULL, 1, NULL, &result), "arguments is null");
  REFUSED(ptmobile_model_call(model, "forward", &null, 1, NULL, &result), "argument is null");
  REFUSED(ptmobile_model_call(model, "backward", NULL, 0, NULL, &result), "no method 'backward'");

  const int64_t negative[] = {-1}, huge[] = {INT64_C(1) << 62, 4}, two[] = {2}, far[] = {INT64_MAX};
  int64_t memory[4] = {0};
  REFUSED(ptmobile_value_new_tensor(99, NULL, 0, memory, 4, &value), "99 is not");
  REFUSED(ptmobile_value_new_tensor(PTMOBILE_UINT8, negative, 1, memory, 1, &value), "negative");
  REFUSED(ptmobile_value_new_tensor(PTMOBILE_UINT8, huge, 2, memory, 0, &value), "too large");
  REFUSED(ptmobile_value_new_tensor(PTMOBILE_UINT8, two, 1, NULL, 2, &value), "buffer is null");
#define WRAP(strides, data, bytes) \
  ptmobile_value_wrap_tensor(PTMOBILE_INT32, two, strides, 1, data, bytes, NULL, NULL, &value)
  REFUSED(WRAP(two, memory, 8), "takes 12 bytes");
  REFUSED(WRAP(far, memory, 8), "too large");
  REFUSED(WRAP(negative, memory, 8), "negative");
  REFUSED(WRAP(NULL, (char*)memory + 1, 8), "aligned to 4");

  OK(ptmobile_value_new_list(NULL, 0, &value));
  REFUSED(ptmobile_value_get_double(value, &number), "is a list, and not a double");
  REFUSED(ptmobile_value_get_item(value, 0, &item), "no item 0");
  for (ptmobile_value* outer; ptmobile_value_new_list(&value, 1, &outer) == PTMOBILE_OK;) {
    ptmobile_value_free(value);
    value = outer;
  }
  CHECK(strstr(ptmobile_last_error(), "more than 64 deep"));
  OK(ptmobile_model_call(model, "forward", &value, 1, NULL, &result));
  ptmobile_value_free(value);
  ptmobile_value_free(result);
  ptmobile_value_free(NULL);
}

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  CHECK(ptmobile_api_version() == PTMOBILE_API_VERSION);
  CHECK(strstr(ptmobile_selection(), "prepacked::conv2d_clamp_run"));
  MatchesEager(argv[2], argv[3], argv[4]);
  NamesWhatIsMissing(argv[5]);

  ptmobile_model* model;
  ptmobile_value* methods;
  OK(ptmobile_model_from_file(argv[1], NULL, &model));
  OK(ptmobile_model_methods(model, &methods));
  CHECK(Holds(methods, "forward") && Holds(methods, "swap"));
  ptmobile_value_free(methods);
  LendsMemory(model);
  Cancels(model);
  RefusesMisuse(model);
  ptmobile_model_free(model);
  printf("%d failed\n", failed);
  return failed != 0;
}
